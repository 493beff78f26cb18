"""`run`: runs the chosen cells and suites of a matrix on this machine."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import (
    BaselineRun,
    Cells,
    DurationsRun,
    IgnoreHost,
    Keyword,
    LockPath,
    MatrixPath,
    MaxFailures,
    Offline,
    Out,
    Suites,
    Tests,
    TimeBudget,
    Update,
    WheelsDir,
    Workers,
    seconds,
)
from orchestrator.cli.output import conclude
from orchestrator.cli.overrides import (
    BaseCommits,
    Commits,
    CompareBase,
    Env,
    Index,
    Packages,
    Sources,
    Torch,
    Triton,
    pin_overrides,
)
from orchestrator.commands.run.failed import chosen_jobs, note_pins, of_failed, other_code_warnings
from orchestrator.errors import InputError, SetupError
from orchestrator.fleet.plan import planned_with
from orchestrator.fleet.shards import parse_shard
from orchestrator.hardware.host import HostProbe
from orchestrator.model.job import Selection
from orchestrator.model.run import RunOptions, RunRecord
from orchestrator.pipeline.baseline import keep_baseline
from orchestrator.pipeline.builds import take_wheels
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.pipeline.pinned_cells import pin_cells, record_of
from orchestrator.pipeline.plan_lock import pins_digest
from orchestrator.pipeline.result_sets import read_result_set
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.pipeline.runs import FinishedRun, execute_run
from orchestrator.pipeline.shard_durations import ShardDurations
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.system.validation import validate

app = typer.Typer()


@app.command(
    epilog="Example: orchestrate run matrix.yaml --cell 'bmg-*' --suite op_ut -k GroupNorm"
)
def run(
    matrix: MatrixPath = None,
    cell: Cells = None,
    suite: Suites = None,
    keyword: Keyword = None,
    test: Tests = None,
    failed: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN",
            help="Select the tests whose verdict was `new` or `missing` in this earlier run. "
            "Its overrides, such as --commit, are not repeated, so give them again.",
        ),
    ] = None,
    repeat: Annotated[
        int,
        typer.Option(
            min=1,
            metavar="N",
            help="Run each test N times. One failed attempt makes the test fail.",
        ),
    ] = 1,
    commit: Commits = None,
    source: Sources = None,
    torch: Torch = None,
    index: Index = None,
    triton: Triton = None,
    package: Packages = None,
    env: Env = None,
    compare_base: CompareBase = False,
    base_commit: BaseCommits = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run only shard I of N. The first shard is 1.")
    ] = None,
    durations: DurationsRun = None,
    baseline: BaselineRun = None,
    workers: Workers = None,
    out: Out = None,
    lock: LockPath = None,
    update: Update = False,
    wheels: WheelsDir = None,
    runnable: Annotated[
        bool, typer.Option("--runnable", help="Leave out the cells that this host cannot run.")
    ] = False,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    max_failures: MaxFailures = None,
    time_budget: TimeBudget = None,
    polluter_budget: Annotated[
        str,
        typer.Option(
            metavar="TIME",
            help="The time limit of the search for polluters (tests that break other tests). 0 turns the search off.",
        ),
    ] = "10m",
) -> None:
    """Run the test suites of a matrix, and write the reports.

    The command first builds the environment of each cell, or takes it from the cache.
    """
    part = None if shard is None else parse_shard(shard)
    chosen = {"keyword": keyword, "tests": test or [], "shard": part, "repeat": repeat}
    selection = validate(Selection, chosen, "-k")
    options = RunOptions(
        workers=workers,
        max_failures=max_failures,
        time_budget=seconds(time_budget, "--time-budget"),
        ignore_host=ignore_host,
        offline=offline,
        polluter_budget=seconds(polluter_budget, "--polluter-budget") or 0,
    )
    request = RunRequest(
        matrix=matrix,
        cells=cell or (),
        suites=suite or (),
        selection=selection,
        options=options,
        out=out,
        lock=lock,
        update=update,
        runnable=runnable,
        durations=durations,
        baseline=baseline,
        overrides=pin_overrides(torch, index, triton, source, commit, package, env, base_commit),
        compare_base=compare_base,
        wheels=wheels,
    )
    if failed:
        request = of_failed(request, failed)
        if not request.selection.jobs:
            return print(f"{failed} has no new failure and no missing test, so nothing was run.")
    finished = _run_matrix(request, display := Display(), failed)
    if failed:
        note_pins(failed, finished.summary, display.say)
    conclude(finished)


def _run_matrix(request: RunRequest, display: Display, failed: Path | None) -> FinishedRun:
    if request.durations and not request.selection.shard:
        raise InputError("--durations balances shards, so it needs --shard", "Add --shard I/N.")
    matrix = open_matrix(request.matrix)
    cells, selection = chosen_jobs(matrix, request)
    probe, loader = HostProbe(), ExpectationsLoader(request.options.offline)
    mismatches = {cell.name: "; ".join(why) for cell in cells if (why := probe.inspect(cell)[1])}
    left_out = mismatches if request.runnable else {}
    for name in left_out:
        display.say(name, f"left out: {left_out[name]}")
    if not (cells := [cell for cell in cells if cell.name not in left_out]):
        raise SetupError(
            "this host can run none of the cells", "Run `orchestrate doctor` to see the reasons."
        )
    loader.check_local_files(cells)
    elsewhere = () if request.options.ignore_host else mismatches
    pinned = pin_cells(matrix, cells, request, display.say, elsewhere)
    record = record_of(matrix, pinned, selection, request.options)
    if failed and not request.overrides:
        record.remarks.extend(other_code_warnings(failed, record.cells.values()))
    for remark in record.remarks:
        display.say("note", remark)
    pins = pins_digest(request.lock) if request.lock else ""
    planned = planned_with(request.lock, pins) if request.lock else {}
    record = record.model_copy(update={"left_out": left_out, "planned": planned, "plan_pins": pins})
    if request.wheels:
        take_wheels(request.wheels, record, display.say)
    return execute_run(_new_folder(request, record, display), display, loader, probe)


def _new_folder(request: RunRequest, record: RunRecord, display: Display) -> RunFolder:
    """With its own copy of what it takes from earlier runs, which are read before it is made."""
    shard = request.selection.shard
    durations = ShardDurations(request.durations, shard[1]) if request.durations and shard else None
    baseline = read_result_set(request.baseline) if request.baseline else None
    folder = RunFolder.create(request.out, record)
    for suite in durations.copy_into(folder) if durations else ():
        display.say(
            suite,
            f"{request.durations} has no durations for this suite, so the shards are split by the number of tests",
        )
    if baseline:
        keep_baseline(folder, baseline)
    return folder
