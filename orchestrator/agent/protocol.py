"""Every order and event between the orchestrator, the supervisor and the workers.

The orchestrator writes one `[process, order]` a line, and reads lines of `[[process, event], ...]`.
Both ends are always of the same release, so no record has a version.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from json import JSONDecoder, JSONEncoder
from typing import Any, Literal

Outcome = Literal["passed", "failed", "skipped", "xfailed", "crashed", "timeout", "not-run"]

BATCH_LIFE_SECONDS = 0.5
"""After so long, a pytest worker asks again before it starts another test of its batch."""
DEVICE_NAME = "device name="
"""Starts the line in which the `devices` program says what torch calls the device."""


def stack_dump_slack(seconds: float) -> float:
    """How long before or after a deadline of so many seconds a worker may print its stacks."""
    return max(0.05, seconds * 0.002)


# No variable, file or test can have this name, so no map of them passes for a record.
_TAG = "\0"
_RECORDS: dict[str, type] = {}


class Record:
    """Anything that travels. A field that has its default is not sent."""

    def __init_subclass__(cls) -> None:
        _RECORDS[cls.__name__] = cls


def _to_fields(record: Record) -> dict[str, object]:
    kind = type(record)
    fields = {k: v for k, v in vars(record).items() if v is not getattr(kind, k, kind)}
    fields[_TAG] = kind.__name__
    return fields


def _from_fields(fields: dict[str, Any]) -> object:
    return _RECORDS[fields.pop(_TAG)](**fields) if _TAG in fields else fields


# Bound at import, because tests patch `json`.
encode = JSONEncoder(default=_to_fields, check_circular=False).encode
decode = JSONDecoder(object_hook=_from_fields).decode


@dataclass
class WorkerSettings(Record):
    """What a spawned worker must know of its job."""

    preload: list[str]
    restart: str
    timeout: float
    """Seconds for importing `preload`."""
    keyword: str | None
    secrets: list[str]
    """Values to blank in the tests' names."""
    torch_device: str | None
    cache_stacks: bool
    compiler_caches: str
    """The folder for what the environment's tests compile."""
    metric_patterns: dict[str, str] | None = None
    """By the metric's name. The supervisor applies them to each test's output."""


@dataclass
class Address(Record):
    """A worker's pipes, and the token of its frames. Without paths, they are its standard streams."""

    token: str
    events: str | None
    orders: str | None


@dataclass
class CommandLine(Record):
    """One run of a command, with the patterns of the report files that it may write."""

    line: str | list[str]
    """A shell line, or a program and its arguments."""
    reports: list[str]
    variables: dict[str, str] | None = None
    """Those of the suite whose values hold a placeholder."""
    out: str = ""
    """The folder to make for it."""
    artifacts: Sequence[str] = ()
    """The patterns of the files to copy there, if it writes them."""
    appended: str = ""
    """A report file to which it may add, so one that is there already must be moved away."""


@dataclass
class LoadProblem(Record):
    """Why a file or a folder gave no tests."""

    outcome: Outcome
    message: str
    details: str = ""


class Order(Record):
    """Goes down: from the orchestrator to the supervisor, or on to a worker."""


@dataclass
class TimedOrder(Order):
    """An order with a deadline. A worker that misses it is killed."""

    within: float
    """Seconds until the next event."""


@dataclass
class Spawn(TimedOrder):
    """The supervisor starts a new worker, which answers `Ready`."""

    python: str
    program: str
    variables: dict[str, str]
    directory: str
    fallback_messages: list[str]
    settings: WorkerSettings
    cpus: Sequence[int] = ()
    """Those on which it and its forks run. Empty for any."""


@dataclass
class Fork(TimedOrder):
    """The supervisor has a waiting worker fork a new one, which answers `Ready`."""

    parent: int
    fallback_messages: list[str]


class Kill(Order):
    """The supervisor ends a worker with all that it started."""


@dataclass
class Setup(Order):
    """From the supervisor: the first thing that a spawned worker reads."""

    settings: WorkerSettings
    address: Address
    scratch: str
    """A folder for temporary files, which is removed when the job ends."""
    open_files: int | None = None
    """The user's limit, which the supervisor has raised for itself alone."""


@dataclass
class ForkTo(Order):
    """From the supervisor: the worker forks, and its child uses this address."""

    address: Address


@dataclass
class Find(TimedOrder):
    """The worker looks for the files that the entries name, and answers `Found` or `Refused`."""

    entries: list[str]
    args: list[str]


@dataclass
class Load(TimedOrder):
    """The worker lists the tests of a file, and answers `Collected` or `Refused`."""

    file: str
    args: list[str]
    command: CommandLine | None = None


@dataclass
class Run(TimedOrder):
    """The worker runs these tests instead of those that it has left. `within` is for each test."""

    tests: list[str]
    may_ask_ahead: bool
    """Whether it may send `NeedsWork` during a test's teardown."""
    tolerances: dict[str, dict[str, float]]


class Continue(TimedOrder):
    """Answers `Paused`: the worker goes on with its tests."""


