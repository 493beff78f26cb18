"""A failure's message without what differs between failures of the same problem."""

import re
from itertools import takewhile

from orchestrator.model.attempt import Attempt, Cause, FailureKind
from orchestrator.verdicts.causes import Classifier

_DTYPE = r"torch\.(?:b?float|u?int|complex|bool|half|double|long)\w*|\b(?:Complex)?(?:Half|Float|Double)\b|\bBFloat16\b|'(?:Byte|Char|Short|Int|Long|Bool|Float8\w+|UInt\d+)'"
_VARIABLE_PARTS = [
    (re.compile(pattern), stand_in)
    for pattern, stand_in in (
        (r"\x1b\[[0-9;]*[A-Za-z]", ""),
        (r"(?<![\w.:/])(?:[A-Za-z]:)?(?:[/\\][\w.+@~-]+){2,}", "PATH"),
        (r"\b0x(?![C8]0000[0-9A-F]{3}\b)[0-9a-fA-F]+\b|\b(?=\d*[a-f])[0-9a-f]{12,}\b", "ADDRESS"),
        (r"\b(?:tensor|array)\(\[.*", "VALUES"),
        (_DTYPE, "DTYPE"),
        (r"\btest_\w+", "TEST"),
        (
            r"(?<![\w.])(?<!with status )-?\d+\.?\d*(?:e[-+]?\d+)?(?![\dx])|(?<=\d)x\d+|\d+(?=x\d)",
            "N",
        ),
        (r"(?:N|nan|inf)(?:(?:, ?|x| )?(?:N|nan|inf)\b)+", "N"),
        (r"\b[KMG]iB\b|\bbytes\b", "UNIT"),
        (r"\s+", " "),
    )
]
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_FRAME = re.compile(r'(?:Current thread|Thread)[^\n]{0,200}\n  File "[^"]*", line \d+ in (\w+)')
_WRAPPER = re.compile(
    r"(?:Exception: )?Caused by (?:sample|reference|error) input|In (?:subtest|setup|teardown)\b"
)
_ERROR_LINE = re.compile(r"(?m)^(?:E\s+)?([\w.]*(?:Error|Exception)\b.*)")


# gtest begins with the failure's place, which says nothing and moves with every edit.
_GTEST_PLACE = re.compile(r"(?:\S.*:\d+|unknown file): Failure|\S+:\d+|unknown file")
_FAILED_TEST = re.compile(r"(?m)^(\[  FAILED  \] \w\S*\.[^\s,]+|FAILED \S+)")
_GTEST_VALUES = re.compile(r"\s+Which is: ")


def normalised(line: str, cause: Cause) -> str:
    line = line[:400]
    if cause == "not-implemented":
        line = _QUOTED.sub("NAME", line)  # one problem, however many operators have it
    for pattern, stand_in in _VARIABLE_PARTS:
        line = pattern.sub(stand_in, line)
    sentence = re.match(r".{30,}?(?<!\.)[.!](?= [A-Z])", line.strip())
    return (sentence[0] if sentence else line.strip())[:200]


def _gtest_assertion(lines: list[str]) -> str:
    """The first line and the expressions under it, without their values or later output."""
    expressions = takewhile(lambda line: line.startswith(" "), lines[1:])
    kept = [lines[1] if lines[0] == "Failed" and lines[1:] else lines[0], *expressions]
    return " ".join(line for line in kept if not _GTEST_VALUES.match(line))


def kinds_of_failure(failure: Attempt, classifier: Classifier) -> list[FailureKind]:
    """Its own comes first. A command has one more for each other error in its output."""
    cause = classifier.of(failure)
    if failure.reason_code == "performance":  # a slowdown shows in one metric or another
        return [FailureKind(cause, "a metric is worse than its tolerance allows")]
    lines = [headline(failure, cause, classifier)]
    if _says_nothing(failure):
        lines += _with_output(failure)
    # They are stored and compared, so they must come back from a file as they went in.
    texts = (normalised(line, cause).encode(errors="backslashreplace").decode() for line in lines)
    return [FailureKind(cause, text) for text in dict.fromkeys(texts)]


def _says_nothing(failure: Attempt) -> bool:
    """A command and CTest have one message for every failure."""
    is_bare = failure.message.strip().lower() in ("", "failed")
    return failure.outcome == "failed" and (
        is_bare or failure.reason_code in ("exit-status", "no-report")
    )


def _with_output(failure: Attempt) -> list[str]:
    start, output = failure.message.strip().partition("\n")[0] or failure.outcome, failure.output
    errors = [*_FAILED_TEST.findall(output), *_ERROR_LINE.findall(output)]
    return [f"{start}: {line}" for line in errors or output.strip().splitlines()[-1:]] or [start]


def is_same(kind: FailureKind, signature: str) -> bool:
    if kind.cause == "timeout":  # a hang is caught in another function each time
        return kind.signature.partition(" in ")[0] == signature.partition(" in ")[0]
    return kind.signature == signature


def headline(failure: Attempt, cause: Cause, classifier: Classifier) -> str:
    """The line that says what went wrong."""
    lines = [line for line in failure.message.splitlines()[:40] if line.strip()] or [
        failure.outcome
    ]
    if cause in ("crash", "timeout") and failure.outcome != "failed":
        frame = _FRAME.search(failure.message)
        return (
            f"{lines[0]} in {frame[1]}" if frame and not frame[1].startswith("test") else lines[0]
        )
    if _WRAPPER.match(lines[0]):  # older OpInfo tests raise this from the real error
        lines = [*_ERROR_LINE.findall(failure.details), *lines]
    elif lines[0].startswith("Exception: "):  # and newer ones, with the real error's words
        words = lines[0].removeprefix("Exception")
        lines[0] = next(
            (each for each in _ERROR_LINE.findall(failure.details) if each.endswith(words)),
            lines[0],
        )
    elif _GTEST_PLACE.fullmatch(lines[0].rstrip()) and lines[1:]:
        lines = [_gtest_assertion(lines[1:]), *lines]
    elif _says_nothing(failure):
        lines[0] = _with_output(failure)[-1]
    if cause == "other":
        is_opening = lines[0].rstrip().endswith(":") and _ERROR_LINE.match(lines[0])
        return " ".join(lines[:2]) if is_opening else lines[0]
    candidates = [
        *lines,
        *_ERROR_LINE.findall(failure.details),
        *failure.output.splitlines()[-200:],
    ]
    return next((line for line in candidates if classifier.of_text(line, [cause])), lines[0])
