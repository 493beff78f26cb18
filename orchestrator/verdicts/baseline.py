"""What a run keeps of an earlier one: the failures that are known, and the tests that ran."""

from collections.abc import Sequence

from orchestrator.model.attempt import FAILURES, Cause
from orchestrator.model.base import Model
from orchestrator.model.changes import ResultKey, ResultSet
from orchestrator.model.summary import JobSummary
from orchestrator.system.text import first_names
from orchestrator.verdicts.junit_ids import CaseFinder

BASELINE_RULE = "baseline"
_NAMED = 5


class Baseline(Model):
    """What one cell keeps of the earlier run."""

    version: int
    label: str
    is_junit: bool = False
    is_lacking: bool = False
    """The earlier run has no such cell."""
    facts: dict[str, str] = {}
    failures: dict[str, dict[str, Cause]] = {}
    """By suite and id."""
    executed: dict[str, list[str]] = {}
    """By suite."""


def baseline_of(side: ResultSet, cell: str | None, version: int) -> Baseline:
    if cell is None:
        return Baseline(version=version, label=side.label, is_lacking=True)
    failures: dict[str, dict[str, Cause]] = {}
    executed: dict[str, list[str]] = {}
    for (suite, test_id), row in side.cells[cell].items():
        if row.was_executed:
            executed.setdefault(suite, []).append(test_id)
        if row.outcome in FAILURES:
            failures.setdefault(suite, {})[test_id] = row.cause or "other"
    return Baseline(
        version=version,
        label=side.label,
        is_junit=side.is_junit,
        facts=side.facts.get(cell, {}),
        failures=failures,
        executed=executed,
    )


class EarlierFailures:
    """What failed in the baseline, for one suite. It is false if nothing did."""

    def __init__(self, baseline: Baseline, suite: str) -> None:
        self._failures = baseline.failures.get("" if baseline.is_junit else suite, {})
        # All cases, so that a failure is not lent to a namesake that has a case of its own.
        self._cases = CaseFinder(baseline.executed.get("", ())) if baseline.is_junit else None

    def __bool__(self) -> bool:
        return bool(self._failures)

    def cause_of(self, test_id: str) -> Cause | None:
        if self._cases is None:
            return self._failures.get(test_id)
        hit = self._cases.find(test_id)
        return self._failures.get(hit[1]) if hit else None


def shrinkage(baseline: Baseline, cell: str, jobs: Sequence[JobSummary]) -> list[str]:
    """Tests that ran in the baseline, and are now gone or skipped."""
    present: dict[ResultKey, None] = {
        (job.suite, test_id): None
        for job in jobs
        for test_id, outcome, _, _ in job.tests()
        if outcome != "skipped"
    }
    if baseline.is_junit:
        cases = baseline.executed.get("", [])
        kept = set(CaseFinder(cases).pair(test_id for _, test_id in present).values())
        return _loss(cell, len(cases), len(present), [each for each in cases if each not in kept])
    notes = [
        f"{cell} {suite}: the baseline ran {len(tests):,} of its tests, and this run lacks the suite"
        for suite, tests in baseline.executed.items()
        if all(job.suite != suite for job in jobs)
    ]
    for job in jobs:
        earlier = baseline.executed.get(job.suite, [])
        # A file that could not be collected had one line, and now has its tests instead.
        files = {test_id.partition("::")[0] for suite, test_id in present if suite == job.suite}
        lost = [each for each in earlier if (job.suite, each) not in present and each not in files]
        now = job.outcomes.total() - job.outcomes["skipped"]
        notes += _loss(f"{cell} {job.suite}", len(earlier), now, lost)
    return notes


def _loss(subject: str, before: int, now: int, lost: list[str]) -> list[str]:
    if not lost:
        return []
    size = f"it shrank from {before:,} to {now:,} tests; " if now < before else ""
    return [f"{subject}: {size}gone or skipped since the baseline: {first_names(lost, _NAMED)}"]
