"""When each device was busy, and where its process had to be replaced."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

from orchestrator.model.attempt import Result
from orchestrator.model.summary import JobSummary, RunSummary, Span

MAX_LANES = 32
_PAUSE_SECONDS = 600
_FINEST_BAR, _FINEST_MARK = 0.5, 1.5
"""In percent of the width. What lies closer together is drawn as one."""
_STEPS = (0.01, 0.05, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)


@dataclass
class Bar:
    """The time that one process, or several short ones, spent on tests."""

    left: float
    right: float
    job: JobSummary
    tests: int


@dataclass
class Restart:
    """A mark where a test brought its process down."""

    left: float
    result: Result
    count: int = 1


@dataclass
class Lane:
    """The row of one device, or of one worker on the CPU."""

    name: str
    bars: list[Bar] = field(default_factory=list)
    restarts: list[Restart] = field(default_factory=list)
    busy_until: float = 0
    is_retired: bool = False


@dataclass
class Timeline:
    """The lanes of a run, on an axis in percent of the width."""

    lanes: list[Lane]
    hidden_lanes: int
    ticks: list[tuple[float, str]]
    pauses: list[tuple[float, float]]
    """Where a long time without any test was cut out, as before a resume, and its seconds."""


class _Clock:
    """Turns a time into a percentage of the width."""

    def __init__(self, spans: list[Span]) -> None:
        self._starts, self._offsets, latest = [spans[0].start], [spans[0].start], spans[0].end
        pauses = []
        for span in spans:
            if (pause := span.start - latest) > _PAUSE_SECONDS:
                pauses.append((span.start, pause))
                self._starts.append(span.start)
                self._offsets.append(self._offsets[-1] + pause)
            latest = max(latest, span.end)
        self._seconds = max(latest - self._offsets[-1], _STEPS[0])
        self.pauses = [(self.percent(time), pause) for time, pause in pauses]

    def percent(self, time: float) -> float:
        offset = self._offsets[bisect_right(self._starts, time) - 1]
        return round(100 * (time - offset) / self._seconds, 2)

    def ticks(self) -> list[tuple[float, str]]:
        step = next((each for each in _STEPS if self._seconds / each <= 7), self._seconds)
        size, unit = (3600, "h") if step >= 3600 else (60, "min") if step >= 60 else (1, "s")
        times = (number * step for number in range(int(0.96 * self._seconds / step) + 1))
        return [(round(100 * time / self._seconds, 2), f"{time / size:g} {unit}") for time in times]


def _last_tests(job: JobSummary) -> Iterable[tuple[int, Result]]:
    """The processes that a test brought down."""
    for result in job.notable:
        for attempt in result.attempts:
            is_lost = attempt.has_failed and result.cause == "device-lost"
            if is_lost or attempt.outcome in ("crashed", "timeout"):
                yield attempt.process, result


def _draw(lane: Lane, bar: Bar, culprit: Result | None) -> None:
    last = lane.bars[-1] if lane.bars else None
    if last and last.job is bar.job and bar.left - last.left < _FINEST_BAR:
        last.right, last.tests = bar.right, last.tests + bar.tests
    else:
        lane.bars.append(bar)
    if culprit and lane.restarts and bar.right - lane.restarts[-1].left < _FINEST_MARK:
        lane.restarts[-1].count += 1
    elif culprit:
        lane.restarts.append(Restart(bar.right, culprit))


def timeline_of(summary: RunSummary) -> Timeline | None:
    run = summary.run
    processes = []
    for job in summary.jobs:
        culprits = dict(_last_tests(job))
        processes += [(span, job, culprits.get(number)) for number, span in job.spans.items()]
    if not processes:
        return None
    processes.sort(key=lambda process: process[0].start)
    clock = _Clock([span for span, _, _ in processes])
    has_many_hosts = len({host.name for host in run.hosts.values()}) > 1
    retired = {(each.cell, each.id) for each in summary.retired}
    slots: dict[str, list[Lane]] = {}
    for span, job, culprit in processes:
        name = f"{run.cells[job.cell].spec.backend}:{span.device or span.worker}"
        if has_many_hosts and job.cell in run.hosts:
            name = f"{run.hosts[job.cell].name} {name}"
        # The shards of a merged run each had a device of this name, at the same time.
        lanes = slots.setdefault(name, [])
        lane = next((each for each in lanes if each.busy_until <= span.start + 1), None)
        if lane is None:
            lanes.append(lane := Lane(f"{name} ({len(lanes) + 1})" if lanes else name))
        lane.busy_until = span.end
        # A merged run does not say which shard's device it was.
        lane.is_retired |= not run.merged_from and (job.cell, span.device) in retired
        _draw(
            lane, Bar(clock.percent(span.start), clock.percent(span.end), job, span.tests), culprit
        )
    names = sorted(slots, key=lambda name: (name.rstrip("0123456789"), len(name), name))
    lanes = [lane for name in names for lane in slots[name]]
    return Timeline(lanes[:MAX_LANES], max(len(lanes) - MAX_LANES, 0), clock.ticks(), clock.pauses)
