"""A history as text."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from orchestrator.model.changes import HistoryPoint, MetricPoint, RankedTest
from orchestrator.model.metrics import change_text, number_text
from orchestrator.reports.tables import plain_table
from orchestrator.system.text import and_more, counted, duration, for_log, one_line

_STEPS = 20


def _when(night: HistoryPoint | MetricPoint) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(night.started))


def _onset(night: HistoryPoint) -> Iterator[str]:
    began = f"The test began to fail in {night.run} ({_when(night)})"
    if night.last_passed is None:
        yield f"{began}, and had not passed before."
    elif night.changed:
        yield f"{began}. Changed since it passed in {night.last_passed}:"
        yield from (f"  - {one_line(change)}" for change in night.changed)
    else:
        yield f"{began}. No pin changed since it passed in {night.last_passed}."


def nights_text(nights: Sequence[HistoryPoint]) -> str:
    blocks = []
    for (cell, suite), group in groupby(nights, key=lambda night: (night.cell, night.suite)):
        own = list(group)
        rows = [
            [
                _when(night),
                Path(night.run).name,
                night.outcome,
                night.verdict,
                duration(night.duration),
                one_line(f"{night.cause}: {night.message}", 100) if night.cause else "",
            ]
            for night in own
        ]
        blocks.append(one_line(f"{own[0].id} ({cell} {suite})", 1000))
        blocks.append(plain_table(["started", "run", "outcome", "verdict", "time", "cause"], rows))
        onsets = [night for night in own if night.began_failing]
        # The first and the latest: a flaky test has many.
        blocks += ["\n".join(_onset(night)) for night in (*onsets[:1], *onsets[1:][-1:])]
    return for_log("\n\n".join(blocks))


def _step_lines(points: Sequence[MetricPoint]) -> Iterator[str]:
    """Of the tests that stepped between the same two runs."""
    first = points[0]
    yield f"{first.metric} moved to a new level in {first.run} ({_when(first)}), in {first.cell}:"
    for each in points[:_STEPS]:
        yield f"  - {one_line(each.id, 1000)} ({each.suite}): {change_text(each.before, each.after or 0)}"
    if more := and_more(len(points), _STEPS):
        yield f"  - {more}; --json lists all"
    if first.changed:
        yield f"Changed since {first.last_run}:"
        yield from (f"  - {one_line(change)}" for change in first.changed)
    else:
        yield f"No pin changed since {first.last_run}."


def numbers_text(points: Sequence[MetricPoint], has_every_night: bool) -> str:
    def test_of(point: MetricPoint) -> str:
        return one_line(f"{point.id} ({point.cell} {point.suite})", 1000)

    def night_of(point: MetricPoint) -> tuple[float, str, str, str]:
        return point.started, point.run, point.cell, point.last_run or ""

    blocks = []
    for test, own in groupby(points if has_every_night else (), key=test_of):
        rows = [
            [_when(each), Path(each.run).name, number_text(each.value), "step" * each.stepped]
            for each in own
        ]
        blocks += [test, plain_table(["started", "run", points[0].metric, ""], rows)]
    steps = sorted((each for each in points if each.stepped), key=night_of)
    blocks += ["\n".join(_step_lines(list(own))) for _, own in groupby(steps, key=night_of)]
    if not steps:
        tests, runs = len(set(map(test_of, points))), len({each.run for each in points})
        blocks.append(
            f"No step (a move to a new level) was found in {counted(tests, 'test')} over {counted(runs, 'run')}."
            " A step needs at least two runs at each level."
        )
    return for_log("\n\n".join(blocks))


def rankings_text(ranked: Sequence[RankedTest]) -> str:
    flakiest = [
        [
            *map(str, (each.flips, each.retried, each.failures, each.runs)),
            each.cell,
            each.suite,
            each.id,
        ]
        for each in ranked
        if each.ranking == "flakiest"
    ]
    slowest = [
        [duration(each.duration), each.cell, each.suite, each.id]
        for each in ranked
        if each.ranking == "slowest"
    ]
    counts = ["flips", "retried", "failed", "runs"]
    blocks = (
        f"{title}:\n{plain_table([*header, 'cell', 'suite', 'test'], rows)}"
        if rows
        else f"{title}: none."
        for title, header, rows in (("Flakiest", counts, flakiest), ("Slowest", ["time"], slowest))
    )
    return for_log("\n\n".join(blocks))
