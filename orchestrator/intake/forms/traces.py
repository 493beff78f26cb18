"""What tracebacks and logs give away: the error, the system, Python and the file of a test."""

import re

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import (
    TEST_FILE,
)

_ERROR = re.compile(
    r"(?<![\w.])(?:\w{1,40}\.){0,6}(?:[A-Z]\w{0,60}(?:Error|Exception)|Exception): [^|`]{1,500}"
    r"|Segmentation fault|Fatal Python error: .{1,200}"
)
_PYTHON = re.compile(
    r"(?i)[/\\](?:lib(?:64)?[/\\]python|cpython-|Python[/\\]|py_?)3\.(\d\d?)\b|\\Python3(\d\d?)\\"
)
_PATHS = {
    # A table that is pasted from Excel brings a `file:///C:/` link of the reporter's own desktop.
    "windows": re.compile(r"(?<!\w)(?<!file:///)[A-Za-z]:[\\/](?!/)|\$env:|\.(?:bat|exe|dll)\b"),
    "macos": re.compile(r"(?<![\w:/.])/(?:Users|opt/homebrew|Library)/|\.dylib\b"),
    "linux": re.compile(
        r"(?<![\w:/.])/(?:home|root|var/lib|opt/(?!homebrew)|usr/lib|mnt|__w/|workspace)|-linux-gnu"
    ),
}
_FRAME = re.compile(rf"{TEST_FILE}(?:\", line \d+,? in (\w+)|:\d+: (?:in (\w+))?)")
_NEXT_FAILURE = re.compile(r"_+ .* _+$|(?:FAIL|ERROR)(?: \[[\d.]+s\])?: test")
_LONGEST_TRACEBACK = 200


def read(lines: list[Line], found: Findings) -> None:
    for line in lines:
        text = line.failing
        if ("rror" in text or "ion" in text) and (error := _ERROR.search(line.text)):
            starts_line = line.text[: error.start()].strip("E#` ") == ""
            message = error[0].strip("\"' ") if error[0].count('"') % 2 else error[0].strip()
            found.claim(
                "error", message, Reliability.TOOL if starts_line else Reliability.PROSE, line
            )
        if "/" in text or "\\" in text or "$env:" in text:
            if python := _PYTHON.search(text):
                found.claim("python", f"3.{python[1] or python[2]}", Reliability.TRACE, line)
            system = next((name for name, path in _PATHS.items() if path.search(text)), "")
            found.claim("os", system, Reliability.TRACE, line)


def defining_file(name: str, lines: list[Line], heading: int) -> str | None:
    """The test file in the traceback under a failure's heading."""
    files = []
    for index in range(heading + 1, min(len(lines), heading + _LONGEST_TRACEBACK)):
        text = lines[index].text
        if _NEXT_FAILURE.match(text):
            break
        if ".py" in text and (frame := _FRAME.search(text)):
            function = frame[2] or frame[3] or ""
            if function.startswith("test") and name.startswith(function):
                return frame[1]
            files.append(frame[1])
    return files[0] if files else None
