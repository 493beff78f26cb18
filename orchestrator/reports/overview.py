"""The figures and lists that the page's overview shows."""

import heapq
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from orchestrator.model.attempt import Result
from orchestrator.model.summary import STATUSES, BaseComparison, RunSummary
from orchestrator.reports.metrics import RatioPlot
from orchestrator.reports.phrases import (
    is_blamed,
    job_state,
    not_run,
    tested_pins,
    verdict_sentence,
)
from orchestrator.reports.pins import cells_by_change
from orchestrator.reports.timeline import timeline_of


class _ListedTest(NamedTuple):
    cell: str
    suite: str | None
    """None if this run has no result to link to."""
    id: str
    remark: str = ""


def _base_lists(summary: RunSummary, base: BaseComparison) -> dict[str, list[_ListedTest]]:
    def listed(results: Iterable[Result]) -> list[_ListedTest]:
        return [_ListedTest(each.cell, each.suite, each.last.id) for each in results]

    new = summary.failures
    return {
        "Broken by this change": listed(filter(is_blamed, new)),
        "Broken already, so known": listed(summary.inherited),
        "Errors that hide other tests": listed(e for e in new if e.on_base == "same-failure"),
        "Failures that were not compared": listed(e for e in new if e.on_base in (None, "unknown")),
        "Added tests": [
            _ListedTest(each.cell, each.suite, each.id, f"{each.outcome.replace('-', ' ')} in")
            for each in base.added
        ],
        "Added files that no suite runs": [_ListedTest(c, None, f) for c, f in base.unselected],
        "Removed tests": [_ListedTest(cell, None, test) for cell, test in base.removed],
    }


def _slowest(summary: RunSummary, count: int) -> list[tuple[float, str, str, str]]:
    tests = (
        (seconds, job.cell, job.suite, test_id)
        for job in summary.jobs
        for seconds, test_id in heapq.nlargest(count, zip(job.seconds, job.rows, strict=False))
    )
    return [test for test in heapq.nlargest(count, tests) if test[0] >= 0.05]


def _main_facts(summary: RunSummary) -> dict[str, list[str]]:
    """The values that the cells have of the few facts which everyone asks for."""
    values: dict[str, list[str]] = {}
    for cell, facts in summary.facts.items():
        usual = {
            name: facts[name] for name in ("python", "device", "driver", "cpu") if name in facts
        }
        for name, value in (tested_pins(summary.run, cell) | usual).items():
            values.setdefault(name.removeprefix("source "), []).append(value)
    return {name: list(dict.fromkeys(each)) for name, each in values.items()}


def overview_of(summary: RunSummary) -> dict[str, Any]:
    """The variables of the templates."""
    run = summary.run
    states = {(job.cell, job.suite): job_state(summary, job) for job in summary.jobs}
    troubled = {cell for (cell, _), state in states.items() if state != "ok"}
    cells = list(run.cells)
    notable = [result for job in summary.jobs for result in job.notable]
    causes = Counter(result.cause for result in notable if result.verdict == "new")
    retired = [f"{each.cell} {each.suite}: {each.note}" for each in summary.retired]
    return {
        "name": PureWindowsPath(run.matrix).stem,  # it may have run on either kind of system
        "started": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(run.started)),
        "state": "incomplete" if summary.problems else "failed" if causes else "ok",
        "statuses": {each: count for each in STATUSES if (count := summary.statuses[each])},
        "cells": sorted(cells, key=lambda cell: cell not in troubled) if len(cells) > 6 else cells,
        "suites": list(dict.fromkeys(job.suite for job in summary.jobs)),
        "jobs": {(job.cell, job.suite): job for job in summary.jobs},
        "states": states,
        "causes": causes.most_common(),
        "sentence": verdict_sentence(summary),
        "not_run": not_run(summary),
        "changes": cells_by_change(summary, summary.baseline_changes),
        "base_changes": cells_by_change(summary, summary.base.changes) if summary.base else [],
        "base_lists": _base_lists(summary, summary.base) if summary.base else {},
        "retired": retired,
        "notes": [note for note in summary.notes if note not in retired],
        "polluted": [result for result in notable if result.polluted_by],
        "fixed": [result for result in notable if result.verdict == "fixed"],
        "flaky": [result for result in notable if result.verdict == "flaky"],
        "failures": sum(1 for result in notable if result.cause),
        "inaccurate": sum(1 for result in notable if result.cause == "accuracy"),
        "main_facts": _main_facts(summary),
        "slowest": _slowest(summary, 8),
        "timeline": timeline_of(summary),
        "plots": [RatioPlot.of(each) for each in summary.metric_series],
    }
