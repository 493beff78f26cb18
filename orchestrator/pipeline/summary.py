"""Adds the results of all jobs of a run folder up to its summary."""

from collections.abc import Callable, Sequence

from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Attempt, Result
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.summary import JobSummary, RetiredDevice, RunSummary, Span
from orchestrator.pipeline.base_results import add_base_comparison
from orchestrator.pipeline.baseline import compare_with_baseline
from orchestrator.pipeline.judge import JudgeOf, judge_for, judged
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system.garbage_collector import without_collector
from orchestrator.verdicts.completeness import job_problems, note_unused_files, run_problems
from orchestrator.verdicts.cross_cell import add_cross_cell_analysis, facts_of
from orchestrator.verdicts.judge import note_bare_rules
from orchestrator.verdicts.warnings import note_left_state, note_near_timeouts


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


def _is_uncollected(first: Attempt, record: JobRecord) -> bool:
    """A file or a command whose tests are unknown has one result, without a name."""
    file = record.files.get(first.file) or FileRecord()
    return first.outcome == "not-run" and not first.name and not any(file.tests or ())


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
            job.unit = "file" if runner_of(run.cells[cell].suites[suite]).lists_tests else "command"
            for results in judged(folder, cell, suite, record, judge_of):
                job.add(results)
                job.uncollected += bool(results) and _is_uncollected(results[0].last, record)
                on_results(results)
            job.count()
            job.spans = _spans(record)
            is_doubted = any(file.is_doubted for file in record.files.values())
            job.is_unfinished = bool(record.stop_reason) or is_doubted
            job.is_unlisted = not record.is_listed and job.outcomes.total() == job.uncollected
            job.problems = job_problems(run, job, record)
            note_unused_files(job, record)
            note_bare_rules(job)
            note_left_state(job)
            note_near_timeouts(run.cells[cell], job)
            summary.jobs.append(job)
            summary.retired += [
                RetiredDevice(cell, suite, *each) for each in record.retired.items()
            ]
            on_job(job, record)
            del record
    summary.problems = run_problems(run, summary.jobs)
    summary.notes += run.remarks
    summary.notes += [f"{cell} was left out: {why}" for cell, why in run.left_out.items()]
    summary.notes += [f"{cell}: {note}" for cell, notes in run.notes.items() for note in notes]
    summary.notes += [
        f"{job.cell} {job.suite}: {note}" for job in summary.jobs for note in job.notes
    ]
    summary.facts = {cell: facts_of(run, cell) for cell in run.cells}
    compare_with_baseline(folder, summary)
    add_base_comparison(folder, summary)
    add_cross_cell_analysis(summary)
    return summary
