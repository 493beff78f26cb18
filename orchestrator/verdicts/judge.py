"""Decides each verdict, as a pure function of attempts, expectations and the baseline."""

import re
from collections.abc import Iterable, Sequence

from orchestrator.model.attempt import Attempt, Cause, Result, Verdict
from orchestrator.model.backend import Backend
from orchestrator.model.cell import WORKSPACE, Cell
from orchestrator.model.job import FileRecord
from orchestrator.model.ports import SkipDecision
from orchestrator.verdicts.baseline import BASELINE_RULE, Baseline, EarlierFailures
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.entries import Expectation, ExpectationList
from orchestrator.verdicts.matcher import Matcher
from orchestrator.verdicts.mismatch import mismatch_in, passing_tolerance
from orchestrator.verdicts.signatures import headline, normalised


def matcher_for(entries: Sequence[Expectation], cell: Cell, suite: str) -> Matcher:
    folder = cell.suites[suite].dir.replace("\\", "/")
    if not folder.startswith(f"{WORKSPACE}/"):
        return Matcher(entries, folder)
    source = cell.suites[suite].source or cell.source_holding(folder)[0]
    return Matcher(entries, folder.removeprefix(f"{WORKSPACE}/"), cell.source_path(source))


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
    ) -> None:
        self._cell, self._suite = cell.name, suite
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

    def is_sticky(self, attempt: Attempt) -> bool:
        return self.classifier.is_sticky(attempt)

    def decisions(self, file: str, path: str, names: Sequence[str]) -> dict[str, SkipDecision]:
        others = filter(None, names) if self._run_skipped else ()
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
        """Whether the test would be new, if this attempt were its last."""
        if self._run_skipped:
            return False
        entries = self._after.matches(failure.file, path, [failure.name]).get(failure.name, [])
        return self._verdict(failure, failure, entries)[0] == "new"

    def results(self, file: str, record: FileRecord, stop_reason: str) -> list[Result]:
        names = [""] if record.tests is None else record.tests
        path = file if record.tests is None else record.path
        matches = self._after.matches(file, path, names)
        results = []
        for name in names:
            attempts = record.attempts.get(name) or [
                Attempt(file, name, "not-run", message=stop_reason)
            ]
            result = Result(self._cell, self._suite, path, attempts, "ok", rule=attempts[-1].rule)
            is_plain = len(attempts) == 1 and attempts[0].outcome == "passed"
            if not is_plain or name in matches or self._earlier:
                self._decide(result, matches.get(name, []))
            results.append(result)
        return results

    def _decide(self, result: Result, entries: list[Expectation]) -> None:
        deciding = result.deciding
        if deciding.has_failed:
            result.cause = cause = self.classifier.of(deciding)
            result.signature = normalised(headline(deciding, cause, self.classifier), cause)
            if cause == "accuracy":
                result.mismatch = mismatch_in(deciding.message) or mismatch_in(
                    deciding.details + deciding.output
                )
                result.passing_tolerance = passing_tolerance(result.mismatch)
        result.verdict, rule = self._verdict(deciding, result.last, entries, result.cause)
        result.rule = rule or result.rule

    def _verdict(
        self,
        deciding: Attempt,
        last: Attempt,
        entries: list[Expectation],
        cause: Cause | None = None,
    ) -> tuple[Verdict, str | None]:
        """With the rule behind it. The suite's own expectations come before the baseline."""
        earlier_cause = self._earlier.cause_of(last.id) if self._earlier else None
        if deciding.outcome == "passed":
            rule = min(entries, key=_flaky_first, default=None)
            if rule and rule.expect == "fail":
                return "fixed", rule.place
            return (
                ("fixed", BASELINE_RULE) if earlier_cause else ("ok", rule.place if rule else None)
            )
        if not deciding.has_failed:
            return "missing" if deciding.outcome == "not-run" else "ok", None
        if entries or earlier_cause:  # a cause takes long to find, and only these ask for it
            cause = cause or self.classifier.of(deciding)
        excuse = _excuse(entries, deciding, cause)
        rule = excuse or next(iter(entries), None)  # or else the rule that it has outgrown
        place = rule.place if rule else None
        if last.outcome in ("passed", "xfailed") or (excuse and excuse.expect == "flaky"):
            return "flaky", place
        if excuse:
            return "known", place
        return (
            ("known", BASELINE_RULE) if earlier_cause and earlier_cause == cause else ("new", place)
        )


def _flaky_first(entry: Expectation) -> bool:
    return entry.expect != "flaky"


def _excuse(
    entries: list[Expectation], failure: Attempt, cause: Cause | None
) -> Expectation | None:
    fitting = [
        entry
        for entry in entries
        if entry.cause in (None, cause)
        and (not entry.message or re.search(entry.message, failure.message))
    ]
    return min(fitting, key=_flaky_first, default=None)
