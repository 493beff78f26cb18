"""The lines that end a run on the terminal."""

import os
from collections.abc import Iterator
from dataclasses import replace

from orchestrator.model.attempt import Result
from orchestrator.model.summary import Group, RunSummary
from orchestrator.reports.metrics import series_lines, series_title
from orchestrator.reports.phrases import (
    base_lines,
    failure_line,
    group_title,
    job_state,
    rerun_command,
    resume_advice,
    resume_command,
    tally,
    tested_lines,
    verdict_sentence,
)
from orchestrator.reports.pins import baseline_lines
from orchestrator.reports.results_file import artifacts_path, log_of
from orchestrator.reports.tracebacks import failure_lines
from orchestrator.system.text import and_more, counted, first_lines, for_log, one_line, printable

_GROUPS, _NAMED, _PROBLEMS = 10, 3, 20
_FEW_FAILURES, _FEW_NUMBERS = 5, 20


def indented(text: str) -> str:
    return for_log(text).replace("\n", "\n    ")


def _group_lines(group: Group, run_folder: str, is_few: bool) -> Iterator[str]:
    yield f"{len(group.results):,} x {group.cause}: {indented(group_title(group))}"
    for result in group.results[:_NAMED]:
        yield indented(f"  - {failure_line(result)}")
    if more := and_more(len(group.results), _NAMED):
        yield f"  - {more}"
    for line in group.hints[:_NAMED]:
        yield f"  {indented(one_line(line))}"
    first = group.results[0]
    if is_few:
        yield from traceback_lines(first)
    yield f"  log:   {printable(os.path.join(run_folder, log_of(first.cell, first.suite)))}"
    if first.deciding.artifacts:
        yield f"  files: {printable(os.path.join(run_folder, artifacts_path(first)))}"
    yield f"  rerun: {rerun_command(run_folder, first)}"


def traceback_lines(result: Result) -> Iterator[str]:
    return (indented(f"    | {line}".rstrip()) for line in failure_lines(result.deciding))


def _base_lines(summary: RunSummary) -> Iterator[str]:
    if (base := summary.base) is None:
        return
    yield ""
    parts = (
        ("changed from the base", base_lines(base)),
        ("broken already", [f"{each.last.id} ({each.cell})" for each in summary.inherited]),
        ("added", [f"{each.id} ({each.cell}): {each.outcome}" for each in base.added]),
        ("added, but in no suite", [f"{file} ({cell})" for cell, file in base.unselected]),
        ("removed", [f"{test} ({cell})" for cell, test in base.removed]),
        ("not compared", base.gaps),
    )
    for label, lines in parts:
        yield from (f"{label}: {indented(line)}" for line in first_lines(lines, 5))


def _metric_lines(summary: RunSummary) -> Iterator[str]:
    """Single numbers only where there are few, or where they stand out."""
    all_series = summary.metric_series
    is_few = sum(len(each.measurements) for each in all_series) <= _FEW_NUMBERS
    for series in all_series[:_PROBLEMS]:
        shown = [each for each in series.measurements if is_few or each.state != "ok"]
        yield f"\n{indented(one_line(series_title(series), 700))}"
        lines = series_lines(
            replace(series, measurements=shown), _FEW_NUMBERS if is_few else _NAMED
        )
        yield from (indented(f"  - {line}") for line in lines)
    if more := and_more(len(all_series), _PROBLEMS):
        yield f"{more} metrics in summary.md"


def _job_lines(summary: RunSummary) -> Iterator[str]:
    cells = {job.cell: indented(one_line(job.cell)) for job in summary.jobs}
    cell_width = max(map(len, cells.values()), default=0)
    suite_width = max((len(job.suite) for job in summary.jobs), default=0)
    for job in summary.jobs:
        place = f"{cells[job.cell]:{cell_width}}  {job.suite:{suite_width}}"
        yield f"{job_state(summary, job):10}  {place}  {tally(job)}"


def closing_lines(summary: RunSummary, run_folder: str) -> Iterator[str]:
    for group in summary.groups[:_GROUPS]:
        yield ""
        yield from _group_lines(group, run_folder, summary.verdicts["new"] <= _FEW_FAILURES)
    if len(summary.groups) > _GROUPS:
        yield f"\nand {counted(len(summary.groups) - _GROUPS, 'smaller group')}"
    yield ""
    yield from _job_lines(summary)
    yield from _base_lines(summary)
    if summary.baseline_changes:
        yield f"\nchanged since the baseline {indented(one_line(summary.baseline, 1000))}:"
        yield from (indented(f"  - {line}") for line in first_lines(baseline_lines(summary), 5))
    yield from _metric_lines(summary)
    if summary.fallback_ops:
        ops = ", ".join(f"{op} ({count:,})" for op, count in summary.fallback_ops[:8])
        yield f"\nran on the CPU: {indented(one_line(ops))}"
    if summary.only_with_fallback:
        yield f"{counted(len(summary.only_with_fallback), 'test')} passed only with fallback"
    for label, lines in (("note", summary.notes), ("incomplete", summary.problems)):
        if lines:
            yield ""
        yield from (f"{label}: {indented(line)}" for line in first_lines(lines, _PROBLEMS))
    yield ""
    yield indented(verdict_sentence(summary))
    yield from (f"Tested:  {indented(line)}" for line in first_lines(tested_lines(summary.run), 10))
    yield f"Results: {printable(run_folder)}"
    yield f"Report:  {printable(os.path.join(run_folder, 'report.html'))}"
    if summary.can_resume:
        yield f"{resume_advice(summary)}: {resume_command(run_folder)}"
