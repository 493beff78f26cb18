"""The judge of one job of a run folder, and the results that it gives."""

from collections.abc import Callable, Iterator

from orchestrator.model.attempt import Result
from orchestrator.model.ids import split_id
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.pipeline.base_results import kept_base_results
from orchestrator.pipeline.baseline import kept_baseline
from orchestrator.pipeline.expectations_loader import all_backends
from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.entries import ExpectationList
from orchestrator.verdicts.judge import Judge
from orchestrator.verdicts.snapshot import load_snapshot


def judge_for(
    folder: RunFolder, cell: str, suite: str, listing: ExpectationList | None = None
) -> Judge:
    run = folder.record
    if listing is None:
        listing = load_snapshot(folder.expectations(cell, suite))
    backends, baseline = all_backends(run), kept_baseline(folder, cell)
    base = kept_base_results(folder, cell).get(suite) if run.base else None
    return Judge(
        run.cells[cell],
        suite,
        listing,
        backends,
        run.options.run_skipped,
        baseline,
        base.results if base else None,
        is_repeated=run.selection.repeat > 1,
        references=run.selection.references.get(cell, {}).get(suite),
    )


JudgeOf = Callable[[RunFolder, str, str], Judge]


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
        named = run.selection.of_job(cell, suite).tests or run.cells[cell].suites[suite].tests
        files = {split_id(entry)[0]: FileRecord() for entry in named}
    for file, each in files.items():
        yield judge.results(file, each, reason)
    is_whole = not (
        run.selection.of_job(cell, suite).narrows or record.stop_reason or run.merge_gaps
    )
    if lost := judge.lost(record, is_whole):
        yield lost