class Exit(TimedOrder):
    """The worker tears its session down, and leaves."""


class Event(Record):
    """Goes up: from a worker to the supervisor, or on to the orchestrator."""


class Question(Event):
    """An event after which the worker waits for an order. That time is not counted."""


@dataclass
class Ready(Question):
    """The worker has started, or has just been forked."""

    fork_obstacle: str | None = None
    """Why it must not be forked."""


@dataclass
class Found(Question):
    """The files of a suite."""

    entries: dict[str, dict[str, int]]
    """For each entry, its files with their sizes."""
    problems: dict[str, LoadProblem]
    """The folders that pytest could not enter, or that skip themselves."""


@dataclass
class Refused(Question):
    """pytest ended before it had collected anything."""

    code: int
    output: str = ""
    """Filled in by the supervisor, as every `output` is."""


@dataclass
class Collected(Question):
    """The tests of a file, by their names inside it."""

    tests: list[str]
    deselected: Sequence[str] = ()
    path: str = ""
    """The file, from pytest's rootdir."""
    problem: LoadProblem | None = None
    dropped: int = 0
    """How many tests a conftest.py, a plugin or `-m` took out. `-k` is not counted."""
    serial: Sequence[str] = ()
    """Those of `tests` that must run while no other test does."""
    fork_obstacle: str | None = None
    sees_device: bool | None = None
    """Without its device, torch generates none of the device's tests. None if nobody asked it."""
    output: str = ""


class NeedsWork(Question):
    """The worker wants its next batch."""


class Paused(Question):
    """A test failed. Its error may have spoilt the process, so the worker asks before it goes on."""


@dataclass
class Started(Event):
    """A test begins. What is printed from here on is its output."""

    test: str
    at: float = 0
    """Seconds since the epoch, filled in by the supervisor."""


@dataclass
class Finished(Event):
    """The test that was started has ended."""

    outcome: Outcome
    message: str = ""
    details: str = ""
    duration: float = 0
    tolerance: dict[str, float] | None = None
    """The one that was applied."""
    earlier: Sequence[Finished] = ()
    """Tries that pytest-rerunfailures made before this one."""
    further: Sequence[Finished] = ()
    """The failures of this try after the first, as of other subtests or of its teardown."""
    is_of_setup: bool = False
    """What failed was the set-up of its class, module or session, so the test itself never ran."""
    exit_code: int | None = None
    """Of a command that failed, or of a gtest program that crashed."""
    reports: dict[str, str] | None = None
    """The report files that a command wrote, by path, in Base64."""
    device_works: bool | None = None
    """Whether the process could use its device right after the test. None if it has used none."""
    ran_out_of_descriptors: bool = False
    failed_subtests: int = 0
    """`further` leaves out those whose message is the same as another's."""
    left_state: Sequence[str] = ()
    """What the test left changed of torch's global state."""
    metrics: dict[str, float] | None = None
    output: str = ""
    fallback_ops: Sequence[str] = ()


@dataclass
class ScopeStarted(Event):
    """Code that belongs to no single test begins, such as the teardown of a class."""

    name: str
    """What its result is called if it fails: `TestA::(teardown)`."""
    within: float | None
    """Seconds for it. None for a set-up, which is part of its test's time."""
    test_so_far: Finished | None = None
    """The result of the test that is under way, in case the process ends here."""


@dataclass
class ScopeFinished(Event):
    """The code of the last `ScopeStarted` has ended."""

    failure: Finished | None = None


class Stalled(Event):
    """From the supervisor: the test has outlived its batch, so others may take the rest of that."""


@dataclass
class Heartbeat(Event):
    """From the supervisor, for the connection alone: it is still running."""

    pid: int


@dataclass
class Adopted(Event):
    """For the supervisor alone: the worker now runs under this subreaper."""

    subreaper: int


@dataclass
class Failing(Event):
    """For the supervisor alone: the test has a failure, which a later crash must not hide."""

    message: str


@dataclass
class Exited(Event):
    """For the supervisor alone: the subreaper has seen its worker end."""

    code: int | None
    """None if the subreaper itself was killed."""


@dataclass
class Ended(Event):
    """From the supervisor: the worker is gone, or given up. It is always the last event of a process."""

    how: str
    """In words, for messages only."""
    code: int | None = None
    timed_out: bool = False
    died_with_subreaper: bool = False
    """Both were killed from outside, so nobody saw its code."""
    was_ordered: bool = False
    """It was killed because of a `Kill`."""
    has_survived: bool = False
    """SIGKILL did not end it, as when it is stuck in a driver. It may still hold its device."""
    host_fault: str | None = None
    """What the host lacked to start it. No test is to blame."""
    ran_out_of_memory: bool = False
    """Filled in by the connection, which can ask the container."""
    at: float = 0
    """Seconds since the epoch."""
    failures: Sequence[str] = ()
    """The messages of those that the test under way had before."""
    output: str = ""
    fallback_ops: Sequence[str] = ()
