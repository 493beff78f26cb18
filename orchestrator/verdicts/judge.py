"""Verdicts: a pure function of attempts and expectations."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import MISSING, fields
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.model.attempt import Attempt, Cause, Result, Verdict
from orchestrator.model.backend import Backend
from orchestrator.model.cell import WORKSPACE, Cell
from orchestrator.model.job import FileRecord
from orchestrator.model.ports import SkipDecision
from orchestrator.system.files import write_text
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
    ) -> None:
        self._cell, self._suite = cell.name, suite
        self.classifier = Classifier(backends, listing.causes)
        entries = listing.entries
        before = [each for each in entries if each.tolerance or each.expect == "skip"]
        self._run_skipped = run_skipped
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
        if self._run_skipped:
            return False
        entries = self._after.matches(failure.file, path, [failure.name]).get(failure.name)
        return not entries or _excuse(entries, failure, self.classifier.of(failure)) is None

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
            if len(attempts) > 1 or attempts[0].outcome != "passed" or name in matches:
                self._decide(result, matches.get(name, []))
            results.append(result)
        return results

    def _decide(self, result: Result, entries: list[Expectation]) -> None:
        telling, rule = result.telling, None
        verdict: Verdict = "missing" if telling.outcome == "not-run" else "ok"
        if telling.has_failed:
            result.cause = cause = self.classifier.of(telling)
            result.signature = normalised(headline(telling, cause, self.classifier), cause)
            if cause == "accuracy":
                result.mismatch = mismatch_in(telling.message) or mismatch_in(
                    telling.details + telling.output
                )
                result.passing_tolerance = passing_tolerance(result.mismatch)
            rule = _excuse(entries, telling, cause)
            is_flaky = result.last.outcome in ("passed", "xfailed") or (
                rule and rule.expect == "flaky"
            )
            verdict = "flaky" if is_flaky else "known" if rule else "new"
            rule = rule or next(iter(entries), None)  # the rule that it has outgrown
        elif telling.outcome == "passed" and entries:
            rule = min(entries, key=lambda entry: entry.expect != "flaky")
            verdict = "fixed" if rule.expect == "fail" else "ok"
        result.verdict, result.rule = verdict, rule.place if rule else result.rule


def _excuse(entries: list[Expectation], failure: Attempt, cause: Cause) -> Expectation | None:
    fitting = [
        entry
        for entry in entries
        if entry.cause in (None, cause)
        and (not entry.message or re.search(entry.message, failure.message))
    ]
    return min(fitting, key=lambda entry: entry.expect != "flaky", default=None)


def save_snapshot(path: Path, listing: ExpectationList) -> None:
    """So that a run is judged the same later, and elsewhere."""
    kept = [field for field in fields(Expectation) if field.name not in ("when", "platforms")]
    entries = [
        {
            field.name: value
            for field in kept
            if (value := getattr(entry, field.name)) or field.default is MISSING
        }
        for entry in listing.entries
    ]
    write_text(path, json.dumps({"entries": entries, "causes": listing.causes}))


def load_snapshot(path: Path) -> ExpectationList:
    if not path.exists():
        return ExpectationList()
    try:
        stored = json.loads(path.read_bytes())
        return ExpectationList(
            [Expectation(**entry) for entry in stored["entries"]], causes=stored["causes"]
        )
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: is damaged", "Remove it to judge without expectations."
        ) from None
