"""`merge`: one run folder out of the shards of several machines."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import BaselineRun, Out
from orchestrator.cli.output import conclude
from orchestrator.fleet.plan import read_plan
from orchestrator.pipeline.merge import merge_runs

app = typer.Typer()


@app.command(epilog="Example: orchestrate merge shards/ --plan plan.json --out runs/tonight")
def merge(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Run folders, or folders that hold them.")
    ],
    out: Out = None,
    plan: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="What `plan` printed. Each of its jobs must be there."),
    ] = None,
    baseline: BaselineRun = None,
) -> None:
    """Make one run folder out of shards, and check that nothing is missing."""
    conclude(merge_runs(runs, out, read_plan(plan) if plan else None, baseline))
