"""A failure's traceback without the frames of pytest and unittest that lead to the test."""

import re

from orchestrator.model.attempt import Attempt
from orchestrator.model.ids import name_parts

_TRACEBACK = re.compile(
    r"(?m)^(?:Traceback \(most recent call last\):\n(?=(  ))"
    r"| *[+|] (?:Exception Group )?Traceback \(most recent call last\):\n(?=( +\|   )))"
    r'(?P<frames>(?:(?:\1|\2)File ".*", line \d+, in .*\n(?:(?:\1|\2)[ \[].*\n)*)+)'
)
_FRAME = re.compile(r'(?m)^[ |]+File "(.*)", line \d+, in (.*)\n')
_OF_THE_RUNNER = re.compile(
    r"[/\\](_pytest|pluggy|orchestrator[/\\]agent)[/\\]|^<frozen "
    r"|[/\\](unittest[/\\](case|async_case|suite|mock)|importlib[/\\]__init__|python[\d.]+/ast)\.py"
)
_SHORT_FRAME = re.compile(r"(?m)^(\S.*):\d+: in \S+\n(?:    .*\n)*")
"""pytest's own style, which it uses for a file that cannot be imported."""


def own_traceback(failure: Attempt) -> str:
    """Each traceback of a chain starts at the test's function, or else after the runner's frames."""
    name = name_parts(failure.name)[-1]

    def trimmed(traceback: re.Match[str]) -> str:
        text = traceback["frames"]
        frames = list(_FRAME.finditer(text))
        # A device's copy of a test has a longer name than its function: test_a_cpu_float32.
        own = (each for each in frames if each[2].startswith("test") and name.startswith(each[2]))
        others = (each for each in frames if not _OF_THE_RUNNER.search(each[1]))
        heading = traceback[0].removesuffix(text)
        first = next(own, None) or next(others, None)
        if not first and "Exception Group" in heading:
            return heading  # its members follow, with their own frames
        return heading + text[(first or frames[-1]).start() :]

    details = _TRACEBACK.sub(trimmed, failure.details)
    if failure.name:
        return details
    return _SHORT_FRAME.sub(lambda each: "" if _OF_THE_RUNNER.search(each[1]) else each[0], details)


def failure_lines(failure: Attempt, most: int = 60) -> list[str]:
    """For a terminal. A crash has its stack in its message, and a command has only its output."""
    text = own_traceback(failure) or failure.message
    if not failure.details and failure.outcome == "failed":
        text = "\n".join([text, *failure.output.splitlines()[-20:]])
    lines = [line[:500] for line in text.strip().splitlines()]
    if len(lines) <= most:
        return lines
    start, end = lines[: most // 3], lines[most // 3 - most :]
    return [*start, f"[... {len(lines) - most:,} lines are only in the log ...]", *end]
