"""What a worker can give: the result of a test, or of loading a file."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.agent.protocol import Collected, Found
from orchestrator.execution.dispatcher.work_queue import (
    DeviceIds,
)
from orchestrator.model.attempt import Attempt, Outcome


@dataclass(slots=True)
class RunResult:
    """What one start of a test, or of a command, gave."""

    last: Attempt
    parts: Sequence[Attempt] = ()
    """A test's earlier tries by pytest-rerunfailures, or all the results of a command."""
    is_retry: bool = False


@dataclass(frozen=True)
class ScopeFailure:
    """A failure that is no test's: of a teardown, or of a process as it exits."""

    attempt: Attempt


@dataclass(frozen=True)
class FileList:
    """The tests that a worker on these devices has collected."""

    event: Collected
    seconds: float
    devices: DeviceIds
    is_doubtful: bool = False
    """Its tests can run, but only a probe can tell that they are all."""


@dataclass(frozen=True)
class LoadFailure:
    """A worker did not get as far as its first test."""

    outcome: Outcome
    message: str
    output: str


LoadResult = Found | FileList | LoadFailure
WorkerResult = RunResult | ScopeFailure | LoadResult
