"""One try of one test, and the result that all tries add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

from orchestrator.model.ids import join_id, with_suffix
from orchestrator.model.metrics import Measurement, Numbers

Outcome = Literal["passed", "failed", "skipped", "xfailed", "crashed", "timeout", "not-run"]
Verdict = Literal["ok", "new", "known", "fixed", "flaky", "missing"]
Cause = Literal[
    "accuracy",
    "not-implemented",
    "out-of-memory",
    "device-lost",
    "crash",
    "sanitizer",
    "timeout",
    "compile",
    "environment",
    "performance",
    "other",
]

ReasonCode = Literal[
    "as-reported",
    "csv-status",
    "device-died",
    "exit-status",
    "incomplete-script",
    "no-report",
    "no-such-file",
    "no-such-test",
    "not-loaded",
    "nothing-to-compare",
    "performance",
    "shared-setup",
    "some-setup",
    "went-down",
]
"""Why an attempt ended so, where code must know. Its message can then be reworded.

`as-reported`: a script shows its suite's `symptom`.
`csv-status`: a row of a command's CSV file says that it failed. The message is that status.
`device-died`: the test raised no error of its own, but its device died while it ran.
`exit-status`: a command failed, and its message says only that.
`incomplete-script`: a script failed because it lacks a name, a module or a file.
`no-report`: a command failed, and its JUnit files are absent or damaged.
`no-such-file`: `tests` names what is not there.
`no-such-test`: its file has no test with this id.
`not-loaded`: a command's JUnit file says that this file could not be collected.
`nothing-to-compare`: a script ended well, but its `symptom` cannot say whether the fault is absent.
`performance`: it passed, but a metric got worse. Only a verdict has this, and no journal.
`shared-setup`: its class, module or session could not be set up, so the test itself never ran.
`some-setup`: a command's JUnit file says that its set-up failed, and not whether others share that.
`went-down`: the machine or the run died twice during the test, so it is not tried again.
"""
OnBase = Literal[
    "same-failure",
    "other-failure",
    "fewer-failures",
    "expected-failure",
    "passed",
    "skipped",
    "absent",
    "unknown",
]
"""What a test that failed does on the base of `--compare-base`."""

FAILURES = frozenset({"failed", "crashed", "timeout"})


# Not frozen: a frozen dataclass takes four times as long to make, and a run makes 280,000.
@dataclass(slots=True)
class Attempt:
    """One try of one test."""

    file: str
    name: str
    """Empty where the attempt is that of a whole file."""
    outcome: Outcome
    _: KW_ONLY
    duration: float = 0.0
    started: float = 0.0
    process: int = 0
    """Tests with the same number ran in one process, in the journal's order."""
    worker: int = 0
    device: str | None = None
    message: str = ""
    details: str = ""
    output: str = ""
    rule: str | None = None
    """The rule that skipped the test or loosened its tolerance."""
    tolerance: dict[str, float] | None = None
    fallback_ops: Sequence[str] = ()
    reason_code: ReasonCode | None = None
    further: Sequence["Attempt"] = ()
    """The failures of this try after the first, as of other subtests. Each needs its own excuse."""
    failed_subtests: int = 0
    left_state: Sequence[str] = ()
    """What it left changed of torch's global state, such as `grad mode: on -> off`."""
    metrics: Numbers | None = None
    artifacts: str = ""
    """The name of its `{out}` folder."""
    id_suffix: str = ""
    """From `Suite.id_suffix`. No journal holds it."""

    @property
    def id(self) -> str:
        if self.id_suffix:
            return with_suffix(self.file, self.name, self.id_suffix)
        return join_id(self.file, self.name)

    @property
    def has_failed(self) -> bool:
        return self.outcome in FAILURES

    @property
    def failed_parts(self) -> int:
        return max(self.failed_subtests, self.has_failed + len(self.further))

    @property
    def is_repeatable(self) -> bool:
        """Whether `--repeat` runs the test again after this."""
        return self.outcome not in ("skipped", "not-run") and self.reason_code != "went-down"

    def with_failure(self, message: str, details: str = "") -> "Attempt":
        """An entry of `further`."""
        return Attempt(self.file, self.name, "failed", message=message, details=details)


class FailureKind(NamedTuple):
    """What two failures share if they are the same problem."""

    cause: Cause
    signature: str


Certainty = Literal["exact", "at-most", "at-least"]
NoFactor = Literal["nan", "infinite", "zero-tolerance", "no-numbers"]


class Excess(NamedTuple):
    """The worst element's error, as a multiple of its `atol + rtol * |expected|`."""

    kind: Certainty | NoFactor
    factor: float = 0.0
    """To three digits, and only with a `Certainty`."""


@dataclass(slots=True)
class Result:
    """All attempts of one test in one cell, with their verdict."""

    cell: str
    suite: str
    path: str
    """The file as JUnit class names spell it: relative to pytest's rootdir."""
    attempts: Sequence[Attempt]
    """Never empty: a test that did not run has one attempt that says why."""
    verdict: Verdict
    cause: Cause | None = None
    rule: str | None = None
    rule_reason: str = ""
    """The rule's `reason` and `issue`."""
    mismatch: dict[str, float] | None = None
    excess: Excess | None = None
    """Every accuracy failure has one."""
    passing_tolerance: dict[str, float] | None = None
    """Either of them alone would have passed."""
    signature: str | None = None
    kinds: Sequence[FailureKind] = ()
    """Of every failure in all its attempts, without repeats."""
    did_not_load: bool = False
    """It is a file that failed before its tests could be listed."""
    unexcused: Attempt | None = None
    """The failure that makes it new, where a later or an earlier one is known."""
    failures: int | None = None
    """With `--repeat`: how many of the attempts failed."""
    polluted_by: Sequence[str] | None = None
    """The ids of the earlier tests after which it fails. Empty if it passed again, after them too."""
    on_base: OnBase | None = None
    metrics: Numbers | None = None
    """The medians of its attempts, or of its further runs where it was measured again."""
    measurements: Sequence[Measurement] = ()
    """Of those `metrics` that the suite judges."""
    lost_metrics: Numbers | None = None
    """The baseline's numbers that it lacks now, although it passed."""

    @property
    def last(self) -> Attempt:
        return self.attempts[-1]

    @property
    def deciding(self) -> Attempt:
        """The failure that the verdict is about, or else the last attempt."""
        return self.unexcused or next(
            (each for each in reversed(self.attempts) if each.has_failed), self.attempts[-1]
        )

    @property
    def references(self) -> Numbers:
        """The numbers that its own were compared with."""
        return {each.name: each.before for each in self.measurements if each.before is not None}

    @property
    def left_state(self) -> Sequence[str]:
        return next((each.left_state for each in self.attempts if each.left_state), ())

    @property
    def tries(self) -> int:
        last = self.attempts[-1]
        never_started = last.outcome == "not-run" or (
            last.outcome == "skipped" and not last.process
        )
        return 0 if never_started else len(self.attempts)


def references_of_drops(results: Iterable[Result]) -> dict[str, Numbers]:
    """By id. Without them, a test that got slower or lost a number would pass when it runs again."""
    return {
        each.last.id: each.references | (each.lost_metrics or {})
        for each in results
        if each.lost_metrics
        or any(one.state in ("worse", "unconfirmed") for one in each.measurements)
    }
