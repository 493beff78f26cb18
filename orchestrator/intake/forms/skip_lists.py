"""Entries of a skip list that a report quotes. They name tests that do not run, so none fails."""

import re

from orchestrator.intake.claims import Findings
from orchestrator.intake.last_good import says_fails
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole

_LIST = r"(?:skip|xfail|(?:block|black|deny)_?list|exclude|disabled|expected_failures)"
_OPENS = re.compile(
    rf"(?i)[+-]? *[\"']?\w{{0,40}}{_LIST}\w{{0,40}}"
    r"(?:[\"']:|(?:: ?[\w\[\], ]{1,60}|\[[^\[\]]{1,60}\])? ?\+?= ?\w{0,10}|\.(?:append|extend|update)) ?[({\[]"
)
_DECORATOR = re.compile(
    r"\b(?:DecorateInfo|SkipInfo|TestFailure)\(|^[+-]? *@?(?:xfail|skip\w{0,30})\("
)
_QUOTED = re.compile(
    r"[+-]? *[(\[]?[\"'](?:[^\"']{0,200}[ :./])?test[^\"]{0,400}[\"'](?:[,:)\]]| +#|$)"
)
_LIST_FILE = re.compile(r"(?i)skip[_-]?(?:list|tests)[\w./-]{0,100}\.(?:py|txt|json|ya?ml)\b")
_ABOUT_SKIPS = re.compile(r"(?i)skip[ _-]?(?:list|dict|tests|file)|\b(?:already|are|we) skip")
_RESULT = re.compile(r"\b(?:FAIL|FAILED|ERROR)\b|\bpytest |\bpython[\d.]{0,5} ")
_QUOTES_OR_COMMENT = re.compile(r"\"[^\"]{0,400}\"|'[^']{0,400}'|#.*")


def read(lines: list[Line], found: Findings) -> None:
    """It must come before the readers of tests."""
    depth = 0
    above = ""  # the last sentence, which says what a block under it is
    for previous, line in zip([None, *lines], lines, strict=False):
        text = line.text
        if line.is_heading or (previous and _is_new_block(previous, line)):
            depth = 0
        if _RESULT.match(text):
            continue
        if depth or _OPENS.match(text) or _DECORATOR.search(text):
            code = _QUOTES_OR_COMMENT.sub("", text)
            depth = max(0, depth + sum(map(code.count, "([{")) - sum(map(code.count, ")]}")))
            is_source = line.is_code or "`" not in text
            if is_source and not line.is_title and code != text:
                found.tests.limit(line, None)
        elif _QUOTED.match(text):
            # Without a word of skipping, it may be how the reporter lists what fails.
            is_skipped = text[0] == "+" or (_ABOUT_SKIPS.search(above) and not says_fails(above))
            found.tests.limit(line, None if is_skipped else MentionRole.ASIDE)
        elif text.startswith(("diff --git ", "+++ ", "--- ")) or not _is_entry(line):
            above = "" if line.is_title else text[:500]
        elif _LIST_FILE.search(above) and not _RESULT.search(text):
            is_patch = text[0] == "+" or above.startswith(("diff ", "+++ ", "--- "))
            if is_patch or not says_fails(above):
                found.tests.limit(line, None)


def _is_new_block(previous: Line, line: Line) -> bool:
    """A quoted list is often cut off before its brackets close."""
    is_sentence = not line.is_code and line.text[0].isalpha()
    return previous.is_code != line.is_code or (is_sentence and line.follows_gap)


def _is_entry(line: Line) -> bool:
    return line.is_code or line.text.startswith(("+", "#", "@@"))
