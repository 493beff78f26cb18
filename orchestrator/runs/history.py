"""What the index says of one test, and which tests stand out."""

import heapq
from array import array
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median
from typing import Literal

from orchestrator.model.attempt import FAILURES
from orchestrator.model.changes import HistoryPoint, MetricPoint, RankedTest
from orchestrator.model.lock import differences
from orchestrator.model.summary import ABSENT, STATES
from orchestrator.runs.change_points import change_points
from orchestrator.runs.index import BLOCK, Index, IndexedRun, IndexedTest

_RECENT = 7
# Passed, passed when retried, failed, or none of them.
_LETTERS = bytes(
    ord("F" if outcome in FAILURES else "-" if outcome != "passed" else "PR"[verdict == "flaky"])
    for outcome, verdict in STATES
).ljust(256, b"-")


def counted_runs(index: Index) -> list[IndexedRun]:
    """Each night once: without its shards, its copies, and merges that were made again."""
    runs = index.runs()
    shards = {id for run in runs for id in run.merged_from}
    nights = {(run.started, frozenset(run.merged_from or [run.id])): run for run in runs}
    return [
        run
        for (_, parts), run in nights.items()
        if run.id not in shards and not any(parts < others for _, others in nights)
    ]


def nights_of(index: Index, runs: Sequence[IndexedRun], test: IndexedTest) -> list[HistoryPoint]:
    block, at = divmod(test.number, BLOCK)
    stored = {
        run: (states[at], array("f", seconds)[at]) for run, states, seconds in index.block(block)
    }
    nights, passed, is_failing = [], None, False
    for run in runs:
        code, seconds = stored.get(run.number, (ABSENT, 0))
        if code == ABSENT:
            continue
        outcome, verdict = STATES[code]
        night = HistoryPoint(
            run.path,
            run.started,
            test.cell,
            test.suite,
            test.id,
            outcome,
            verdict,
            round(seconds, 3),
        )
        night.cause, night.message = index.failure(run, test)
        if outcome == "passed":
            passed, is_failing = run, False
        elif outcome in FAILURES and not is_failing:
            night.began_failing = is_failing = True
            if passed:
                night.last_passed = passed.path
                night.changed = differences(
                    *(index.facts(each, test.cell) for each in (passed, run))
                )
        nights.append(night)
    return nights


def numbers_of(
    index: Index, runs: Sequence[IndexedRun], test: IndexedTest, name: str
) -> list[MetricPoint]:
    by_run = index.values(name, test)
    runs = [run for run in runs if run.number in by_run]
    values = [by_run[run.number] for run in runs]
    points = [
        MetricPoint(run.path, run.started, test.cell, test.suite, test.id, name, by_run[run.number])
        for run in runs
    ]
    # The last night has none after it, but a drop that was measured again is no outlier.
    is_confirmed = bool(runs) and index.failure(runs[-1], test)[0] == "performance"
    starts = [at for at in change_points(values + values[-1:] * is_confirmed) if at < len(values)]
    edges = [0, *starts, len(values)]
    for first, at, end in zip(edges, starts, edges[2:], strict=False):
        point = points[at]
        point.stepped, point.last_run = True, runs[at - 1].path
        point.before, point.after = median(values[first:at]), median(values[at:end])
        point.changed = differences(
            *(index.facts(each, test.cell) for each in runs[at - 1 : at + 1])
        )
    return points


def _columns(
    index: Index, runs: Sequence[IndexedRun], tests: Sequence[IndexedTest]
) -> Iterator[tuple[IndexedTest, bytes, float]]:
    """Each test with a letter for each run in which it passed or failed, and its usual duration."""
    for block, members in groupby(tests, key=lambda test: test.number // BLOCK):
        stored = {run: rest for run, *rest in index.block(block)}
        rows = [stored[run.number] for run in runs if run.number in stored]
        letters = b"".join(states for states, _ in rows).translate(_LETTERS)
        seconds = array("f", b"".join(each for _, each in rows))
        for test in members:
            column = letters[test.number % BLOCK :: BLOCK].rstrip(b"-")
            if not column:
                continue
            times = seconds[test.number % BLOCK :: BLOCK][: len(column)]
            recent = zip(times[-_RECENT:], column[-_RECENT:], strict=True)
            usual = median([time for time, letter in recent if letter != ord("-")])
            yield test, column.replace(b"-", b""), usual


def _flips(letters: bytes) -> int:
    letters = letters.replace(b"R", b"P")
    return letters.count(b"PF") + letters.count(b"FP")


def _unsteadiness(letters: bytes) -> float:
    """One flip is a regression or a fix, and so is not counted."""
    return (max(_flips(letters) - 1, 0) + letters.count(b"R")) / len(letters)


def standing_out(
    index: Index, runs: Sequence[IndexedRun], tests: Sequence[IndexedTest], most: int
) -> list[RankedTest]:
    columns = list(_columns(index, runs, tests))
    unsteady = [each for each in columns if each[1].strip(b"P") and _unsteadiness(each[1])]
    rankings: dict[Literal["flakiest", "slowest"], list[tuple[IndexedTest, bytes, float]]] = {
        "flakiest": heapq.nlargest(most, unsteady, key=lambda each: _unsteadiness(each[1])),
        "slowest": heapq.nlargest(most, columns, key=lambda each: each[2]),
    }
    return [
        RankedTest(
            ranking,
            test.cell,
            test.suite,
            test.id,
            len(letters),
            letters.count(b"F"),
            _flips(letters),
            letters.count(b"R"),
            round(seconds, 3),
        )
        for ranking, chosen in rankings.items()
        for test, letters, seconds in chosen
    ]
