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
        list[Path],
        typer.Argument(
            metavar="RUN...", help="The run folders of the shards, or folders that contain them."
        ),
    ],
    out: Out = None,
    plan: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The JSON that `plan` printed. Every job in this plan must have a shard.",
        ),
    ] = None,
    baseline: BaselineRun = None,
) -> None:
    """Merge shards into one run folder.

    The command checks that no shard or test is missing, and that all shards used the same settings.
    """
    conclude(merge_runs(runs, out, read_plan(plan) if plan else None, baseline))
