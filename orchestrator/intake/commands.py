"""Finds the commands in a line of bash, cmd or PowerShell, and splits them into words."""

import re
from collections.abc import Iterator

from orchestrator.intake.lines import Line

_MARKS = re.compile(r"(?:[-*+] |\d+[.)] )?(?:\[[ xX]\] )?")
_PROMPT = re.compile(
    r"(?:\([^()]{1,60}\) ?)?(?:(?:PS )?(?P<windows>[A-Za-z]:\\[^<>|]{0,300})>|PS ?>"
    r"|\[?[\w.-]{1,60}@[\w.-]{1,100}[: ](?P<posix>[^$#%\]]{0,300})\]? ?[$#%]|[$%>+\u276f] ) *"
)
_ASSIGNMENT = r"[A-Z_][A-Z0-9_]{0,80}=(?:\"[^\"]{0,300}\"|'[^']{0,300}'|[^\s\"']{0,300})"
_PROGRAM = r"(?:pytest|python[\d.]{0,5}|pip3?|git|conda|cd|export)"
# A command that follows a label, such as PyTorch's "run the following from the base repo dir:".
_AFTER_LABEL = re.compile(
    rf"(?:: |\b(?:[Rr]un|[Rr]unning) ) *(?=(?:{_ASSIGNMENT} +){{0,20}}{_PROGRAM} )"
)
# A command that runs tests is distinct enough to be found anywhere in a sentence.
_TEST_COMMAND = re.compile(
    rf"(?<![^\s(,;])(?<!-m )(?:{_ASSIGNMENT} +){{0,20}}(?:python[\d.]{{0,5}}(?: -m pytest)?|pytest) +"
    r"(?=(?:-\S{1,60} +){0,8}(?:[\w./\\-]{0,300}[/\\])?(?:test_[\w-]{1,100}|run_test)\.py)"
)
_WRAPPER = re.compile(
    rf"(?:{_ASSIGNMENT} +){{0,20}}"
    r"(?:env|sudo|time|timeout|gdb|numactl|taskset|mpirun|mpiexec|srun|uv|echo|pip3?) "
)
_COMMENT = re.compile(r"(?:^| )# ")
_FOOTER_END = "This message can be suppressed"
_ADVICE = re.compile(
    r"(?i)\b(?:try|consider|you (?:can|could|may|might|should|need)|please (?:set|install|upgrade)"
    r"|work ?around|suggest\w*|recommend\w*|to (?:fix|avoid|suppress|silence|disable|update))\b"
)
_WORD = re.compile(r"""&&|\|\||[;|]|(?:"[^"]*"|'[^']*'|[^\s;|&"']|&(?!&))+""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_SEPARATORS = ("&&", "||", ";", "|", "&")
_CELL_BREAK = re.compile(r"(?<!\S)\|(?!\S)|<br ?/?>|(?:\\n){1,3}(?= |This )")


def prompt_folder(line: Line) -> str:
    prompt = _PROMPT.match(line.text)
    return (prompt["windows"] or prompt["posix"] or "").strip() if prompt else ""


def commands_in(line: Line) -> Iterator[list[str]]:
    for text in _candidates(line):
        words: list[str] = []
        for word in _WORD.findall(text):
            if word.startswith("#"):
                break
            if word not in _SEPARATORS:
                words.append(_QUOTED.sub(r"\1\2", word) if '"' in word or "'" in word else word)
            elif words:
                yield words
                words = []
        if words:
            yield words


def _candidates(line: Line) -> Iterator[str]:
    for cell in _CELL_BREAK.split(line.failing):
        cell = _MARKS.sub("", cell.strip(), count=1).lstrip()
        if prompt := _PROMPT.match(cell):
            yield from _apart(cell[prompt.end() :])
            continue
        for piece in _apart(cell):
            if _TEST_COMMAND.match(piece):
                yield piece.partition(_FOOTER_END)[0].partition("`")[0]
            if "`" in piece and not line.is_code:
                yield from _in_backticks(piece)
            elif not _TEST_COMMAND.match(piece):
                yield from _after_label(piece)


def _in_backticks(text: str) -> Iterator[str]:
    if _ADVICE.search(text):
        return
    spans = re.split(r"`+", text)
    # Alone in a sentence, `NAME=1` is talked about rather than set.
    is_sentence = bool(spans[0] or spans[-1])
    for span in spans[1::2]:
        if " " in span or not is_sentence:
            yield from _apart(span.removeprefix("$ "))


def _after_label(text: str) -> Iterator[str]:
    label = _AFTER_LABEL.search(text)
    if not label or text[: label.start()].count('"') % 2:
        yield text
    elif not _ADVICE.search(text[max(0, label.start() - 60) : label.end()]):
        yield text[label.end() :].partition(_FOOTER_END)[0]


def _apart(text: str) -> Iterator[str]:
    """Cuts before each test command that follows prose or another command."""
    start = seen = quotes = ticks = 0
    for command in _TEST_COMMAND.finditer(text) if ".py" in text else ():
        before, seen = text[seen : command.start()], command.start()
        quotes += before.count('"')
        ticks += len(re.findall("`+", before))
        if _COMMENT.search(before) and not _AFTER_LABEL.search(text[max(0, seen - 9) : seen + 99]):
            break
        last = re.split(r"&&|[;|]|: ", before)[-1].lstrip()
        is_wrapped = _WRAPPER.match(last) and ".py" not in last
        is_advice = _ADVICE.search(text[max(start, seen - 120) : seen])
        if seen and not (quotes % 2 or ticks % 2 or is_wrapped or is_advice):
            yield text[start:seen].rstrip(" ,(")
            start = seen
    yield text[start:]
