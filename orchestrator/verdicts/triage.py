"""Groups the error lines of a log into problems, the likeliest root cause first."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from orchestrator.model.attempt import Cause
from orchestrator.verdicts.causes import Classifier, compares_text
from orchestrator.verdicts.regex_prefilter import RegexPrefilter
from orchestrator.verdicts.signatures import normalised

MAX_PROBLEMS = 200
"""For each cause. Further ones are counted together."""
_ONE_MESSAGE = 6
"""Lines this close together may belong to one message."""
_ROOTS: tuple[Cause, ...] = ("sanitizer", "device-lost", "out-of-memory", "environment", "compile")
_ERRORS = r"Error: |Exception: |FAILED |ERROR "
_ERROR = re.compile(r"(?<![\w.])[\w.]*(?:Error|Exception): ")
_LEAD = re.compile(
    r"E {2,}|(?:FAILED|ERROR) (?:\[[\d.]+s\] )?\S+?\.py(?:::[^\s\[]+(?:\[.*?\])?)?(?: - |$)"
)


@dataclass
class LogProblem:
    """The error lines of a log that are probably one problem."""

    cause: Cause
    line: int
    """Where it first appears."""
    excerpt: str
    count: int = 0


def log_prefilter(classifier: Classifier) -> Callable[[str], Sequence[int]]:
    """Finds the places in lower-case text near which a line may report an error."""
    return RegexPrefilter([*(pattern for _, pattern in classifier.patterns), _ERRORS]).places


def problems_in(lines: Iterable[tuple[int, str]], classifier: Classifier) -> list[LogProblem]:
    @lru_cache(4096)
    def classified(message: str) -> tuple[Cause, str] | None:
        cause = classifier.of_text(message) or ("other" if _ERROR.match(message) else None)
        # OpInfo tests raise each error again under another name.
        words = message[name.end() :] if (name := _ERROR.match(message)) else message
        return (cause, normalised(words, cause)) if cause else None

    problems: dict[Cause, dict[str, LogProblem]] = {}
    last_seen: dict[Cause, int] = {}
    current, start = 0, ""
    for number, line in lines:
        if number != current:
            current, start = number, line
        lead = _LEAD.match(line)
        message = line[lead.end() :] if lead else line
        if not (found := classified(message)) or (lead and _is_cut_short(message, problems)):
            continue
        cause, signature = found
        if cause == "device-lost" and line is not start and compares_text(start):
            continue  # a long line comes in pieces, and only the first shows that it is a quote
        is_near = number - last_seen.get(cause, -_ONE_MESSAGE) < _ONE_MESSAGE
        last_seen[cause] = number
        if is_near and cause == "accuracy" and not _ERROR.search(message):
            continue  # its numbers
        known = problems.setdefault(cause, {})
        if signature not in known and len(known) >= MAX_PROBLEMS:
            signature, message = "", f"further problems, the first of them: {message}"
        if signature not in known:
            known[signature] = LogProblem(cause, number, _around_cause(message, cause, classifier))
        known[signature].count += 1
    return sorted(
        (problem for known in problems.values() for problem in known.values()),
        key=lambda each: (each.cause == "other", each.cause not in _ROOTS, each.line),
    )


def _is_cut_short(message: str, problems: dict[Cause, dict[str, LogProblem]]) -> bool:
    """pytest's closing list repeats errors, as far as the terminal is wide."""
    words = message.removesuffix("...").split(": ", 1)[-1]
    excerpts = (each.excerpt for known in problems.values() for each in known.values())
    return message.endswith("...") and any(words in excerpt for excerpt in excerpts)


def _around_cause(message: str, cause: Cause, classifier: Classifier) -> str:
    starts = range(0, len(message), 200)
    windows = (message[start : start + 400] for start in starts)
    return next((each for each in windows if classifier.of_text(each, [cause])), message[:400])
