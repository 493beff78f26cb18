"""`plan`: one lock for all machines, and the jobs that use it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import Cells, Offline, RequiredMatrix, Shards, Update
from orchestrator.cli.output import print_json, say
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
from orchestrator.model.ports import Say
from orchestrator.pipeline.builds import build_jobs, cell_builds
from orchestrator.pipeline.locks import lock_failure
from orchestrator.pipeline.matrices import choose, open_matrix
from orchestrator.pipeline.plan_lock import pin_once, pins_digest, planned_locks
from orchestrator.system import this_machine
from orchestrator.system.files import write_text

app = typer.Typer()


@app.command(epilog="Example: orchestrate plan matrix.yaml --shards 4 --lock plan.lock > plan.json")
def plan(
    matrix: RequiredMatrix,
    shards: Shards = 1,
    cell: Cells = None,
    lock: Annotated[
        Path, typer.Option(metavar="FILE", help="The lock to write, for each job's `run --lock`.")
    ] = Path("plan.lock"),
    builds: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a job for each `build` to this file."),
    ] = None,
    update: Update = False,
    offline: Offline = False,
) -> None:
    """Resolve the pins once, and print the jobs as JSON for a CI engine."""
    jobs, problems = _plan_matrix(matrix, cell or (), shards, lock, builds, update, offline, say)
    print_json(jobs.stored())
    if problems:
        raise lock_failure(problems)


def _plan_matrix(
    path: Path,
    patterns: Sequence[str],
    shards: int,
    lock: Path,
    builds_file: Path | None,
    update: bool,
    offline: bool,
    say: Say,
) -> tuple[CiPlan, dict[str, str]]:
    """A cell that cannot be locked gets no job, but stays among the planned cells, so `merge` misses it."""
    matrix = open_matrix(path)
    cells = choose(matrix, patterns)
    check_size(cells, shards)
    if lock.exists():
        try:
            read_lock_file(lock)
        except InputError:
            raise InputError(
                f"{lock} exists, and is not a lock file", "Choose another --lock."
            ) from None
    problems = pin_once(matrix, cells, lock, update, offline, say)
    if not (locked := [cell for cell in cells if cell.name not in problems]):
        raise lock_failure(problems)
    builds = []
    if builds_file:
        builds = _build_jobs(locked, lock, Path(matrix.path).parent, offline)
        write_text(builds_file, json.dumps({"include": [each.stored() for each in builds]}) + "\n")
    write_planned_cells(lock, pins := pins_digest(lock), cells, builds)
    return make_plan(locked, shards, lock, pins, this_machine.OS, builds), problems


def _build_jobs(cells: Sequence[Cell], lock: Path, base: Path, offline: bool) -> list[PlannedBuild]:
    jobs = build_jobs(cell_builds(cells, planned_locks(cells, lock), base, offline))
    served = {name: [each.cell for each in builds] for name, builds in jobs.items()}
    return plan_builds(served, lock, this_machine.OS)
