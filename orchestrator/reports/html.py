"""report.html: one file that needs no server, no network and no particular folder.

The overview is written here, so it shows at once, and also where a CI server forbids scripts.
"""

import base64
import contextlib
import hashlib
import heapq
import re
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import urlencode

from orchestrator.model.attempt import Result
from orchestrator.model.ids import name_parts
from orchestrator.model.summary import STATUSES, Group, RunSummary
from orchestrator.reports.metrics import RatioPlot, series_mean, table_row
from orchestrator.reports.page_data import page_data
from orchestrator.reports.phrases import (
    group_title,
    job_state,
    status_word,
    tally,
    tested_pins,
    verdict_sentence,
)
from orchestrator.reports.pins import pin_rows
from orchestrator.reports.timeline import timeline_of
from orchestrator.system.cache import bytecode_dir
from orchestrator.system.text import counted, duration, printable

_PARTS = Path(__file__).with_name("page")
_SCRIPTS = ("elements", "address", "results", "commands", "accuracy", "list", "detail", "main")
_STYLES = ("base", "overview", "tests")
_MAX_COMPARED_CELLS = 60
_LONGEST_VALUE = 2_000
_WORDS = {
    each.__name__: each
    for each in (counted, duration, series_mean, status_word, table_row, tally, verdict_sentence)
}
_STAND_IN = re.compile(r"\b(N|NAME|DTYPE|PATH|ADDRESS|TEST|UNIT)\b")


def _joined(names: Sequence[str], suffix: str) -> str:
    return "\n".join((_PARTS / f"{name}{suffix}").read_text("utf-8") for name in names)


def _link(**state: object) -> str:
    return "#" + urlencode(state, errors="replace")


def _test_link(cell: str, suite: str, test_id: str, **state: object) -> str:
    return _link(**state, test=test_id, **{"in": cell, "of": suite})


def _title_pieces(group: Group) -> list[str]:
    """Every second one is a word that a signature puts in place of what varies."""
    title = group_title(group)
    return _STAND_IN.split(title) if title == group.signature else [title]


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


def _overview(summary: RunSummary) -> dict[str, Any]:
    run = summary.run
    states = {(job.cell, job.suite): job_state(summary, job) for job in summary.jobs}
    troubled = {cell for (cell, _), state in states.items() if state != "ok"}
    cells = list(run.cells)
    notable = [result for job in summary.jobs for result in job.notable]
    causes = Counter(result.cause for result in notable if result.verdict == "new")
    changes: dict[str, list[str]] = {}
    for cell, each in summary.baseline_changes.items():
        for change in each:
            changes.setdefault(str(change), []).append(cell)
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
        "changes": changes,
        "fixed": [result for result in notable if result.verdict == "fixed"],
        "flaky": [result for result in notable if result.verdict == "flaky"],
        "failures": sum(1 for result in notable if result.cause),
        "inaccurate": sum(1 for result in notable if result.cause == "accuracy"),
        "main_facts": _main_facts(summary),
        "slowest": _slowest(summary, 8),
        "timeline": timeline_of(summary),
        "plots": [RatioPlot.of(each) for each in summary.metric_series],
    }


def report_page(summary: RunSummary, evidence: Sequence[Result]) -> str:
    """`evidence` is the failures that still have their texts, the most telling first."""
    from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
    from jinja2.bccache import Bucket

    def as_text(value: object) -> object:
        if type(value) is not str:
            return value  # a number, or our own markup
        is_long = len(value) > _LONGEST_VALUE and not value.startswith("#")
        return printable(f"{value[:_LONGEST_VALUE]}..." if is_long else value)

    class OptionalCache(FileSystemBytecodeCache):
        """A page is written even if the cache is full, gone or read-only."""

        def dump_bytecode(self, bucket: Bucket) -> None:
            with contextlib.suppress(OSError):
                super().dump_bytecode(bucket)

    jinja = Environment(
        loader=FileSystemLoader(_PARTS),
        bytecode_cache=OptionalCache(str(bytecode_dir())),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    jinja.filters["n"] = "{:,}".format
    script, overview = _joined(_SCRIPTS, ".js"), _overview(summary)
    compared = overview["cells"][:_MAX_COMPARED_CELLS]
    return jinja.get_template("page.html.j2").render(
        overview,
        summary=summary,
        run=summary.run,
        words=_WORDS,
        link=_link,
        test_link=_test_link,
        title_pieces=_title_pieces,
        name_parts=name_parts,
        compared=compared,
        pins=pin_rows(summary, compared),
        data=page_data(summary, evidence),
        style=_joined(_STYLES, ".css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
