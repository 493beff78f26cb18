"""`run` and `resume`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import (
    Cells,
    IgnoreHost,
    LockPath,
    MatrixPath,
    MaxFailures,
    Offline,
    Out,
    RunPath,
    Suites,
    Tests,
    TimeBudget,
    Update,
    Workers,
    conclude,
    seconds,
)

app = typer.Typer()

Keyword = Annotated[
    str | None, typer.Option("-k", metavar="EXPR", help="Only tests that match, as in pytest.")
]
Durations = Annotated[
    Path | None,
    typer.Option(metavar="RUN", help="Balance the shards by this run. Give all the same one."),
]
Baseline = Annotated[
    Path | None,
    typer.Option(
        metavar="RUN", help="What failed in this run, or in these JUnit files, counts as known."
    ),
]


@app.command(
    epilog="Example: orchestrate run matrix.yaml --cell 'bmg-*' --suite op_ut -k GroupNorm"
)
def run(
    matrix: MatrixPath = None,
    cell: Cells = None,
    suite: Suites = None,
    keyword: Keyword = None,
    test: Tests = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Only part I of N, counted from 1.")
    ] = None,
    durations: Durations = None,
    baseline: Baseline = None,
    workers: Workers = None,
    out: Out = None,
    lock: LockPath = None,
    update: Update = False,
    runnable: Annotated[
        bool, typer.Option("--runnable", help="Leave out the cells that this host cannot run.")
    ] = False,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    max_failures: MaxFailures = None,
    time_budget: TimeBudget = None,
) -> None:
    """Build each cell's environment, run its suites, and write the results."""
    from orchestrator.fleet.shards import parse_shard
    from orchestrator.model.job import Selection
    from orchestrator.model.run import RunOptions
    from orchestrator.reports.progress import Display
    from orchestrator.system.validation import validate
    from orchestrator.workflows.running import RunRequest, run_matrix

    part = None if shard is None else parse_shard(shard)
    selection = validate(Selection, {"keyword": keyword, "tests": test or [], "shard": part}, "-k")
    options = RunOptions(
        workers=workers,
        max_failures=max_failures,
        time_budget=seconds(time_budget, "--time-budget"),
        ignore_host=ignore_host,
        offline=offline,
    )
    request = RunRequest(
        matrix,
        cell or (),
        suite or (),
        selection,
        options,
        out,
        lock,
        update,
        runnable,
        durations,
        baseline,
    )
    conclude(run_matrix(request, Display()))


@app.command(epilog="Example: orchestrate resume runs/20260101-020000-nightly")
def resume(
    run: RunPath,
    workers: Workers = None,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    max_failures: MaxFailures = None,
    time_budget: TimeBudget = None,
) -> None:
    """Finish an interrupted run, without repeating the tests that have a result."""
    from orchestrator.reports.progress import Display
    from orchestrator.workflows.running import resume_run

    given = {"workers": workers, "ignore_host": ignore_host, "max_failures": max_failures}
    overrides: dict[str, object] = {name: value for name, value in given.items() if value}
    overrides |= {"offline": offline, "time_budget": seconds(time_budget, "--time-budget")}
    conclude(resume_run(run, overrides, Display()))
