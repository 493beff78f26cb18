"""`plan`, `submit`, `merge`, `compare` and `history`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import (
    Cells,
    IgnoreHost,
    Json,
    LockPath,
    Offline,
    Out,
    Suites,
    Update,
    Workers,
    conclude,
    print_json,
    say,
)
from orchestrator.cli.run_commands import Baseline, Durations, Keyword
from orchestrator.errors import ExitCode, InputError

app = typer.Typer()

Shards = Annotated[int, typer.Option(min=1, metavar="N", help="Jobs for each cell.")]


@app.command(epilog="Example: orchestrate plan matrix.yaml --shards 4 --lock plan.lock > plan.json")
def plan(
    matrix: Annotated[Path, typer.Argument(metavar="MATRIX", help="A matrix file.")],
    shards: Shards = 1,
    cell: Cells = None,
    lock: Annotated[
        Path, typer.Option(metavar="FILE", help="The lock to write, for each job's `run --lock`.")
    ] = Path("plan.lock"),
    update: Update = False,
    offline: Offline = False,
) -> None:
    """Resolve the pins once, and print the jobs as JSON for a CI engine."""
    from orchestrator.workflows.planning import lock_failure, plan_matrix

    jobs, problems = plan_matrix(matrix, cell or (), shards, lock, update, offline, say)
    print_json(jobs.model_dump())
    if problems:
        raise lock_failure(problems)


@app.command(epilog="Example: orchestrate submit matrix.yaml --shards 8 --durations runs/last")
def submit(
    matrix: Annotated[
        Path,
        typer.Argument(
            metavar="MATRIX", help="A matrix file, or an interrupted `submit`'s folder."
        ),
    ],
    shards: Shards = 1,
    cell: Cells = None,
    suite: Suites = None,
    keyword: Keyword = None,
    durations: Durations = None,
    baseline: Baseline = None,
    restarts: Annotated[
        int, typer.Option(min=0, metavar="N", help="How often a killed job is submitted again.")
    ] = 3,
    workers: Workers = None,
    out: Out = None,
    lock: LockPath = None,
    update: Update = False,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
) -> None:
    """Run each cell's shards as Slurm jobs, and merge them."""
    from orchestrator.model.job import Selection
    from orchestrator.model.run import RunOptions
    from orchestrator.reports.progress import Display
    from orchestrator.system.validation import validate
    from orchestrator.workflows.running import RunRequest
    from orchestrator.workflows.submitting import go_on, submit_matrix

    request = RunRequest(
        matrix,
        cell or (),
        suite or (),
        validate(Selection, {"keyword": keyword}, "-k"),
        RunOptions(workers=workers, ignore_host=ignore_host, offline=offline),
        out,
        lock,
        update,
        durations=durations,
        baseline=baseline,
    )
    if not matrix.is_dir():
        conclude(submit_matrix(request, shards, restarts, Display()))
    elif request == RunRequest(matrix) and shards == 1:
        conclude(go_on(matrix, restarts, Display()))
    else:
        raise InputError(
            f"{matrix} is a folder, and goes on as it was submitted",
            "Give only --restarts with it.",
        )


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
    baseline: Baseline = None,
) -> None:
    """Make one run folder out of shards, and check that nothing is missing."""
    from orchestrator.fleet.plan import read_plan
    from orchestrator.workflows.merging import merge_runs

    conclude(merge_runs(runs, out, read_plan(plan) if plan else None, baseline))


@app.command(epilog="Example: orchestrate compare runs/yesterday runs/today")
def compare(
    before: Annotated[
        Path, typer.Argument(metavar="A", help="A run folder, a JUnit file or a folder of them.")
    ],
    after: Annotated[Path, typer.Argument(metavar="B", help="The later one.")],
    cell: Cells = None,
    suite: Suites = None,
    as_json: Json = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, as for a step summary.")
    ] = False,
) -> None:
    """Show what changed between two runs. Exits 1 for a newly failing test, 3 if B left some out."""
    from orchestrator.reports import comparison as report
    from orchestrator.workflows.comparing import compare

    if as_json and markdown:
        raise InputError("--json and --markdown contradict each other", "Give one of them.")
    comparison, gaps = compare(before, after, cell or (), suite or ())
    if as_json:
        for each in report.comparison_objects(comparison):
            print_json(each)
        for gap in gaps:
            say("incomplete", gap)
    else:
        render = report.comparison_markdown if markdown else report.comparison_text
        print(render(comparison, gaps))
    if gaps:
        raise typer.Exit(ExitCode.INCOMPLETE)
    if any(change.kind == "newly-failing" for change in comparison.changes):
        raise typer.Exit(ExitCode.NEW_FAILURES)


@app.command(epilog="Example: orchestrate history runs --test 'test_nn.py::TestNN::test_conv'")
def history(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RUNS]...", help="Run folders, or their parents. Default: runs."),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="ID", help="Show this test, run by run.")
    ] = None,
    cell: Cells = None,
    suite: Suites = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="The length of each ranking.")] = 10,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Read every run folder again.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show a test's outcomes night by night, or else the flakiest and the slowest tests."""
    from orchestrator.reports.history import nights_text, rankings_text
    from orchestrator.workflows.history import History

    asked = History(folders or [Path("runs")], cell or (), suite or (), rebuild, say)
    if as_json:
        for each in asked.of_all(top) if test is None else asked.of_test(test):
            print_json(asdict(each))
    else:
        print(
            rankings_text(asked.of_all(top)) if test is None else nights_text(asked.of_test(test))
        )
