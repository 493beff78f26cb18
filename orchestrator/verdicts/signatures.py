"""A failure's message without what differs between failures of the same problem."""

import re

from orchestrator.model.attempt import Attempt, Cause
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
        (r"(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?(?![\dx])|(?<=\d)x\d+|\d+(?=x\d)", "N"),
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


def normalised(line: str, cause: Cause) -> str:
    line = line[:400]
    if cause == "not-implemented":
        line = _QUOTED.sub("NAME", line)  # one problem, however many operators have it
    for pattern, stand_in in _VARIABLE_PARTS:
        line = pattern.sub(stand_in, line)
    sentence = re.match(r".{30,}?(?<!\.)[.!](?= [A-Z])", line.strip())
    return (sentence[0] if sentence else line.strip())[:200]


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
    if cause == "other":
        return lines[0]
    candidates = [
        *lines,
        *_ERROR_LINE.findall(failure.details),
        *failure.output.splitlines()[-200:],
    ]
    return next((line for line in candidates if classifier.of_text(line, [cause])), lines[0])
