"""The message of a crash or a timeout: how the process ended, where, and what it last said."""

import re

from orchestrator.agent.protocol import Ended
from orchestrator.model.attempt import Outcome
from orchestrator.model.excerpts import end_of

_STACK = re.compile(r"Fatal Python error: |Windows fatal exception: |Timeout \(\d+:\d\d:[\d.]+\)!")
_RUNNER_FRAME = re.compile(
    r'  File ".*[/\\](_pytest|pluggy|orchestrator[/\\]agent)[/\\]|  File "<frozen '
)
_NOISE = ("Extension modules:", "Timeout (", "Current thread's C stack", "  Binary file ")
# pytest-timeout's thread method prints this and ends the process.
_PLUGIN_TIMEOUT = re.compile(r"\+{3,} Timeout \+{3,}")
_CAUSE = re.compile(
    r"(?m)^(?:E   |.*\berror: |ERROR: |(?:INTERNALERROR> )?(?=[\w.]*(?:Error|Exit|Warning|Skipped): ))(\S.*)"
)


def crash_message(event: Ended, doing: str, timeout: float) -> tuple[Outcome, str]:
    output = event.output
    outcome: Outcome = "crashed"
    headline = f"the process {event.how}{doing}"
    if event.timed_out:
        outcome, headline = "timeout", f"timed out after {timeout:g} s{doing}"
        headline += f", and the process {event.how}" if event.has_survived else ""
    elif event.code == 1 and _PLUGIN_TIMEOUT.search(output):
        outcome, headline = "timeout", f"timed out, by pytest-timeout{doing}"
    elif event.ran_out_of_memory:
        headline = (
            f"the process was killed because the container ran out of memory (SIGKILL){doing}"
        )
    start = max((match.start() for match in _STACK.finditer(output)), default=len(output))
    stack = [
        line
        for line in output[start:].splitlines()
        if line and not _RUNNER_FRAME.match(line) and not line.startswith(_NOISE)
    ]
    said = end_of("\n".join(output[:start].rstrip().splitlines()[-15:]), 2000)
    parts = [headline, *stack[:60], *([f"Last output:\n{said}"] if said else [])]
    return outcome, "\n".join(parts)


def refusal(output: str, code: int) -> str:
    """Why pytest would not start. Its own words begin with its usage, or with a traceback."""
    return cause_first(end_of(output.strip(), 4000)) or f"pytest exited with status {code}"


def cause_first(text: str) -> str:
    """Reports show a message's first line."""
    return "\n".join([*_CAUSE.findall(text)[-1:], text])
