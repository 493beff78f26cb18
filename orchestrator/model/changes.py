"""Results as they are set side by side: two runs, a run and its baseline, or many nights."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from orchestrator.model.attempt import FAILURES, Cause, Outcome, Verdict
from orchestrator.model.metrics import Measurement, Metric, Numbers

ResultKey = tuple[str, str]
"""A suite and a test id. A JUnit case has no suite, and the id `classname::name`."""

ChangeKind = Literal[
    "newly-failing",
    "cause-changed",
    "fixed",
    "no-longer-run",
    "vanished",
    "added",
    "new-fallback",
    "slower",
]


def first_line(message: str) -> str:
    return message.strip().partition("\n")[0][:300]


class ResultRow(NamedTuple):
    """What a comparison needs of one result."""

    outcome: Outcome
    verdict: Verdict | None
    cause: Cause | None
    duration: float
    message: str
    fallback_ops: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()
    """Of each of its failures."""
    names_fallbacks: bool = True
    """False where the back end's messages were off, so that `fallback_ops` may lack any."""
    metrics: Numbers | None = None

    @property
    def is_broken(self) -> bool:
        """It failed, and not only in that it got slower."""
        return self.outcome in FAILURES and self.cause != "performance"

    @property
    def measured(self) -> Numbers:
        """The numbers of a test that did not work mean nothing."""
        has_worked = self.outcome == "passed" or self.cause == "performance"
        return self.metrics if has_worked and self.metrics else {}

    @property
    def was_executed(self) -> bool:
        return self.outcome not in ("skipped", "not-run")


@dataclass
class ResultSet:
    """A run, or JUnit files, which make one cell with no name."""

    label: str
    is_junit: bool
    cells: dict[str, dict[ResultKey, ResultRow]]
    facts: dict[str, dict[str, str]] = field(default_factory=dict)
    metrics: dict[tuple[str, str], dict[str, Metric]] = field(default_factory=dict)
    """By cell and suite."""


@dataclass(slots=True)
class ResultChange:
    """One way in which a test differs between two runs."""

    kind: ChangeKind
    cell: str
    suite: str
    id: str
    before: ResultRow | None
    after: ResultRow | None

    @property
    def new_fallback_ops(self) -> list[str]:
        earlier = self.before.fallback_ops if self.before else ()
        return [op for op in (self.after.fallback_ops if self.after else ()) if op not in earlier]


class Shrinkage(NamedTuple):
    """A suite that runs fewer tests than it did."""

    cell: str
    suite: str
    """Empty where JUnit files stand for all suites."""
    before: int
    now: int


@dataclass
class Comparison:
    """All that differs between two runs."""

    before: str
    after: str
    changes: list[ResultChange] = field(default_factory=list)
    pins: dict[str, list[str]] = field(default_factory=dict)
    """For each cell, the pins and hardware that differ."""
    common: int = 0
    """Tests that both sides have."""
    not_run: int = 0
    """Tests and files that the later side should have run, and did not."""
    shrunk: list[Shrinkage] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class HistoryPoint:
    """One test in one run."""

    run: str
    started: float
    cell: str
    suite: str
    id: str
    outcome: Outcome
    verdict: Verdict
    duration: float
    cause: Cause | None = None
    message: str = ""
    began_failing: bool = False
    last_passed: str | None = None
    """Where it began failing: the last run in which it passed."""
    changed: list[str] = field(default_factory=list)
    """The pins and hardware that differ from that run's."""


@dataclass
class MetricPoint:
    """One number of one test in one run."""

    run: str
    started: float
    cell: str
    suite: str
    id: str
    metric: str
    value: float
    stepped: bool = False
    """A new level begins with this run. The other fields are set only then."""
    before: float | None = None
    after: float | None = None
    """The medians of the two levels."""
    last_run: str | None = None
    """The last run of the earlier level."""
    changed: list[str] = field(default_factory=list)
    """The pins and hardware that differ from that run's."""


@dataclass
class RankedTest:
    """One test over all runs."""

    ranking: Literal["flakiest", "slowest"]
    cell: str
    suite: str
    id: str
    runs: int
    """Those in which it passed or failed."""
    failures: int
    flips: int
    """Changes between passing and failing from one run to the next."""
    retried: int
    """Runs in which it passed only when it was tried again."""
    duration: float
    """The median of its latest runs."""
