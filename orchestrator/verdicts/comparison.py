"""What changed between two sets of results."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from orchestrator.model.attempt import FAILURES, Attempt, Outcome
from orchestrator.model.changes import Change, ChangeKind, Comparison, Key, Row, Side
from orchestrator.model.lock import differences
from orchestrator.system.junit import Case
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.junit_ids import CaseFinder, case_id

SLOWER_FACTOR, SLOWER_SECONDS = 2, 0.5

# What JUnit has no element for, as pytest's plugins and our own files word it.
_WORDED: list[tuple[Outcome, re.Pattern[str], Outcome]] = [
    ("failed", re.compile(r".*worker '\w+' crashed"), "crashed"),
    ("failed", re.compile("Failed: Timeout"), "timeout"),
    ("failed", re.compile("not run: "), "not-run"),
    ("xfailed", re.compile(r"(known|flaky) failure \("), "failed"),
]
_NO_CALL = "collection failure"


def junit_rows(cases: Iterable[Case], classifier: Classifier) -> dict[Key, Row]:
    """Of a case that is listed twice, as after a rerun, the last that ran counts."""
    rows: dict[Key, Row] = {}
    for case in cases:
        outcome, cause = case.outcome, None
        for given, pattern, meant in _WORDED if case.message else ():
            if case.outcome == given and pattern.match(case.message):
                outcome = meant
        message = case.message
        if message == _NO_CALL:
            message = case.details.strip().rpartition("\n")[2].removeprefix("E").strip()
        if outcome in FAILURES:
            cause = classifier.of(
                Attempt("", "", outcome, message=message, details=case.details, output=case.output)
            )
        message = message.strip().partition("\n")[0][:300] if cause else ""
        key, row = (
            ("", case_id(case.classname, case.name)),
            Row(outcome, None, cause, case.seconds, message),
        )
        if row.was_executed or key not in rows:
            rows[key] = row
    return rows


def _with_ids_of(cases: Mapping[Key, Row], tests: Mapping[Key, Row]) -> dict[Key, Row]:
    paired = CaseFinder(case for _, case in cases).pair(test_id for _, test_id in tests)
    taken = set(paired.values())
    rows = {key: cases["", paired[key[1]]] for key in tests if key[1] in paired}
    return rows | {key: row for key, row in cases.items() if key[1] not in taken}


def _cell_pairs(before: Side, after: Side) -> list[tuple[str, str]]:
    """By name, unless each side has one cell, or one side is JUnit and so fits any."""
    if before.is_junit or after.is_junit or len(before.cells) == len(after.cells) == 1:
        return [(old, new) for old in before.cells for new in after.cells]
    return [(name, name) for name in after.cells | before.cells]


def _kinds(old: Row | None, new: Row, knows_fallbacks: bool) -> Iterator[ChangeKind]:
    had_failed = old is not None and old.outcome in FAILURES
    if new.outcome in FAILURES and not had_failed:
        yield "newly-failing"
    if old is None:
        yield "added"
    elif old.was_executed and not new.was_executed:
        yield "no-longer-run"
    elif had_failed and new.outcome == "passed":
        yield "fixed"
    elif had_failed and new.outcome in FAILURES and old.cause != new.cause:
        yield "cause-changed"
    elif old.outcome == new.outcome == "passed" and new.duration >= max(
        old.duration * SLOWER_FACTOR, old.duration + SLOWER_SECONDS
    ):
        yield "slower"
    if knows_fallbacks and set(new.fallback_ops).difference(old.fallback_ops if old else ()):
        yield "new-fallback"


def compare_sides(before: Side, after: Side) -> Comparison:
    comparison = Comparison(before.label, after.label)
    changes = comparison.changes
    for old_cell, new_cell in _cell_pairs(before, after):
        cell = new_cell or old_cell
        old, new = before.cells.get(old_cell, {}), after.cells.get(new_cell, {})
        if before.is_junit and not after.is_junit:
            old = _with_ids_of(old, new)
        elif after.is_junit and not before.is_junit:
            new = _with_ids_of(new, old)
        for key, row in new.items():
            earlier = old.get(key)
            for kind in _kinds(earlier, row, not before.is_junit):
                changes.append(Change(kind, cell, *key, earlier, row))
        gone = [key for key in old if key not in new]
        changes += [Change("vanished", cell, *key, old[key], None) for key in gone]
        comparison.common += len(old) - len(gone)
        if old_cell in before.facts and new_cell in after.facts:
            comparison.pins[cell] = differences(before.facts[old_cell], after.facts[new_cell])
    rank = {kind: position for position, kind in enumerate(get_args(ChangeKind))}
    changes.sort(key=lambda change: (rank[change.kind], -_lost_seconds(change)))
    return comparison


def _lost_seconds(change: Change) -> float:
    old, new = change.before, change.after
    return new.duration - old.duration if old and new and change.kind == "slower" else 0
