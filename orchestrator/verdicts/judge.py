"""Decides each verdict, as a pure function of attempts, expectations and the baseline."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Attempt, FailureKind, Result
from orchestrator.model.backend import Backend
from orchestrator.model.cell import WORKSPACE, Cell
from orchestrator.model.ids import SETUP_SCOPE, SUITE_SCOPE, scope_of
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.metrics import Numbers, Remeasured, medians
from orchestrator.model.ports import SkipDecision
from orchestrator.model.summary import JobSummary
from orchestrator.verdicts.base_results import BASE_RULE, BaseResult
from orchestrator.verdicts.baseline import BASELINE_RULE, Baseline, EarlierFailures
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.entries import Expectation, ExpectationList
from orchestrator.verdicts.expected_csv import expected_models, lost_models
from orchestrator.verdicts.matcher import Matcher
from orchestrator.verdicts.mismatch import excess_in, mismatch_in, passing_tolerance
from orchestrator.verdicts.performance import drop_message, measurements
from orchestrator.verdicts.signatures import is_same, kinds_of_failure

_Value = TypeVar("_Value", bound=Hashable)


@lru_cache(maxsize=10_000, typed=True)
def _shared(value: _Value) -> _Value:
    """An earlier copy of it. Thousands of failures have the same few, and all stay in memory."""
    return value


def matcher_for(entries: Sequence[Expectation], cell: Cell, suite: str) -> Matcher:
    folder = cell.suites[suite].dir.replace("\\", "/")
    points = cell.suites[suite].points
    if not folder.startswith(f"{WORKSPACE}/"):
        return Matcher(entries, folder, suffixes=points)
    source = cell.suites[suite].source or cell.source_holding(folder)[0]
    return Matcher(entries, folder.removeprefix(f"{WORKSPACE}/"), cell.source_path(source), points)


class _Failure(NamedTuple):
    attempt: Attempt
    part: Attempt
    """The attempt itself, or one of its further failures."""
    kind: FailureKind


class _Excuse(NamedTuple):
    place: str
    is_flaky: bool = False
    reason: str = ""


class Judge:
    """One job's expectations. `listing` holds only those that apply to it.

    `run_skipped` turns the skips round, for an audit: only the tests that they name are run.
    """

    def __init__(
        self,
        cell: Cell,
        suite: str,
        listing: ExpectationList,
        backends: Iterable[Backend],
        run_skipped: bool = False,
        baseline: Baseline | None = None,
        base: Mapping[str, BaseResult] | None = None,
        is_repeated: bool = False,
        references: Mapping[str, Numbers] | None = None,
    ) -> None:
        self._cell, self._suite, self._settings = cell.name, suite, cell.suites[suite]
        self._references = dict(baseline.numbers.get(suite, {}) if baseline else {})
        self._references.update(references or {})
        self._models = expected_models(listing.entries)
        self._base, self._is_repeated = base or {}, is_repeated
        self._lists_tests = runner_of(cell.suites[suite]).lists_tests
        self.classifier = Classifier(backends, listing.causes)
        entries = listing.entries
        before = [each for each in entries if each.tolerance or each.expect == "skip"]
        self._run_skipped = run_skipped
        self._earlier = EarlierFailures(baseline, suite) if baseline else None
        self._before = matcher_for(before, cell, suite)
        self._after = matcher_for(
            [each for each in entries if each.expect in ("fail", "flaky")], cell, suite
        )

    @property
    def fallback_messages(self) -> list[str]:
        return self.classifier.fallback_messages

    def is_model(self, file: str) -> bool:
        return file in self._models

    def is_sticky(self, attempt: Attempt) -> bool:
        return self.classifier.is_sticky(attempt)

    def decisions(self, file: str, path: str, names: Sequence[str]) -> dict[str, SkipDecision]:
        # A command must run to show its tests, unless it is known to be one model.
        others = (
            (name for name in names if name or self.is_model(file)) if self._run_skipped else ()
        )
        decisions = dict.fromkeys(others, SkipDecision("", "no list skips it"))
        for name, entries in self._before.matches(file, path, names).items():
            skip = next((each for each in entries if each.expect == "skip"), None)
            if skip and not self._run_skipped:
                decisions[name] = SkipDecision(
                    skip.place, skip.reason or f"skipped by '{skip.text}'"
                )
            elif skip or not self._run_skipped:
                pairs = [pair for each in entries for pair in (each.tolerance or {}).items()]
                decisions[name] = SkipDecision(entries[0].place, tolerance=dict(sorted(pairs)))
        return decisions

    def is_new(self, failure: Attempt, path: str) -> bool:
        """Whether the test would be new, if this attempt were its only one."""
        if self._run_skipped:
            return False
        entries = self._after.matches(failure.file, path, [failure.name]).get(failure.name, [])
        if not entries and not (self._earlier and self._earlier.has(failure.id)):
            return True  # without its cause, which takes long to find
        return not all(self._excuse(each, entries) for each in self._failures([failure]))

    def did_not_load(self, attempt: Attempt) -> bool:
        """It stands for tests that nobody could even list."""
        is_file = self._lists_tests and not attempt.name
        return attempt.has_failed and (
            is_file or attempt.reason_code in ("not-loaded", "no-report")
        )

    def results(self, file: str, record: FileRecord, stop_reason: str) -> list[Result]:
        names = [*([""] if record.tests is None else record.tests), *record.scopes]
        path = file if record.tests is None else record.path
        matches = self._after.matches(file, path, names)
        results, settings = [], self._settings
        for name in names:
            attempts = record.attempts.get(name) or [
                Attempt(file, name, "not-run", message=stop_reason)
            ]
            result = Result(self._cell, self._suite, path, attempts, "ok", rule=attempts[-1].rule)
            if name and (settings.csv or settings.params):
                for each in attempts:
                    each.id_suffix = settings.id_suffix(file, name)
                if settings.csv:  # rows of two entries can have the same name
                    result.path = settings.entry_of(file)
            if self._is_repeated:  # the last attempt decides, and any failure counts
                result.attempts = sorted(attempts, key=lambda each: each.has_failed)
                result.failures = sum(each.has_failed for each in attempts)
            if name in record.polluters:
                result.polluted_by = record.polluters[name]
            if result.attempts[-1].metrics or (self._references and settings.metrics):
                self._measure(result, record.remeasured.get(name) or Remeasured())
            is_plain = len(attempts) == 1 and result.attempts[0].outcome == "passed"
            if not is_plain or name in matches or self._earlier:
                self._decide(result, matches.get(name, []))
            results.append(result)
        return results

    def lost(self, record: JobRecord, is_whole: bool) -> list[Result]:
        """The models that an expected CSV lists, and that a command left out."""
        attempts = lost_models(self._models, self._settings, record, is_whole)
        return [Result(self._cell, self._suite, "", [each], "missing") for each in attempts]

    def _measure(self, result: Result, again: Remeasured) -> None:
        """A drop that is confirmed turns the last attempt into a failure."""
        last, metrics = result.last, self._settings.metrics
        if last.outcome != "passed":
            result.metrics = last.metrics
            return
        samples = [each.metrics or {} for each in result.attempts if each.outcome == "passed"]
        result.metrics = medians(samples) | medians(again.own)
        earlier, place = self._references.get(last.id, {}), (self._cell, self._suite, last.id)
        result.measurements = list(measurements(place, metrics, samples, again, earlier))
        result.lost_metrics = {
            each: earlier[each]
            for each in metrics
            if each in earlier and each not in result.metrics
        }
        if drops := [each for each in result.measurements if each.state == "worse"]:
            message = "\n".join(map(drop_message, drops))
            failure = replace(last, outcome="failed", message=message, reason_code="performance")
            result.attempts = [*result.attempts[:-1], failure]
            result.on_base = "passed" if any(again.base) else None

    def _failures(self, attempts: Sequence[Attempt]) -> list[_Failure]:
        """The one that a report shows comes first: the first failure of the last try."""
        return [
            _Failure(attempt, each, kind)
            for attempt in reversed(attempts)
            if attempt.has_failed
            for each in (attempt, *attempt.further)
            for kind in kinds_of_failure(each, self.classifier)
        ]

    def _decide(self, result: Result, entries: list[Expectation]) -> None:
        if failures := self._failures(result.attempts):
            self._decide_failed(result, failures, entries)
        elif result.last.outcome == "not-run":
            result.verdict = "missing"
        elif result.last.outcome == "passed":
            if all(each.before is None for each in result.measurements):  # so nothing shows a fix
                entries = [each for each in entries if each.cause != "performance"]
            rule = min(entries, key=_flaky_first, default=None)
            if rule and rule.expect == "fail":
                result.verdict = "fixed"
            elif self._earlier and self._earlier.has(result.last.id):
                result.verdict, result.rule, rule = "fixed", BASELINE_RULE, None
            if rule:
                result.rule, result.rule_reason = rule.place, rule.reason

    def _decide_failed(
        self, result: Result, failures: list[_Failure], entries: list[Expectation]
    ) -> None:
        """Every failure of every try needs an excuse of its own, unless the last try went well."""
        excuses = [self._excuse(each, entries, result) for each in failures]
        has_recovered = result.last.outcome in ("passed", "xfailed")
        at = excuses.index(None) if None in excuses and not has_recovered else 0
        (attempt, shown, kind), excuse = failures[at], excuses[at]
        if at:
            result.unexcused = replace(
                attempt, message=shown.message, details=attempt.details or shown.details
            )
        result.cause, result.signature = _shared(kind)
        result.kinds = _shared(tuple(dict.fromkeys(each.kind for each in failures)))
        if on_base := self._base.get(result.last.id):
            result.on_base = on_base.compared_with(result)
        result.did_not_load = self.did_not_load(result.last)
        if kind.cause == "accuracy":
            _measure_mismatch(result, shown)
        if has_recovered or (excuse and excuse.is_flaky):
            result.verdict = "flaky"
        else:
            result.verdict = "known" if excuse else "new"
        if excuse and not (has_recovered and excuse.place == BASELINE_RULE):
            result.rule, result.rule_reason = excuse.place, excuse.reason
        elif entries:  # the rule that it has outgrown
            result.rule, result.rule_reason = entries[0].place, entries[0].reason

    def _excuse(
        self, failure: _Failure, entries: list[Expectation], result: Result | None = None
    ) -> _Excuse | None:
        """The suite's own expectations come before the baseline and the base."""
        fitting = [entry for entry in entries if _fits(entry, failure)]
        if entry := min(fitting, key=_flaky_first, default=None):
            return _Excuse(entry.place, entry.expect == "flaky", entry.reason)
        attempt = failure.attempt
        is_setup = scope_of(attempt.name) in (SETUP_SCOPE, SUITE_SCOPE)
        is_setup |= attempt.reason_code in ("shared-setup", "some-setup")
        # From the second night on, a baseline would hide that the tests behind it never run.
        if is_setup or self.did_not_load(attempt):
            return None
        if self._earlier and self._earlier.has_same(attempt.id, failure.kind):
            return _Excuse(BASELINE_RULE)
        on_base = self._base.get(attempt.id)
        if result and on_base and on_base.excuses(failure.kind, result):
            return _Excuse(BASE_RULE)
        return None


