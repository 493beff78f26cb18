"""What a run adds up to. A test that is simply fine costs five bytes in each cell."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple, get_args

from orchestrator.errors import ExitCode
from orchestrator.model.attempt import Cause, Outcome, Result, Verdict
from orchestrator.model.changes import Shrinkage
from orchestrator.model.lock import PinChange
from orchestrator.model.metrics import Measurement, MetricSeries, Numbers, series_of
from orchestrator.model.run import RunRecord

STATES: list[tuple[Outcome, Verdict]] = list(product(get_args(Outcome), get_args(Verdict)))
ABSENT = 255
_CODES = {state: code for code, state in enumerate(STATES)}

STATUSES = ("new", "missing", "passed", "known", "fixed", "flaky", "skipped", "xfailed")
"""Each result has exactly one, so counts of them add up."""


def status_of(outcome: Outcome, verdict: Verdict) -> str:
    return outcome if verdict == "ok" else verdict


@dataclass(slots=True)
class Span:
    """One process, from the start of its first test to the end of its last."""

    worker: int
    device: str | None
    start: float
    end: float
    tests: int = 0


@dataclass
class JobSummary:
    """The state of every test of one job, and the whole of each result that needs a look."""

    cell: str
    suite: str
    rows: dict[str, int]
    """Test id to position, shared by all cells of the suite."""
    codes: bytearray = field(default_factory=bytearray)
    """Positions in `STATES`, or `ABSENT`."""
    seconds: "array[float]" = field(default_factory=lambda: array("f"))
    outcomes: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    notable: list[Result] = field(default_factory=list)
    """Results that are neither `ok` nor `missing`."""
    fallbacks: dict[str, Sequence[str]] = field(default_factory=dict)
    reasons: dict[str, list[int]] = field(default_factory=dict)
    """Why tests were skipped or not run, with their positions."""
    spans: dict[int, Span] = field(default_factory=dict)
    """By the number of the process."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files_without_tests: int = 0
    left_state: dict[str, Sequence[str]] = field(default_factory=dict)
    """The tests that left torch's global state changed."""
    measurements: list[Measurement] = field(default_factory=list)
    lost_metrics: dict[str, Sequence[str]] = field(default_factory=dict)
    metrics: dict[str, Numbers] = field(default_factory=dict)
    artifacts: dict[str, str] = field(default_factory=dict)
    """The name of each test's `{out}` folder."""
    is_unlisted: bool = False
    """Its files were never listed, so nobody knows how many tests it has."""
    uncollected: int = 0
    """How many of the results that did not run are a whole file or command, and not one test."""
    unit: Literal["file", "command"] = "file"
    """What `uncollected` counts."""
    is_unfinished: bool = False
    """It was stopped, or a file must be collected again."""
    regressions: set[str] = field(default_factory=set)
    """The ids of the new failures that passed in the baseline, at the first try."""

    def add(self, results: Sequence[Result]) -> None:
        rows = self.rows
        positions = [rows.setdefault(result.attempts[-1].id, len(rows)) for result in results]
        self.codes += bytes([ABSENT]) * (len(rows) - len(self.codes))
        self.seconds.extend([0.0] * (len(rows) - len(self.seconds)))
        for row, result in zip(positions, results, strict=True):
            last = result.attempts[-1]
            self.codes[row], self.seconds[row] = _CODES[last.outcome, result.verdict], last.duration
            self.measurements += result.measurements
            if result.metrics:
                self.metrics[last.id] = result.metrics
            if last.artifacts:
                self.artifacts[last.id] = result.deciding.artifacts
            if result.lost_metrics:
                self.lost_metrics[last.id] = list(result.lost_metrics)
            if last.fallback_ops:
                self.fallbacks[last.id] = last.fallback_ops
            if last.left_state or (len(result.attempts) > 1 and result.left_state):
                self.left_state[last.id] = result.left_state
            if result.verdict not in ("ok", "missing"):
                self.notable.append(result)
            elif last.outcome != "passed":
                reason = f"{last.message} ({result.rule})" if result.rule else last.message
                self.reasons.setdefault(reason, []).append(row)

    def count(self) -> None:
        self.outcomes, self.verdicts, self.statuses = Counter(), Counter(), Counter()
        for code in set(self.codes) - {ABSENT}:
            (outcome, verdict), count = STATES[code], self.codes.count(code)
            self.outcomes[outcome] += count
            self.verdicts[verdict] += count
            self.statuses[status_of(outcome, verdict)] += count

    def state(self, test_id: str) -> tuple[Outcome, Verdict] | None:
        row = self.rows.get(test_id, len(self.codes))
        return (
            None if row >= len(self.codes) or self.codes[row] == ABSENT else STATES[self.codes[row]]
        )

    def tests(self) -> Iterator[tuple[str, Outcome, Verdict, float]]:
        for test_id, code, seconds in zip(self.rows, self.codes, self.seconds, strict=False):
            if code != ABSENT:
                yield test_id, *STATES[code], seconds

    @property
    def executed(self) -> int:
        return self.outcomes.total() - self.outcomes["skipped"] - self.outcomes["not-run"]


