"""The tests that a job has left, file by file, and how many of them a worker gets at a time."""

import math
from collections import Counter, deque
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from orchestrator.model.attempt import Attempt
from orchestrator.model.job import FileTimes
from orchestrator.model.ports import SkipDecision

if TYPE_CHECKING:
    from orchestrator.execution.dispatcher.worker import WorkerProcess

# Long enough that a round trip and its disk write do not show; short enough to end level.
BATCH_SECONDS = 0.25
MAX_BATCH = 500
_TESTS_IN_PACE = 50

DeviceIds = tuple[str, ...]


@dataclass(frozen=True)
class WorkerLimit:
    """A `workers` key. It counts the workers of all cells."""

    suite: str
    pattern: str | None
    """The entry of `files`, or None for the whole suite."""
    most: int


@dataclass(eq=False)
class FileWork:
    """The tests of one file that are still to run, and how fast they go."""

    file: str
    size: int = 0
    times: FileTimes | None = None
    limits: tuple[WorkerLimit, ...] = ()
    is_loaded: bool = False
    path: str = ""
    tests: list[str] = field(default_factory=list)
    """As the journal lists them."""
    pending: deque[str] = field(default_factory=deque)
    retries: deque[str] = field(default_factory=deque)
    """Each gets a fresh process to itself."""
    serial: list[str] = field(default_factory=list)
    """These wait until nothing else runs."""
    decisions: dict[str, SkipDecision] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    round: int = 0
    """With `--repeat`. Each round has processes of its own, and begins when the last has ended."""
    next_round: list[str] = field(default_factory=list)
    repeats: Counter[str] = field(default_factory=Counter)
    """How often each test has run."""
    concluded: set[str] = field(default_factory=set)
    """Those whose result has been shown, although they have more rounds."""
    last_tries: dict[str, Attempt] = field(default_factory=dict)
    """Of a command: each case that any of its tries has reported."""

    known: frozenset[str] = frozenset()
    """All that any worker has collected."""
    lists: dict[DeviceIds, frozenset[str]] = field(default_factory=dict)
    """What was last collected on these devices."""
    is_uneven: bool = False
    """Not every worker has collected every test."""
    id_changes: int = 0
    """How often new tests appeared on devices that had collected the file before."""
    is_doubted: bool = False
    """As the journal has it."""
    must_reload: bool = False
    """Only a device that then died has collected it."""

    workers: list["WorkerProcess"] = field(default_factory=list)
    """Those that have a slot, or stand by on one."""
    held: int = 0
    """What waits for a probe: its results, and its lists of tests."""
    held_loads: int = 0
    """Those of `held` that say that it cannot be loaded."""
    may_load_ahead: bool = True

    load_seconds: float = 0
    listed_at: float = 0
    start_seconds: float = 0
    """What one more worker would cost."""
    pace: float | None = None
    """Seconds for a test, weighted towards the latest."""
    timed: int = 0
    handed_at: float = 0

    startup_failures: int = 0
    """Processes in a row that ended before their first test."""
    timeouts: set[str] = field(default_factory=set)
    """The tests that have timed out in a row."""
    deaths: Counter[str] = field(default_factory=Counter)
    """How many devices have died under each test."""
    given_up: str | None = None
    """Why no more of its tests are started."""

    @property
    def backlog(self) -> int:
        return len(self.pending) + len(self.retries)

    @property
    def is_wanted(self) -> bool:
        return not self.is_loaded or self.must_reload or bool(self.pending or self.retries)

    @property
    def is_in_progress(self) -> bool:
        return self.is_wanted or bool(self.workers or self.held)

    def is_wanted_on(self, devices: DeviceIds) -> bool:
        """Whether a new worker on these devices could do anything."""
        if self.held_loads or not self.is_wanted:
            return False
        return self.has_any_of(self.lists.get(devices)) or self.must_reload or not self.is_loaded

    def has_any_of(self, names: frozenset[str] | None) -> bool:
        if not self.is_uneven or names is None:
            return bool(self.pending or self.retries)
        return not (names.isdisjoint(self.pending) and names.isdisjoint(self.retries))

    def add(self, names: Iterable[str], longest_first: bool) -> None:
        slow = self.times.slow if self.times and longest_first else {}
        # Stable, so that the other tests keep their order and share their fixtures.
        self.pending += sorted(names, key=lambda name: -slow.get(name, 0))

    def begin_round_if_due(self) -> None:
        is_running = self.backlog or self.held or any(each.batch for each in self.workers)
        if self.next_round and not is_running:
            self.pending += filter(
                set(self.next_round).__contains__, dict.fromkeys(["", *self.tests])
            )
            self.round, self.next_round = self.round + 1, []

    def record(self, seconds: float) -> None:
        self.timed = min(self.timed + 1, _TESTS_IN_PACE)
        self.pace = (self.pace or 0) + (seconds - (self.pace or 0)) / self.timed

    def seconds_left(self) -> float:
        """Of one worker's time. It is infinite while nothing is known of the tests."""
        if not self.is_loaded:
            return self.times.total if self.times else math.inf
        usual = self.pace if self.pace is not None else self.times.usual if self.times else math.inf
        return usual * self.backlog if self.backlog else 0

    def batch(
        self, previous: int, capacity: int, batch_cost: float, among: frozenset[str]
    ) -> list[str]:
        """Grows while tests are quick and shrinks towards the end. `batch_cost` is paid for each."""
        size = math.ceil(len(self.pending) / (2 * capacity))
        if not batch_cost:
            size = min(size, max(2 * previous, 1))
        if self.pace:
            worth_starting = int(2 * batch_cost / self.pace)
            in_time = int(max(BATCH_SECONDS, 20 * batch_cost) / self.pace)
            size = max(min(size, in_time), worth_starting, 1)
        return self._take(size, among, self.times.slow if self.times else ())

    def whole_batch(self, among: frozenset[str]) -> list[str]:
        return self._take(MAX_BATCH, among, ())

    def _take(self, size: int, among: frozenset[str], slow: Container[str]) -> list[str]:
        names: list[str] = []
        lacking: list[str] = []
        while self.pending and len(names) < min(size, MAX_BATCH):
            name = self.pending.popleft()
            (names if name in among else lacking).append(name)
            if name in slow and names:
                break
        self.pending += lacking
        return names

    def take_retry(self, among: frozenset[str]) -> str | None:
        name = next((each for each in self.retries if each in among), None)
        if name is not None:
            self.retries.remove(name)
        return name

    def take_back(self, names: Iterable[str], is_retry: bool = False) -> None:
        (self.retries if is_retry else self.pending).extendleft(reversed(list(names)))


class WorkQueue:
    """The files of a job that are not finished."""

    def __init__(self) -> None:
        self.fresh: deque[FileWork] = deque()
        """No worker has touched these yet."""
        self.begun: list[FileWork] = []

    def add(self, works: Iterable[FileWork], longest_first: bool) -> None:
        def length(work: FileWork) -> tuple[float, int]:
            # A file that has never been timed may be the longest of all.
            return (work.times.load + work.times.total if work.times else math.inf), work.size

        self.fresh.extend(sorted(works, key=length, reverse=True) if longest_first else works)

    @property
    def files_left(self) -> int:
        return len(self.fresh) + sum(not work.is_loaded for work in self.begun)

    @property
    def is_in_progress(self) -> bool:
        return bool(self.fresh) or any(work.is_in_progress for work in self.begun)

    def begin(self, work: FileWork) -> None:
        if work not in self.begun:
            self.fresh.remove(work)
            self.begun.append(work)

    def drop_finished(self) -> None:
        self.begun = [work for work in self.begun if work.is_in_progress or work.serial]
