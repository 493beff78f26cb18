"""What changed between two sets of results."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import get_args

from orchestrator.model.attempt import FAILURES, Attempt, Outcome
from orchestrator.model.changes import (
    ChangeKind,
    Comparison,
    ResultChange,
    ResultKey,
    ResultRow,
    ResultSet,
    Shrinkage,
    first_line,
)
from orchestrator.model.ids import scope_of
from orchestrator.model.lock import differences
from orchestrator.model.metrics import Measurement
from orchestrator.model.release_1_messages import reason_code_in
from orchestrator.system.junit import EXCUSED_MARK, NOT_RUN_MARK, JUnitCase
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.junit_ids import CaseFinder, case_id
from orchestrator.verdicts.performance import hardware_warning
from orchestrator.verdicts.signatures import kinds_of_failure

SLOWER_FACTOR, SLOWER_SECONDS = 2, 0.5

# What JUnit has no element for, as pytest's plugins and our own files word it.
_OUTCOMES_BY_MESSAGE: list[tuple[Outcome, re.Pattern[str], Outcome]] = [
    ("failed", re.compile(r".*worker '\w+' crashed"), "crashed"),
    ("failed", re.compile("Failed: Timeout"), "timeout"),
    ("failed", re.compile(NOT_RUN_MARK), "not-run"),
    ("xfailed", re.compile(f"(known|flaky){re.escape(EXCUSED_MARK)}"), "failed"),
]
_WRAPPED = re.compile(
    rf'(?s)failed on \w+ with "(.*)"|(?:known|flaky){re.escape(EXCUSED_MARK)}.*?\): (.*)'
)


def _row_of(case: JUnitCase, classifier: Classifier) -> ResultRow:
    outcome, message = case.outcome, case.message
    for given, pattern, meant in _OUTCOMES_BY_MESSAGE if message else ():
        if case.outcome == given and pattern.match(message):
            outcome = meant
    if outcome not in FAILURES:
        return ResultRow(outcome, None, None, case.seconds, "")
    if case.did_not_load:
        message = case.details.strip().rpartition("\n")[2].removeprefix("E").strip()
    failure = Attempt("", "", outcome, message=message, details=case.details, output=case.output)
    failure.reason_code = reason_code_in(failure)  # JUnit has no place for one
    cause, signatures = classifier.of(failure), _signatures(failure, case, classifier)
    return ResultRow(outcome, None, cause, case.seconds, first_line(message), (), signatures)


def _signatures(first: Attempt, case: JUnitCase, classifier: Classifier) -> tuple[str, ...]:
    """Of each form in which a JUnit writer may have put the error that a run would report."""
    failures = []
    for failure in (first, *(first.with_failure(*texts) for texts in case.further)):
        unwrapped = _WRAPPED.fullmatch(failure.message)
        messages = [unwrapped[1] or unwrapped[2]] if unwrapped else [failure.message]
        # Our own files have one line as the message, and unittest's writers leave the type out.
        line = re.escape(first_line(messages[0] or ""))
        if line and (whole := [*re.finditer(rf"(?m)^([\w.]+: )?{line} *$", failure.details)]):
            messages.append(failure.details[whole[-1].start() :])
        failures += [replace(failure, message=message or "") for message in messages]
    kinds = (kind for each in failures for kind in kinds_of_failure(each, classifier))
    return tuple(dict.fromkeys(kind.signature for kind in kinds))


def junit_rows(
    files: Iterable[Iterable[JUnitCase]], classifier: Classifier
) -> dict[ResultKey, ResultRow]:
    """A case twice in one suite is a rerun, and the last counts. Otherwise a failure does."""
    rows: dict[ResultKey, ResultRow] = {}
    for cases in files:
        latest: dict[tuple[str, str], ResultRow] = {}
        for case in cases:
            place, row = (case.suite, case_id(case.classname, case.name)), _row_of(case, classifier)
            if (earlier := latest.get(place)) and earlier.signatures and row.signatures:
                # pytest writes a second case for a teardown that fails too.
                row = row._replace(signatures=(*earlier.signatures, *row.signatures))
            if row.was_executed or place not in latest:
                latest[place] = row
        for (_, name), row in latest.items():
            other = rows.get(("", name))
            if other is None or (row.was_executed and other.outcome not in FAILURES):
                rows["", name] = row
    return rows


def _with_ids_of(
    cases: Mapping[ResultKey, ResultRow], tests: Mapping[ResultKey, ResultRow]
) -> dict[ResultKey, ResultRow]:
    paired = CaseFinder(case for _, case in cases).pair(test_id for _, test_id in tests)
    taken = set(paired.values())
    rows = {key: cases["", paired[key[1]]] for key in tests if key[1] in paired}
    return rows | {key: row for key, row in cases.items() if key[1] not in taken}


def _cell_pairs(before: ResultSet, after: ResultSet) -> list[tuple[str, str]]:
    """By name, unless each side has one cell, or one side is JUnit and so fits any."""
    if before.is_junit or after.is_junit or len(before.cells) == len(after.cells) == 1:
        return [(old, new) for old in before.cells for new in after.cells]
    return [(name, name) for name in after.cells | before.cells]


def _kinds(old: ResultRow | None, new: ResultRow, knows_fallbacks: bool) -> Iterator[ChangeKind]:
    if new.outcome in FAILURES and not (old and old.is_broken):
        yield "newly-failing"
    if old is None:
        yield "added"
    elif old.was_executed and not new.was_executed:
        yield "no-longer-run"
    elif old.is_broken and new.outcome == "passed":
        yield "fixed"
    elif old.is_broken and new.outcome in FAILURES and old.cause != new.cause:
        yield "cause-changed"
    elif old.outcome == new.outcome == "passed" and new.duration >= max(
        old.duration * SLOWER_FACTOR, old.duration + SLOWER_SECONDS
    ):
        yield "slower"
    knows_fallbacks &= old is None or old.names_fallbacks
    if knows_fallbacks and set(new.fallback_ops).difference(old.fallback_ops if old else ()):
        yield "new-fallback"


def _shrunk(
    cell: str,
    old: Mapping[ResultKey, ResultRow],
    new: Mapping[ResultKey, ResultRow],
    by_suite: bool,
) -> Iterator[Shrinkage]:
    before, now = (
        Counter(
            suite if by_suite else ""
            for (suite, test_id), row in rows.items()
            if row.was_executed and not scope_of(test_id)
        )
        for rows in (old, new)
    )
    for suite, count in before.items():
        if now[suite] < count:
            yield Shrinkage(cell, suite, count, now[suite])


def _measurements(
    cell: str,
    old: Mapping[ResultKey, ResultRow],
    new: Mapping[ResultKey, ResultRow],
    after: ResultSet,
) -> Iterator[Measurement]:
    """Of the metrics that the later run judges. Only a run can confirm a drop."""
    for key, row in new.items() if any(after.metrics.values()) else ():
        earlier = old[key].measured if key in old else {}
        for name, metric in after.metrics.get((cell, key[0]), {}).items():
            if name in earlier and name in row.measured:
                state = metric.state_of(earlier[name], row.measured[name])
                if state == "worse" and row.cause != "performance":
                    state = "unconfirmed"
                yield Measurement(
                    cell, *key, name, metric, [row.measured[name]], earlier[name], state
                )


def compare_sides(before: ResultSet, after: ResultSet) -> Comparison:
    comparison = Comparison(before.label, after.label)
    changes = comparison.changes
    for old_cell, new_cell in _cell_pairs(before, after):
        cell = new_cell or old_cell
        old, new = before.cells.get(old_cell, {}), after.cells.get(new_cell, {})
        comparison.shrunk += _shrunk(cell, old, new, not (before.is_junit or after.is_junit))
        if before.is_junit and not after.is_junit:
            old = _with_ids_of(old, new)
        elif after.is_junit and not before.is_junit:
            new = _with_ids_of(new, old)
        for key, row in new.items():
            earlier = old.get(key)
            if row.outcome == "not-run":
                comparison.not_run += 1
                if earlier is None and "::" not in key[1]:
                    continue  # it stands for the tests of a file, which are listed as vanished
            for kind in _kinds(earlier, row, not before.is_junit):
                changes.append(ResultChange(kind, cell, *key, earlier, row))
        gone = [key for key in old if key not in new]
        changes += [ResultChange("vanished", cell, *key, old[key], None) for key in gone]
        comparison.common += len(old) - len(gone)
        measured = list(_measurements(cell, old, new, after))
        comparison.measurements += measured
        if old_cell in before.facts and new_cell in after.facts:
            if measured and (
                warning := hardware_warning(before.facts[old_cell], after.facts[new_cell])
            ):
                comparison.warnings.append(f"{cell}: {warning}")
            comparison.pins[cell] = differences(before.facts[old_cell], after.facts[new_cell])
    rank = {kind: position for position, kind in enumerate(get_args(ChangeKind))}
    changes.sort(key=lambda change: (rank[change.kind], -_lost_seconds(change)))
    return comparison


def _lost_seconds(change: ResultChange) -> float:
    old, new = change.before, change.after
    return new.duration - old.duration if old and new and change.kind == "slower" else 0
