"""What a run keeps of an earlier one: the failures that are known, and the tests that ran."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from orchestrator.model.attempt import Cause, FailureKind
from orchestrator.model.base import Model
from orchestrator.model.changes import ResultKey, ResultSet, Shrinkage
from orchestrator.model.ids import scope_of
from orchestrator.model.metrics import Numbers
from orchestrator.model.suite import Suite
from orchestrator.model.summary import JobSummary
from orchestrator.system.text import first_names
from orchestrator.verdicts.junit_ids import CaseFinder
from orchestrator.verdicts.signatures import is_same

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
    signatures: dict[str, dict[str, list[str]]] = {}
    """Of the same failures. The first release kept none."""
    executed: dict[str, list[str]] = {}
    """By suite."""
    unsteady: dict[str, list[str]] = {}
    """By suite: the tests that passed only on a retry, or were xfailed."""
    numbers: dict[str, dict[str, Numbers]] = {}
    """By suite and id."""

    @property
    def has_only_causes(self) -> bool:
        return bool(self.failures and not self.signatures)


def baseline_of(side: ResultSet, cell: str | None, version: int) -> Baseline:
    if cell is None:
        return Baseline(version=version, label=side.label, is_lacking=True)
    failures: dict[str, dict[str, Cause]] = {}
    signatures: dict[str, dict[str, list[str]]] = {}
    executed: dict[str, list[str]] = {}
    unsteady: dict[str, list[str]] = {}
    numbers: dict[str, dict[str, Numbers]] = {}
    for (suite, test_id), row in side.cells[cell].items():
        if row.was_executed and not scope_of(test_id):
            executed.setdefault(suite, []).append(test_id)
        if row.measured:  # a slower number is the one to compare with from now on
            numbers.setdefault(suite, {})[test_id] = row.measured
        if row.is_broken:
            failures.setdefault(suite, {})[test_id] = row.cause or "other"
            signatures.setdefault(suite, {})[test_id] = sorted(row.signatures)
        elif row.cause or row.outcome == "xfailed":
            unsteady.setdefault(suite, []).append(test_id)
    return Baseline(
        version=version,
        label=side.label,
        is_junit=side.is_junit,
        facts=side.facts.get(cell, {}),
        failures=failures,
        signatures=signatures,
        executed=executed,
        unsteady=unsteady,
        numbers=numbers,
    )


class EarlierFailures:
    """What failed in the baseline, for one suite. It is false if nothing did."""

    def __init__(self, baseline: Baseline, suite: str) -> None:
        suite = "" if baseline.is_junit else suite
        self._baseline, self._causes = baseline, baseline.failures.get(suite, {})
        self._signatures = baseline.signatures.get(suite, {})
        # All cases, so that a failure is not lent to a namesake that has a case of its own.
        cases = [*baseline.executed.get("", ()), *self._causes]
        self._cases = CaseFinder(cases) if baseline.is_junit else None

    def __bool__(self) -> bool:
        return bool(self._causes)

    def _key(self, test_id: str) -> str:
        if self._cases is None:
            return test_id
        hit = self._cases.find(test_id)
        return hit[1] if hit else ""

    def has(self, test_id: str) -> bool:
        return self._key(test_id) in self._causes

    def has_same(self, test_id: str, kind: FailureKind) -> bool:
        key, baseline = self._key(test_id), self._baseline
        # Each writer of JUnit has its own words for a process that died or hung.
        is_vague = baseline.is_junit and kind.cause in ("crash", "timeout")
        if (is_vague or baseline.has_only_causes) and self._causes.get(key) == kind.cause:
            return True
        return any(is_same(kind, each) for each in self._signatures.get(key, ()))


class Loss(NamedTuple):
    """Tests that ran in the baseline, and are now gone or skipped."""

    size: Shrinkage
    tests: list[str]

    def __str__(self) -> str:
        cell, suite, before, now = self.size
        size = f"the suite shrank from {before:,} to {now:,} tests; " if now < before else ""
        names = first_names(self.tests, _NAMED)
        return f"{f'{cell} {suite}'.strip()}: {size}these tests ran in the baseline, and are now gone or skipped: {names}"


def losses(
    baseline: Baseline, cell: str, suites: Mapping[str, Suite], jobs: Sequence[JobSummary]
) -> Iterator[Loss]:
    present: dict[ResultKey, None] = {
        (job.suite, test_id): None
        for job in jobs
        for test_id, outcome, _, _ in job.tests()
        if outcome != "skipped" and not scope_of(test_id)
    }
    if baseline.is_junit:
        cases = baseline.executed.get("", [])
        kept = set(CaseFinder(cases).pair(test_id for _, test_id in present).values())
        if lost := [each for each in cases if each not in kept]:
            yield Loss(Shrinkage(cell, "", len(cases), len(present)), lost)
        return
    for job in jobs:
        earlier = baseline.executed.get(job.suite, [])
        ids = [test_id for suite, test_id in present if suite == job.suite]
        # A file that could not be collected had one line, and now has its tests instead.
        files = {suites[job.suite].split_id(test_id)[0] for test_id in ids}
        if lost := [
            each for each in earlier if (job.suite, each) not in present and each not in files
        ]:
            yield Loss(Shrinkage(cell, job.suite, len(earlier), len(ids)), lost)
