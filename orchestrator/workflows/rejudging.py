"""`report`: judges a run again, without running anything."""

import os
from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import ExitCode
from orchestrator.model.expectations import ExpectationSource
from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.entries import Listing
from orchestrator.verdicts.judge import Judge, load_snapshot
from orchestrator.verdicts.writing import check_replaceable, failures_as_rules, write_rules
from orchestrator.workflows.expecting import Library
from orchestrator.workflows.judging import judge_for
from orchestrator.workflows.reporting import JudgeOf, write_reports
from orchestrator.workflows.running import Finished


class Reported(Finished):
    @property
    def exit_code(self) -> ExitCode:
        """Never that of an interruption: it was the run that was interrupted, not this."""
        return self.summary.exit_code


def _judging_by(files: Sequence[Path]) -> JudgeOf:
    sources = [ExpectationSource(file=os.path.abspath(file)) for file in files]
    library = Library(offline=True)
    for source in sources:
        library.read(source)

    def judge_of(folder: RunFolder, cell: str, suite: str) -> Judge:
        run = folder.record
        was_set_up = cell in run.locks and cell in run.hosts
        listing = library.for_job(run, cell, suite, sources) if was_set_up else Listing()
        listing.causes = listing.causes + load_snapshot(folder.expectations(cell, suite)).causes
        return judge_for(folder, cell, suite, listing)

    return judge_of


def report_again(path: Path, expectations: Sequence[Path], written: Path | None) -> Reported:
    folder = RunFolder.open(path)
    if written:
        check_replaceable(written)
    judge_of = _judging_by(expectations) if expectations else judge_for
    with folder.writing():
        summary = write_reports(folder, judge_of=judge_of)
    if written:
        write_rules(written, failures_as_rules(summary))
    return Reported(folder, summary)
