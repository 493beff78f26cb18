"""The judge of one job of a run folder."""

from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.baseline import BaselineJudge
from orchestrator.verdicts.entries import Listing
from orchestrator.verdicts.judge import Judge, load_snapshot
from orchestrator.workflows.baseline import kept_baseline
from orchestrator.workflows.expecting import all_backends


def judge_for(folder: RunFolder, cell: str, suite: str, listing: Listing | None = None) -> Judge:
    run = folder.record
    if listing is None:
        listing = load_snapshot(folder.expectations(cell, suite))
    given = run.cells[cell], suite, listing, all_backends(run), run.options.run_skipped
    baseline = kept_baseline(folder, cell)
    return BaselineJudge(*given, baseline) if baseline else Judge(*given)
