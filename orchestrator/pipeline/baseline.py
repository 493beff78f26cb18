"""Keeps a baseline in the run folder, and says how the run differs from it."""

from pathlib import Path

from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.changes import ResultSet
from orchestrator.model.lock import pin_changes
from orchestrator.model.summary import JobSummary, RunSummary
from orchestrator.runs.compressed_records import read_compressed, write_compressed
from orchestrator.runs.folder import RunFolder
from orchestrator.system.files import file_name
from orchestrator.system.text import counted
from orchestrator.verdicts.baseline import Baseline, baseline_of, losses
from orchestrator.verdicts.cross_cell import facts_of
from orchestrator.verdicts.performance import hardware_warning

_ONLY_CAUSES = (
    "the first release made this run, and it stored only the causes of the baseline's failures."
    " So a `known` failure may have a different error; run again with --baseline to compare errors"
)


def baseline_file(folder: RunFolder, cell: str) -> Path:
    return folder.path / "baseline" / f"{file_name(cell)}.json.gz"


def keep_baseline(folder: RunFolder, side: ResultSet) -> None:
    """A baseline whose only cell the matrix lacks, such as JUnit files, stands for every cell."""
    run = folder.record
    in_matrix = {*run.cells, *run.other_cells, *run.left_out}
    strangers = [name for name in side.cells if name not in in_matrix]
    stand_in = strangers[0] if strangers and len(side.cells) == 1 else None
    for cell in run.cells:
        baseline = baseline_of(side, cell if cell in side.cells else stand_in, FORMAT_VERSION)
        write_compressed(baseline_file(folder, cell), baseline)


def kept_baseline(folder: RunFolder, cell: str) -> Baseline | None:
    return read_compressed(baseline_file(folder, cell), Baseline, "a baseline")


def compare_with_baseline(folder: RunFolder, summary: RunSummary) -> None:
    run = folder.record
    for cell in run.cells:
        if (baseline := kept_baseline(folder, cell)) is None:
            continue
        summary.baseline, jobs = baseline.label, [job for job in summary.jobs if job.cell == cell]
        if baseline.is_lacking:
            summary.notes.append(f"{cell}: the baseline {baseline.label} has no such cell")
        elif cell not in run.problems and not all(job.is_unlisted for job in jobs):
            if baseline.facts:
                summary.baseline_changes[cell] = pin_changes(baseline.facts, facts_of(run, cell))
                _find_regressions(baseline, jobs)
            # A test that a stopped run has not yet collected is not gone.
            is_cut = any(j.is_unfinished and (j.is_unlisted or j.uncollected) for j in jobs)
            if not run.selection.narrows and not is_cut:
                _note_losses(baseline, cell, summary)
            _note_numbers(baseline, cell, summary)
            if baseline.has_only_causes:
                summary.notes.append(f"{cell}: {_ONLY_CAUSES}")


def _find_regressions(baseline: Baseline, jobs: list[JobSummary]) -> None:
    for job in jobs:
        new = {result.last.id for result in job.notable if result.verdict == "new"}
        job.regressions = new.intersection(baseline.executed.get(job.suite, ()))
        job.regressions.difference_update(
            baseline.failures.get(job.suite, ()), baseline.unsteady.get(job.suite, ())
        )


def _note_numbers(baseline: Baseline, cell: str, summary: RunSummary) -> None:
    jobs = [job for job in summary.jobs if job.cell == cell and job.measurements]
    notes = [
        f"{cell} {job.suite}: the baseline has no metrics of this suite, so none was compared"
        for job in jobs
        if all(each.before is None for each in job.measurements)
    ]
    warning = hardware_warning(baseline.facts, facts_of(summary.run, cell))
    if warning and any(job.suite in baseline.numbers for job in jobs):
        notes.insert(0, f"{cell}: {warning}")
    summary.notes[:0] = notes


def _note_losses(baseline: Baseline, cell: str, summary: RunSummary) -> None:
    jobs = [job for job in summary.jobs if job.cell == cell]
    found = list(losses(baseline, cell, summary.run.cells[cell].suites, jobs))
    summary.shrunk += [loss.size for loss in found if loss.size.now < loss.size.before]
    summary.notes[:0] = [
        *(
            f"{cell} {suite}: the baseline ran {counted(len(tests), 'test')} of this suite, but this run does not have the suite"
            for suite, tests in baseline.executed.items()
            if suite and all(job.suite != suite for job in jobs)
        ),
        *map(str, found),
    ]
