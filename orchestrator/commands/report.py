"""`report`: judges a run again, without running anything."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import RunPath
from orchestrator.cli.output import conclude, say
from orchestrator.errors import ExitCode
from orchestrator.model.expectations import ExpectationSource
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.judge import JudgeOf, judge_for
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.pipeline.runs import FinishedRun
from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.entries import ExpectationList
from orchestrator.verdicts.judge import Judge
from orchestrator.verdicts.rules_writer import check_replaceable, failures_as_rules, write_rules
from orchestrator.verdicts.snapshot import load_snapshot

app = typer.Typer()


@app.command(
    epilog="Example: orchestrate report runs/20260101-020000-nightly --expectations known.yaml"
)
def report(
    run: RunPath,
    expectations: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Use the expectations in this file instead of the run's own. Repeatable.",
        ),
    ] = None,
    write_expectations: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a rule for every failure to this file."),
    ] = None,
) -> None:
    """Write the reports of a run again, without running any test.

    The command computes the verdicts again from the results in the run folder.
    """
    reported = _report_again(run, expectations or (), write_expectations)
    if write_expectations:
        say(
            str(write_expectations),
            "the rules are written; add this file to the suite's `expectations`",
        )
    conclude(reported)


class _Reported(FinishedRun):
    @property
    def exit_code(self) -> ExitCode:
        """Never that of an interruption: it was the run that was interrupted, not this."""
        return self.summary.exit_code


def _judging_by(files: Sequence[Path]) -> JudgeOf:
    sources = [ExpectationSource(file=os.path.abspath(file)) for file in files]
    loader = ExpectationsLoader(offline=True)
    for source in (each for each in sources if not str(each.file).lower().endswith(".csv")):
        loader.read(source)  # what a CSV says depends on the suite

    def judge_of(folder: RunFolder, cell: str, suite: str) -> Judge:
        run = folder.record
        was_set_up = cell in run.locks and cell in run.hosts
        listing = loader.for_job(run, cell, suite, sources) if was_set_up else ExpectationList()
        listing.causes = listing.causes + load_snapshot(folder.expectations(cell, suite)).causes
        return judge_for(folder, cell, suite, listing)

    return judge_of


def _report_again(path: Path, expectations: Sequence[Path], written: Path | None) -> _Reported:
    folder = RunFolder.open(path)
    if written:
        check_replaceable(written)
    judge_of = _judging_by(expectations) if expectations else judge_for
    with folder.writing():
        summary = write_reports(folder, judge_of=judge_of)
    if written:
        write_rules(written, failures_as_rules(summary))
    return _Reported(folder, summary)
