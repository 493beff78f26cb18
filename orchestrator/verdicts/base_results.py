"""What `--compare-base` found on the base: how the new failures do there, and which tests it has."""

from collections.abc import Iterable, Sequence
from math import comb
from typing import Literal

from orchestrator.model.attempt import FailureKind, OnBase, Result
from orchestrator.model.base import Model
from orchestrator.model.ids import covers, scope_of
from orchestrator.model.job import JobRecord
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.signatures import is_same, kinds_of_failure

BASE_RULE = "base"
_CHANCE = 0.05


class BaseResult(Model):
    """One test on the base."""

    outcome: Literal["failed", "expected-failure", "passed", "skipped", "absent", "unknown"]
    signatures: list[str] = []
    parts: int = 1
    """The most failures of one try, as of its subtests."""
    failures: int = 1
    tries: int = 1

    def excuses(self, kind: FailureKind, result: Result) -> bool:
        return self.outcome == "failed" and self._has(kind) and not self._is_better_than(result)

    def compared_with(self, result: Result) -> OnBase:
        if self.signatures and not all(map(self._has, result.kinds)):
            return "other-failure"
        if self.outcome != "failed":
            return self.outcome
        return "fewer-failures" if self._is_better_than(result) else "same-failure"

    def _has(self, kind: FailureKind) -> bool:
        return any(is_same(kind, each) for each in self.signatures)

    def _is_better_than(self, result: Result) -> bool:
        if any(each.failed_parts > self.parts for each in result.attempts):
            return True
        if result.failures is None or result.polluted_by:
            return False
        # Fisher's exact test: how likely chance alone puts so many of the failures on one side.
        both, tries = self.failures + result.failures, result.tries
        as_many = range(result.failures, min(both, tries) + 1)
        ways = sum(comb(tries, each) * comb(self.tries, both - each) for each in as_many)
        return ways / comb(tries + self.tries, both) < _CHANCE


class BaseSuite(Model):
    """One suite on the base."""

    results: dict[str, BaseResult] = {}
    """By id, for the tests that were `new`."""
    tests: list[str] | None = None
    """The ids of all that the run's flags select there. None if they could not be listed."""
    unloaded: list[str] = []
    """Files and folders whose tests are not known."""
    new_files: list[str] = []
    """Those in the suite's folder that are named like tests, and that the base lacks.

    Their paths start at the top of the checkouts.
    """
    problem: str = ""
    """Why the suite did not run to its end there."""


class BaseResults(Model):
    """What one cell keeps of its base."""

    version: int
    suites: dict[str, BaseSuite] = {}


def unloaded_in(record: JobRecord) -> list[str]:
    def is_unloaded(file: str) -> bool:
        whole = record.files[file].attempts.get("", ())
        if whole and whole[-1].reason_code != "no-such-file":
            return whole[-1].outcome != "skipped"
        return record.files[file].tests is None

    return list(filter(is_unloaded, record.files))


def result_in(
    record: JobRecord, file: str, name: str, classifier: Classifier, is_excused: bool
) -> BaseResult:
    """From a job that was asked for this test. `is_excused`: by the base's own expectations."""
    own = record.files.get(file)
    if own and (attempts := own.attempts.get(name)):
        failures = [part for each in attempts if each.has_failed for part in (each, *each.further)]
        kinds = (kind for each in failures for kind in kinds_of_failure(each, classifier))
        if failures:
            failed = sum(each.has_failed for each in attempts)
            return BaseResult(
                outcome="expected-failure" if is_excused else "failed",
                signatures=sorted({each.signature for each in kinds}),
                parts=max(each.failed_parts for each in attempts),
                failures=failed,
                tries=failed if own.polluters.get(name) else len(attempts),
            )
        if attempts[-1].outcome == "xfailed":
            return BaseResult(outcome="expected-failure")
        if attempts[-1].outcome != "not-run":
            return BaseResult(outcome="passed" if attempts[-1].outcome == "passed" else "skipped")
        is_absent = attempts[-1].reason_code in ("no-such-file", "no-such-test")
        return BaseResult(outcome="absent" if is_absent else "unknown")
    is_unloaded = any(covers(each, file) for each in unloaded_in(record))
    if record.stop_reason or not record.is_listed or is_unloaded:
        return BaseResult(outcome="unknown")
    # Only a failure gives a file or a teardown a result of its own.
    has_tests = any(any(each.tests or ()) for at, each in record.files.items() if covers(file, at))
    return BaseResult(outcome="passed" if has_tests and (not name or scope_of(name)) else "absent")


def joined(shards: Sequence[BaseSuite | None]) -> BaseSuite:
    """Each shard has listed its own part of the base."""

    def union(lists: Iterable[Iterable[str]]) -> list[str]:
        return list(dict.fromkeys(item for each in lists for item in each))

    found = list(filter(None, shards))
    is_listed = all(each and each.tests is not None for each in shards)
    return BaseSuite(
        results={test: result for each in found for test, result in each.results.items()},
        tests=union(each.tests or () for each in found) if is_listed else None,
        unloaded=union(each.unloaded for each in found),
        new_files=union(each.new_files for each in found),
        problem=next((each.problem for each in found if each.problem), ""),
    )