@dataclass
class Group:
    """Failures that are probably one problem."""

    cause: Cause
    signature: str
    results: list[Result]
    hints: list[str] = field(default_factory=list)
    """What has changed since these tests worked, and how their failing and passing cells differ."""

    @property
    def cells(self) -> list[str]:
        return list(dict.fromkeys(result.cell for result in self.results))


class AddedTest(NamedTuple):
    """A test that the base lacks."""

    cell: str
    suite: str
    id: str
    outcome: Outcome
    verdict: Verdict

    @property
    def has_run(self) -> bool:
        return self.outcome not in ("skipped", "not-run")


@dataclass
class BaseComparison:
    """How a run differs from its base. Each result says itself how it does there."""

    changes: dict[str, list[PinChange]] = field(default_factory=dict)
    added: list[AddedTest] = field(default_factory=list)
    removed: list[tuple[str, str]] = field(default_factory=list)
    """Cell and id."""
    unselected: list[tuple[str, str]] = field(default_factory=list)
    """Cell and path of each new test file that gave no suite a test."""
    gaps: list[str] = field(default_factory=list)
    """What could not be compared, and why."""


class RetiredDevice(NamedTuple):
    """A device that stopped working during a job, and got no more tests."""

    cell: str
    suite: str
    id: str
    note: str


@dataclass
class RunSummary:
    """All that the reports show of a run."""

    run: RunRecord
    jobs: list[JobSummary] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Every reason why the run is incomplete."""
    notes: list[str] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    """Of the new failures, largest first."""
    fallback_ops: list[tuple[str, int]] = field(default_factory=list)
    """Each operator with the number of tests that it affects, most first."""
    only_with_fallback: list[tuple[str, str, str]] = field(default_factory=list)
    """Cell, suite and id."""
    facts: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each cell, its axes, pins, settings and hardware."""
    baseline: str = ""
    """The name of the baseline."""
    baseline_changes: dict[str, list[PinChange]] = field(default_factory=dict)
    """For each cell, the pins and hardware that differ from the baseline's."""
    shrunk: list[Shrinkage] = field(default_factory=list)
    """Since the baseline."""
    base: BaseComparison | None = None
    retired: list[RetiredDevice] = field(default_factory=list)

    @property
    def outcomes(self) -> Counter[str]:
        return sum((job.outcomes for job in self.jobs), Counter())

    @property
    def verdicts(self) -> Counter[str]:
        return sum((job.verdicts for job in self.jobs), Counter())

    @property
    def statuses(self) -> Counter[str]:
        return sum((job.statuses for job in self.jobs), Counter())

    @property
    def failures(self) -> list[Result]:
        return [result for job in self.jobs for result in job.notable if result.verdict == "new"]

    @property
    def metric_series(self) -> list[MetricSeries]:
        return series_of(each for job in self.jobs for each in job.measurements)

    @property
    def inherited(self) -> list[Result]:
        """The failures that are known only because the base has them too."""
        notable = (result for job in self.jobs for result in job.notable)
        return [each for each in notable if each.verdict == "known" and each.on_base]

    @property
    def can_resume(self) -> bool:
        """Whether `resume` has work to do. It cannot mend a wrong path or an empty suite."""
        run = self.run
        return run.state == "interrupted" or bool(
            self.problems
            and (
                run.problems
                or run.merge_gaps
                or any(job.is_unfinished for job in self.jobs)
                or any(each.needs_another_run for job in self.jobs for each in job.measurements)
            )
        )

    @property
    def exit_code(self) -> ExitCode:
        if self.problems:
            return ExitCode.INCOMPLETE
        return ExitCode.NEW_FAILURES if self.verdicts["new"] else ExitCode.OK
