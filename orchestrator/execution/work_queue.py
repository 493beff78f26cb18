"""Which file a free worker should take, and how many tests at a time. No process is involved."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from orchestrator.model.attempt import Attempt
from orchestrator.model.job import FileTimes
from orchestrator.model.ports import SkipDecision

# Long enough that a round trip and its disk write do not show; short enough to end level.
BATCH_SECONDS = 0.25
MAX_BATCH = 500


@dataclass(eq=False)
class FileWork:
    """The tests of one file that are still to run, and how fast they go."""

    file: str
    size: int = 0
    times: FileTimes | None = None
    is_loaded: bool = False
    path: str = ""
    pending: deque[str] = field(default_factory=deque)
    retries: deque[str] = field(default_factory=deque)
    decisions: dict[str, SkipDecision] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    last_tries: dict[str, Attempt] = field(default_factory=dict)
    """Of a command: each case that any of its tries has reported."""
    workers: int = 0
    coming: int = 0
    """Those of `workers` that have not taken a test yet."""
    start_seconds: float = 0
    """What one more worker would cost."""
    pace: float | None = None
    """Seconds for a test, weighted towards the latest."""
    handed_at: float = 0
    losses: int = 0
    """Processes that had to be replaced."""
    startup_failures: int = 0
    """Processes in a row that ended before their first test."""

    @property
    def is_wanted(self) -> bool:
        return not self.is_loaded or bool(self.pending or self.retries)

    def load(self, names: Iterable[str], longest_first: bool) -> None:
        slow = self.times.slow if self.times and longest_first else {}
        # Stable, so that the other tests keep their order and share their fixtures.
        self.pending = deque(sorted(names, key=lambda name: -slow.get(name, 0)))
        self.is_loaded = True

    def record(self, seconds: float) -> None:
        self.pace = seconds if self.pace is None else 0.9 * self.pace + 0.1 * seconds

    def seconds_left(self) -> float:
        usual = self.pace if self.pace is not None else self.times.usual if self.times else math.inf
        waiting = len(self.pending) + len(self.retries)
        return usual * waiting if waiting else 0

    def batch(self, previous: int, capacity: int, batch_cost: float, now: float) -> list[str]:
        """Grows while tests are quick and shrinks towards the end. `batch_cost` is paid for each."""
        size = math.ceil(len(self.pending) / (2 * capacity))
        if not batch_cost:
            size = min(size, max(2 * previous, 1))
        if self.pace:
            worth_starting = int(2 * batch_cost / self.pace)
            in_time = int(max(BATCH_SECONDS, 20 * batch_cost) / self.pace)
            size = max(min(size, in_time), worth_starting, 1)
        slow = self.times.slow if self.times else {}
        names: list[str] = []
        while self.pending and len(names) < min(size, MAX_BATCH):
            names.append(self.pending.popleft())
            if names[-1] in slow:
                break
        self.handed_at = now
        return names

    def take_back(self, names: Iterable[str]) -> None:
        self.pending.extendleft(reversed(list(names)))


class WorkQueue:
    """The files of a job that still need a worker."""

    def __init__(self) -> None:
        self._fresh: deque[FileWork] = deque()
        self._open: list[FileWork] = []

    def add(
        self, sizes: Mapping[str, int], times: Mapping[str, FileTimes], longest_first: bool
    ) -> None:
        def length(work: FileWork) -> tuple[float, int]:
            # A file that has never been timed may be the longest of all.
            return (work.times.load + work.times.total if work.times else math.inf), work.size

        works = [FileWork(file, size, times.get(file)) for file, size in sizes.items()]
        self._fresh.extend(sorted(works, key=length, reverse=True) if longest_first else works)

    @property
    def files_left(self) -> int:
        return len(self._fresh) + sum(not work.is_loaded for work in self._open)

    @property
    def has_fresh_files(self) -> bool:
        return bool(self._fresh)

    def next_file(self, load_together: bool, now: float) -> FileWork | None:
        """With `load_together`, an idle worker loads a file before its tests are known."""
        self._open = [work for work in self._open if work.is_wanted or work.workers]
        wanted = [work for work in self._open if work.is_wanted]
        if orphan := next((work for work in wanted if not work.workers), None):
            return orphan
        if self._fresh:
            return self._fresh[0]
        worthwhile = [work for work in wanted if _needs_help(work, load_together, now)]
        return max(
            worthwhile,
            key=lambda work: (work.seconds_left() / work.workers, -work.workers),
            default=None,
        )

    def begin(self, work: FileWork) -> None:
        work.workers += 1
        if self._fresh and self._fresh[0] is work:
            self._open.append(self._fresh.popleft())


def _needs_help(work: FileWork, load_together: bool, now: float) -> bool:
    if not work.is_loaded:
        known = work.times
        return load_together and (known is None or (known.count > work.workers and known.total > 1))
    if len(work.pending) + len(work.retries) <= work.coming:
        return False
    is_stalled = now - work.handed_at > max(work.start_seconds, 2 * BATCH_SECONDS)
    return is_stalled or work.seconds_left() / work.workers > work.start_seconds
