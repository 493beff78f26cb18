"""`resume`: runs what a run folder still lacks."""

import typer

from orchestrator.cli.consent import consent_terms
from orchestrator.cli.flags import (
    IgnoreHost,
    MaxFailures,
    Offline,
    RunPath,
    TimeBudget,
    Trust,
    WheelsDir,
    Workers,
    seconds,
)
from orchestrator.cli.output import conclude, say
from orchestrator.pipeline.builds import take_wheels
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.runs import execute_run, recall_credentials
from orchestrator.pipeline.stored_cells import admit_cells
from orchestrator.reports.progress import Display
from orchestrator.reproduce.origin import marked
from orchestrator.runs.folder import RunFolder

app = typer.Typer()


@app.command(epilog="Example: orchestrate resume runs/20260101-020000-nightly")
def resume(
    run: RunPath,
    workers: Workers = None,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    max_failures: MaxFailures = None,
    time_budget: TimeBudget = None,
    wheels: WheelsDir = None,
    trust: Trust = False,
) -> None:
    """Finish a run that was interrupted or is incomplete.

    Tests that already have a result do not run again. The other tests run with the same lock and
    the same expectations as before.
    """
    budget = seconds(time_budget, "--time-budget")
    folder = RunFolder.open(run)
    recall_credentials(folder.record)
    origin = admit_cells(folder, folder.record.cells.values(), consent_terms(trust, offline), say)
    if origin.is_vouched_for:  # otherwise the mark of its author stays
        folder.record = marked(folder.record, origin)
    earlier = folder.record.options
    # Limits are those of one call, so they hold again only if they are given again.
    options = earlier.model_copy(
        update={
            "workers": workers or earlier.workers,
            "ignore_host": ignore_host or earlier.ignore_host,
            "offline": offline,
            "max_failures": max_failures,
            "time_budget": budget,
        }
    )
    # What a missing shard left undone is in the journals too, and stays there until it has run.
    folder.record = folder.record.model_copy(update={"options": options, "merge_gaps": []})
    if wheels:
        take_wheels(wheels, folder.record, say)
    conclude(execute_run(folder, Display(), ExpectationsLoader(offline)))
