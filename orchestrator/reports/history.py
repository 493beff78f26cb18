"""A history as text."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from orchestrator.model.changes import HistoryPoint, RankedTest
from orchestrator.reports.tables import plain_table
from orchestrator.system.text import duration, for_log, one_line


def _when(night: HistoryPoint) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(night.started))


def _onset(night: HistoryPoint) -> Iterator[str]:
    began = f"It began to fail in {night.run} ({_when(night)})"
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
