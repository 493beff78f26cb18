"""Judges a run folder's journals, and derives its reports from them."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from orchestrator.model.attempt import Result
from orchestrator.model.ids import split_id
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.summary import JobSummary, RunSummary, Span
from orchestrator.reports.evidence import Evidence
from orchestrator.reports.html import report_page
from orchestrator.reports.junit import JUnitWriter
from orchestrator.reports.markdown import summary_markdown
from orchestrator.reports.results_file import failure_log, write_results
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal, storage_error
from orchestrator.runs.times import remember_times
from orchestrator.system.files import file_name, replacing, write_text
from orchestrator.verdicts.completeness import job_problems, run_problems
from orchestrator.verdicts.insights import add_insights, facts_of
from orchestrator.verdicts.judge import Judge
from orchestrator.workflows.baseline import compare_with_baseline
from orchestrator.workflows.judging import judge_for

JudgeOf = Callable[[RunFolder, str, str], Judge]


@contextmanager
def without_collector() -> Iterator[None]:
    """Results form no cycles, and scanning them again and again doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def judged(
    folder: RunFolder, cell: str, suite: str, record: JobRecord, judge_of: JudgeOf = judge_for
) -> Iterator[list[Result]]:
    """The results of one job, a file at a time."""
    run = folder.record
    judge = judge_of(folder, cell, suite)
    reason = record.stop_reason or "the journal is damaged, or it is a fault of the orchestrator"
    if not record.last_process and cell in run.problems:
        reason = f"its cell could not be set up: {run.problems[cell].partition(chr(10))[0]}"
    elif not record.is_opened:
        reason = run.stop_reason or reason
    files = record.files
    if not record.is_listed and not files and not run.selection.shard:
        named = run.selection.tests or run.cells[cell].suites[suite].tests
        files = {split_id(entry)[0]: FileRecord() for entry in named}
    for file, each in files.items():
        yield judge.results(file, each, reason)


def _spans(record: JobRecord) -> dict[int, Span]:
    spans: dict[int, Span] = {}
    for attempt in (
        each for file in record.files.values() for tries in file.attempts.values() for each in tries
    ):
        if attempt.process and (start := attempt.started):
            if (span := spans.get(attempt.process)) is None:
                span = spans[attempt.process] = Span(attempt.worker, attempt.device, start, start)
            span.start, span.end = min(span.start, start), max(span.end, start + attempt.duration)
            span.tests += 1
    return spans


def summarise(
    folder: RunFolder,
    on_results: Callable[[Sequence[Result]], None] = lambda results: None,
    on_job: Callable[[JobSummary, JobRecord], None] = lambda job, record: None,
    judge_of: JudgeOf = judge_for,
) -> RunSummary:
    run = folder.record
    summary, rows = RunSummary(run), dict[str, dict[str, int]]()
    with without_collector():
        for cell, suite in folder.jobs():
            record = read_journal(folder.journal(cell, suite))
            job = JobSummary(cell, suite, rows.setdefault(suite, {}), notes=record.notes)
            for results in judged(folder, cell, suite, record, judge_of):
                job.add(results)
                on_results(results)
            job.count()
            job.spans = _spans(record)
            job.problems = job_problems(run, job, record)
            summary.jobs.append(job)
            on_job(job, record)
            del record
    summary.problems = run_problems(run, summary.jobs)
    summary.notes += [f"{cell} was left out: {why}" for cell, why in run.left_out.items()]
    summary.notes += [f"{cell}: {note}" for cell, notes in run.notes.items() for note in notes]
    summary.notes += [
        f"{job.cell} {job.suite}: {note}" for job in summary.jobs for note in job.notes
    ]
    summary.facts = {cell: facts_of(run, cell) for cell in run.cells}
    compare_with_baseline(folder, summary)
    add_insights(summary)
    return summary


class _Writers:
    def __init__(self, folder: RunFolder, results_file: IO[str], learn_times: bool) -> None:
        self._folder, self._results_file, self._learn_times = folder, results_file, learn_times
        self._junit: JUnitWriter | None = None
        self.evidence = Evidence()

    def _junit_of(self, cell: str) -> JUnitWriter:
        """Cells come one after the other."""
        if self._junit is None or self._junit.cell != cell:
            if self._junit:
                self._junit.close()
            self._junit = JUnitWriter(self._folder.path / "junit" / f"{file_name(cell)}.xml", cell)
        return self._junit

    def on_results(self, results: Sequence[Result]) -> None:
        if results:
            write_results(self._results_file, results)
            self._junit_of(results[0].cell).add(results)

    def on_job(self, job: JobSummary, record: JobRecord) -> None:
        run = self._folder.record
        cell = run.cells[job.cell]
        self._junit_of(job.cell).end_suite(
            job.suite, [*filter(None, [run.problems.get(job.cell)]), *job.problems]
        )
        if any(result.cause for result in job.notable):
            with replacing(self._folder.job_file("logs", job.cell, job.suite, ".log")) as log:
                log.writelines(failure_log(job.notable))
        self.evidence.add(job.notable)
        if self._learn_times and not run.selection.narrows:
            remember_times(cell, job.suite, record)

    def close(self, summary: RunSummary) -> None:
        """A fault that no suite shows, such as a doubled shard, must turn a CI server red too."""
        if self._junit:
            is_shown = summary.run.problems or any(job.problems for job in summary.jobs)
            if summary.problems and not is_shown:
                self._junit.end_suite("run", summary.problems)
            self._junit.close()


def write_reports(
    folder: RunFolder, learn_times: bool = False, judge_of: JudgeOf = judge_for
) -> RunSummary:
    """Where thousands of tests failed, the summary holds the texts of only some: see `Evidence`."""
    try:
        with replacing(folder.path / "results.jsonl") as results_file:
            writers = _Writers(folder, results_file, learn_times)
            summary = summarise(folder, writers.on_results, writers.on_job, judge_of)
            writers.close(summary)
        write_text(folder.path / "summary.md", summary_markdown(summary))
        write_text(folder.path / "report.html", report_page(summary, writers.evidence.kept))
    except OSError as error:
        raise storage_error(folder.path, error) from None
    return summary
