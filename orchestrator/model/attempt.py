"""One try of one test, and the result that all tries add up to."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from orchestrator.model.ids import join_id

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
    "other",
]

ReasonCode = Literal["device-died", "exit-status", "no-such-file", "went-down"]
"""Why an attempt ended so, where code must know. Its message can then be reworded.

`device-died`: the test raised no error of its own, but its device died while it ran.
`exit-status`: a command failed, and its message says only that.
`no-such-file`: `tests` names what is not there.
`went-down`: the machine or the run died twice during the test, so it is not tried again.
"""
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

    @property
    def id(self) -> str:
        return join_id(self.file, self.name)

    @property
    def has_failed(self) -> bool:
        return self.outcome in FAILURES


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
    mismatch: dict[str, float] | None = None
    passing_tolerance: dict[str, float] | None = None
    """Either of them alone would have passed."""
    signature: str | None = None

    @property
    def last(self) -> Attempt:
        return self.attempts[-1]

    @property
    def deciding(self) -> Attempt:
        """The last attempt that failed, or else the last."""
        return next(
            (each for each in reversed(self.attempts) if each.has_failed), self.attempts[-1]
        )

    @property
    def tries(self) -> int:
        last = self.attempts[-1]
        never_started = last.outcome == "not-run" or (
            last.outcome == "skipped" and not last.process
        )
        return 0 if never_started else len(self.attempts)
