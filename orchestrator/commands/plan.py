"""`plan`: one lock for all machines, and the jobs that use it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import Cells, Offline, RequiredMatrix, Shards, Update
from orchestrator.cli.output import print_json, say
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
from orchestrator.errors import InputError
from orchestrator.fleet.plan import (
    CiPlan,
    PlannedBuild,
    check_size,
    make_plan,
    plan_builds,
    write_planned_cells,
)
from orchestrator.locking.lock_file import read_lock_file
from orchestrator.model.cell import Cell
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.builds import build_jobs, cell_builds
from orchestrator.pipeline.locks import lock_failure
from orchestrator.pipeline.matrices import choose, open_matrix
from orchestrator.pipeline.plan_lock import as_planned, pin_once, pins_digest
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.system import this_machine
from orchestrator.system.files import write_text

app = typer.Typer()


@app.command(epilog="Example: orchestrate plan matrix.yaml --shards 4 --lock plan.lock > plan.json")
def plan(
    matrix: RequiredMatrix,
    shards: Shards = 1,
    cell: Cells = None,
    commit: Commits = None,
    source: Sources = None,
    torch: Torch = None,
    index: Index = None,
    triton: Triton = None,
    package: Packages = None,
    env: Env = None,
    compare_base: CompareBase = False,
    base_commit: BaseCommits = None,
    lock: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="The lock file to write. Give it to each job with `run --lock`."
        ),
    ] = Path("plan.lock"),
    builds: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the build jobs to this file, as JSON."),
    ] = None,
    update: Update = False,
    offline: Offline = False,
) -> None:
    """Split a matrix into jobs for a CI engine.

    The command resolves the pins once, writes them to a lock file, and prints the jobs as JSON.
    """
    request = RunRequest(
        matrix=matrix,
        cells=cell or (),
        options=RunOptions(offline=offline),
        update=update,
        overrides=pin_overrides(torch, index, triton, source, commit, package, env, base_commit),
        compare_base=compare_base,
    )
    jobs, problems = _plan_matrix(request, shards, lock, builds)
    print_json(jobs.stored())
    if problems:
        raise lock_failure(problems)


def _plan_matrix(
    request: RunRequest, shards: int, lock: Path, builds_file: Path | None
) -> tuple[CiPlan, dict[str, str]]:
    """A cell that cannot be locked gets no job, but stays among the planned cells, so `merge` misses it."""
    matrix = open_matrix(request.matrix)
    cells = choose(matrix, request.cells)
    check_size(cells, shards)
    if builds_file and builds_file.resolve() in (lock.resolve(), Path(matrix.path).resolve()):
        raise InputError(f"--builds would overwrite {builds_file}", "Choose another file.")
    if lock.exists():
        try:
            read_lock_file(lock)
        except InputError:
            raise InputError(
                f"{lock} exists, and is not a lock file", "Choose another --lock."
            ) from None
    problems = pin_once(matrix, cells, lock, request, say)
    if not (locked := [cell for cell in cells if cell.name not in problems]):
        raise lock_failure(problems)
    builds = []
    if builds_file:
        builds = _build_jobs(locked, lock, Path(matrix.path).parent, request.options.offline)
        write_text(builds_file, json.dumps({"include": [each.stored() for each in builds]}) + "\n")
    write_planned_cells(lock, pins := pins_digest(lock), cells, builds)
    return make_plan(locked, shards, lock, pins, this_machine.OS, builds), problems


def _build_jobs(cells: Sequence[Cell], lock: Path, base: Path, offline: bool) -> list[PlannedBuild]:
    jobs = build_jobs(cell_builds(as_planned(cells, lock), base, offline))
    served = {name: [b.cell for b in builds if not b.is_base] for name, builds in jobs.items()}
    return plan_builds(served, lock, this_machine.OS)
