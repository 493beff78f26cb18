"""What `--compare-base` found on the base: how the new failures do there, and which tests it has."""

from collections.abc import Iterable, Sequence
from typing import Literal

from orchestrator.model.attempt import FailureKind, OnBase
from orchestrator.model.base import Model
from orchestrator.model.ids import scope_of, split_id
from orchestrator.model.job import JobRecord, covers
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.signatures import is_same, kinds_of_failure

BASE_RULE = "base"


class BaseResult(Model):
    """One test on the base."""

    outcome: Literal["failed", "passed", "skipped", "absent", "unknown"]
    signatures: list[str] = []

    def has_same(self, kind: FailureKind) -> bool:
        return any(is_same(kind, each) for each in self.signatures)

    def compared_with(self, kinds: Sequence[FailureKind]) -> OnBase:
        if self.outcome != "failed":
            return self.outcome
        return "same-failure" if all(map(self.has_same, kinds)) else "other-failure"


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


def result_in(record: JobRecord, test_id: str, classifier: Classifier) -> BaseResult:
    """From a job that was asked for this test."""
    file, name = split_id(test_id)
    own = record.files.get(file)
    if own and (attempts := own.attempts.get(name)):
        failures = [part for each in attempts if each.has_failed for part in (each, *each.further)]
        kinds = (kind for each in failures for kind in kinds_of_failure(each, classifier))
        if failures or attempts[-1].outcome == "xfailed":
            return BaseResult(outcome="failed", signatures=sorted({k.signature for k in kinds}))
        if attempts[-1].outcome != "not-run":
            return BaseResult(outcome="passed" if attempts[-1].outcome == "passed" else "skipped")
        is_absent = attempts[-1].reason_code in ("no-such-file", "no-such-test")
        return BaseResult(outcome="absent" if is_absent else "unknown")
    is_unloaded = any(covers(each, file) for each in unloaded_in(record))
    if record.stop_reason or not record.is_listed or is_unloaded:
        return BaseResult(outcome="unknown")
    # Only a failure gives a file or a teardown a result of its own.
    has_tests = own is not None and any(own.tests or ())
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
