"""`report`, `skips audit` and `triage`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import RunPath, conclude, say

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
            help="Judge by this file instead of the run's own expectations. Repeatable.",
        ),
    ] = None,
    write_expectations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every failure as a rule.")
    ] = None,
) -> None:
    """Judge a run again and derive its reports, without running anything."""
    from orchestrator.workflows.rejudging import report_again

    reported = report_again(run, expectations or (), write_expectations)
    if write_expectations:
        say(str(write_expectations), "written; add it to the suite's `expectations`")
    conclude(reported)