def note_bare_rules(job: JobSummary) -> None:
    """Says why a test is new although an entry names it."""
    job.notes += dict.fromkeys(
        f"{result.rule} does not excuse tests whose class, module or session cannot be set up;"
        " for that, a rule needs a `message` or a `signature` that fits the error"
        for result in job.notable
        if result.verdict == "new" and result.rule and result.deciding.reason_code == "shared-setup"
    )


def _measure_mismatch(result: Result, failure: Attempt) -> None:
    text = failure.message
    if not (mismatch := mismatch_in(text)):
        text = f"{failure.details}\n{failure.output}"
        mismatch = mismatch_in(text)
    result.mismatch, result.excess = mismatch, _shared(excess_in(text, mismatch))
    result.passing_tolerance = passing_tolerance(text, mismatch)


def _flaky_first(entry: Expectation) -> bool:
    return entry.expect != "flaky"


def _fits(entry: Expectation, failure: _Failure) -> bool:
    attempt, kind = failure.attempt, failure.kind
    if entry.kind == "csv" and (attempt.outcome, attempt.reason_code) != ("failed", "csv-status"):
        return False  # a model that crashes, hangs or writes no row is never expected to
    if not (entry.message or entry.signature):
        # Such an entry speaks of tests, and so not of what goes wrong around them.
        scope = scope_of(attempt.name)
        if attempt.reason_code == "shared-setup" or (scope and not entry.text.endswith(scope)):
            return False
    return (
        (not entry.signature or is_same(kind, entry.signature))
        and entry.cause in (None, kind.cause)
        and (not entry.message or bool(re.search(entry.message, failure.part.message)))
    )
