"""`submit`: a run folder for each shard, a Slurm job that resumes it, and a merge at the end."""

import time
from collections.abc import Sequence
from dataclasses import replace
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
    Offline,
    Out,
    Shards,
    Suites,
    Update,
    Workers,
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
from orchestrator.commands.submit.job_monitor import JobMonitor, cancel_jobs
from orchestrator.commands.submit.slurm_jobs import jobs_of
from orchestrator.errors import InputError
from orchestrator.fleet import slurm
from orchestrator.fleet.plan import artifact_name, check_size, system_of
from orchestrator.model.cell import Cell
from orchestrator.model.job import Selection
from orchestrator.model.overrides import PinOverrides
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.baseline import keep_baseline
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.local_edits import notes_on_local_edits
from orchestrator.pipeline.locks import lock_failure
from orchestrator.pipeline.matrices import choose, open_matrix
from orchestrator.pipeline.merge import merge_runs
from orchestrator.pipeline.pinned_cells import pin_cells, record_of
from orchestrator.pipeline.plan_lock import pin_once
from orchestrator.pipeline.result_sets import read_result_set
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.pipeline.runs import FinishedRun
from orchestrator.pipeline.shard_durations import ShardDurations
from orchestrator.reports.progress import Display
from orchestrator.runs.discovery import run_folders
from orchestrator.runs.folder import RunFolder, refuse_writing_over
from orchestrator.system import stop_flag, this_machine
from orchestrator.system.cache import try_lock
from orchestrator.system.command_text import command
from orchestrator.system.files import file_name, remove
from orchestrator.system.validation import validate

_SHARDS = "shards"

app = typer.Typer()


@app.command(epilog="Example: orchestrate submit matrix.yaml --shards 8 --durations runs/last")
def submit(
    matrix: Annotated[
        Path,
        typer.Argument(
            metavar="MATRIX",
            help="A matrix file, or the folder of an interrupted `submit` to resume.",
        ),
    ],
    shards: Shards = 1,
    cell: Cells = None,
    suite: Suites = None,
    keyword: Keyword = None,
    commit: Commits = None,
    source: Sources = None,
    torch: Torch = None,
    index: Index = None,
    triton: Triton = None,
    package: Packages = None,
    env: Env = None,
    compare_base: CompareBase = False,
    base_commit: BaseCommits = None,
    durations: DurationsRun = None,
    baseline: BaselineRun = None,
    restarts: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="How many times a killed job is submitted again."),
    ] = 3,
    workers: Workers = None,
    out: Out = None,
    lock: LockPath = None,
    update: Update = False,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
) -> None:
    """Run a matrix on a Slurm cluster.

    The command submits a job for each shard of each cell, waits for the jobs, and merges the results.
    """
    request = RunRequest(
        matrix=matrix,
        cells=cell or (),
        suites=suite or (),
        selection=validate(Selection, {"keyword": keyword}, "-k"),
        options=RunOptions(workers=workers, ignore_host=ignore_host, offline=offline),
        out=out,
        lock=lock,
        update=update,
        durations=durations,
        baseline=baseline,
        overrides=pin_overrides(torch, index, triton, source, commit, package, env, base_commit),
        compare_base=compare_base,
    )
    if not matrix.is_dir():
        conclude(_submit_matrix(request, shards, restarts, Display()))
    elif request == RunRequest(matrix=matrix) and shards == 1:
        conclude(_go_on(matrix, restarts, Display()))
    else:
        raise InputError(
            f"{matrix} is a folder, so `submit` resumes it with its original options",
            "Remove all options except --restarts.",
        )


def _submit_matrix(
    request: RunRequest, shards: int, restarts: int, display: Display
) -> FinishedRun:
    matrix = open_matrix(request.matrix)
    cells = choose(matrix, request.cells, request.suites)
    check_size(cells, shards)
    _check_cells(cells, display)
    ExpectationsLoader(request.options.offline).check_local_files(cells)
    durations = ShardDurations(request.durations, shards) if request.durations else None
    baseline = read_result_set(request.baseline) if request.baseline else None
    stem = file_name(Path(matrix.path).stem)
    out = request.out or Path("runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{stem}")
    if (out / _SHARDS).exists() or (out / "run.json").exists():
        raise InputError(
            f"{out} already contains a run",
            f"Choose another --out, or resume that run with `{_going_on(out)}`.",
        )
    refuse_writing_over(out)  # now, and not when the jobs have ended and are merged
    slurm.check_available()
    if request.lock is None:
        if problems := pin_once(matrix, cells, lock := out / "plan.lock", request, display.say):
            raise lock_failure(problems)
        request = replace(request, lock=lock, update=False, overrides=PinOverrides())
    pinned = pin_cells(matrix, cells, request, display.say)
    for remark in notes_on_local_edits(matrix, pinned.cells):
        display.say("note", remark)
    planned = {cell.name: list(cell.suites) for cell in cells}
    # Moved into place when whole, so that an interruption cannot leave half a plan.
    remove(draft := out / f".{_SHARDS}")
    for cell in pinned.cells:
        for number in range(1, shards + 1):
            selection = request.selection.model_copy(update={"shard": (number, shards)})
            record = record_of(matrix, pinned.only(cell), selection, request.options)
            folder = RunFolder.create(
                draft / artifact_name(cell.name, number, shards),
                record.model_copy(update={"planned": planned}),
            )
            if durations:
                durations.copy_into(folder)
            if baseline:
                keep_baseline(folder, baseline)
    draft.rename(out / _SHARDS)
    return _go_on(out, restarts, display)


def _going_on(out: Path) -> str:
    return command(["orchestrate", "resume" if (out / "run.json").exists() else "submit", str(out)])


def _check_cells(cells: Sequence[Cell], display: Display) -> None:
    for cell in cells:
        if (system := system_of(cell, this_machine.OS)) != this_machine.OS:
            raise InputError(
                f"{cell.name} needs {system}, and the cluster runs {this_machine.OS}",
                "Choose the other cells with --cell.",
            )
        slurm.sbatch_options(cell, is_build=True)  # now, and not when other jobs are running
        if not slurm.asks_for_devices(cell) and cell.backend.has_devices:
            display.say(cell.name, "warning: its `slurm` settings ask for no device; add `gres`")


def _go_on(out: Path, restarts: int, display: Display) -> FinishedRun:
    """Adopts the jobs that are still queued, and submits those that have not ended."""
    if (out / "run.json").exists():
        raise InputError(
            f"{out} has already been merged",
            f"To finish the run on this machine, use `{_going_on(out)}`.",
        )
    if not (paths := list(run_folders(out / _SHARDS))):
        raise InputError(
            f"{out} contains no submitted run",
            "Give a matrix file, or the --out of an earlier `submit`.",
        )
    slurm.check_available()
    if (lock := try_lock(out / ".submitting")) is None:
        raise InputError(
            f"another `submit` is watching {out}", "Wait for it to finish, or stop it with Ctrl-C."
        )
    try:
        jobs = jobs_of(list(map(RunFolder.open, paths)), out / "wheels")
        with stop_flag.scope():
            try:
                JobMonitor(out, jobs, restarts, display).until_ended()
            except BaseException:
                cancel_jobs(jobs, display)
                display.print(f"To resume: {_going_on(out)}")
                stop_flag.check()  # Ctrl-C also ends an sbatch, whose error would hide it
                raise
    finally:
        lock.release()
    return merge_runs(paths, out)
