"""The jobs of a plan, as a CI engine takes them."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

from orchestrator.errors import InputError, nearest
from orchestrator.model.backend import Os
from orchestrator.model.base import FORMAT_VERSION, Model, digest
from orchestrator.model.cell import Cell
from orchestrator.provision.kinds import kind_of
from orchestrator.system.files import read_text, write_text
from orchestrator.system.validation import load_stored, validate

MAX_JOBS = 256
"""GitHub's limit for one matrix."""


class PlannedJob(Model):
    """One shard of one cell, as an entry of a CI engine's matrix."""

    cell: str
    shard: str
    runs_on: list[str] = []
    artifact: str = ""
    """Unique, and safe as the name of an artifact or a folder on any system."""
    lock: str = ""
    pins: str = ""
    """A digest of what the lock holds."""
    wheels: str = ""
    """The artifact of the build job that it needs, if it needs one."""


class PlannedBuild(Model):
    """The job that builds the wheels of some cells, as an entry of a CI engine's matrix."""

    artifact: str
    """Also its name, for `build --job`."""
    cells: list[str]
    runs_on: list[str]
    lock: str


class CiPlan(Model):
    """What `plan` prints."""

    include: list[PlannedJob]


class PlannedCells(Model):
    """Lies beside a plan's lock, so that each job can record what the whole consists of."""

    version: int
    pins: str
    cells: dict[str, list[str]]
    builds: dict[str, list[str]] = {}
    """The cells of each build job."""


def _label_words(cell: Cell) -> set[str]:
    return {word for label in cell.spec.runs_on for word in re.split(r"[\W_]", label.lower())}


def arch_of(cell: Cell) -> str | None:
    """As far as its labels tell, such as `ARM64` and `ubuntu-24.04-arm`."""
    words = _label_words(cell)
    if words & {"arm", "arm64", "aarch64"}:
        return "aarch64"
    return "x86_64" if words & {"x64", "x86", "amd64"} else None


def system_of(cell: Cell, default: Os) -> Os:
    """A cell without `os` may still name one among its labels, as in `windows-2022`."""
    words = _label_words(cell)
    words |= {"linux"} if "ubuntu" in words else set()
    words |= set(filter(None, [kind_of(cell.spec).own_system]))
    named: list[Os] = [system for system in get_args(Os) if system in words]
    return cell.spec.os or (named[0] if len(named) == 1 else default)


def artifact_name(cell: str, number: int, shards: int) -> str:
    plain = re.sub(r"[^A-Za-z0-9]+", "-", cell)[:60].strip("-")
    return f"shard-{plain}-{digest(cell)[:6]}-{number}of{shards}"


def check_size(cells: Sequence[Cell], shards: int) -> None:
    if len(cells) * shards > MAX_JOBS:
        most = MAX_JOBS // len(cells)
        raise InputError(
            f"with --shards {shards} there are {len(cells) * shards} jobs, but a plan can have at most {MAX_JOBS}",
            f"Use --shards {most}, or fewer cells." if most else "Choose fewer cells with --cell.",
        )


def _labels(cell: Cell, default: Os) -> list[str]:
    return cell.spec.runs_on or ["self-hosted", system_of(cell, default)]


def plan_builds(jobs: Mapping[str, Sequence[Cell]], lock: Path, default: Os) -> list[PlannedBuild]:
    """Of cells that share a job, the first that has `build_runs_on` chooses the runner."""
    return [
        PlannedBuild(
            artifact=name,
            cells=[cell.name for cell in cells],
            runs_on=next(
                (cell.spec.build_runs_on for cell in cells if cell.spec.build_runs_on),
                _labels(cells[0], default),
            ),
            lock=lock.as_posix(),
        )
        for name, cells in jobs.items()
    ]


def make_plan(
    cells: Sequence[Cell],
    shards: int,
    lock: Path,
    pins: str,
    default: Os,
    builds: Sequence[PlannedBuild] = (),
) -> CiPlan:
    wheels = {name: build.artifact for build in builds for name in build.cells}
    return CiPlan(
        include=[
            PlannedJob(
                cell=cell.name,
                shard=f"{number}/{shards}",
                runs_on=_labels(cell, default),
                artifact=artifact_name(cell.name, number, shards),
                lock=lock.as_posix(),
                pins=pins,
                wheels=wheels.get(cell.name, ""),
            )
            for cell in cells
            for number in range(1, shards + 1)
        ]
    )


def read_plan(path: Path) -> CiPlan:
    save = "Save the output of `orchestrate plan` to a file, and give that file."
    try:
        tree = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {error}", save) from None
    if not isinstance(tree, dict) or not tree.get("include"):
        raise InputError(f"{path}: is not a plan: it has no jobs under `include`", save)
    return validate(CiPlan, tree, path)


def _planned_cells_file(lock: Path) -> Path:
    return lock.with_name(f"{lock.name}.cells")


def write_planned_cells(
    lock: Path, pins: str, cells: Sequence[Cell], builds: Sequence[PlannedBuild] = ()
) -> None:
    suites = {cell.name: list(cell.suites) for cell in cells}
    jobs = {build.artifact: build.cells for build in builds}
    planned = PlannedCells(version=FORMAT_VERSION, pins=pins, cells=suites, builds=jobs)
    write_text(_planned_cells_file(lock), json.dumps(planned.stored(), indent=1) + "\n")


def _read_planned_cells(lock: Path) -> PlannedCells | None:
    file = _planned_cells_file(lock)
    return load_stored(PlannedCells, file, "the list of a plan's cells") if file.is_file() else None


def cells_of_build_job(lock: Path, job: str) -> list[str]:
    if (planned := _read_planned_cells(lock)) is None or not planned.builds:
        raise InputError(
            f"no build jobs are listed in {_planned_cells_file(lock)}",
            "Run `orchestrate plan` with --builds, and keep that file beside its lock.",
        )
    if job not in planned.builds:
        raise InputError(f"the plan has no build job '{job}'", nearest(job, planned.builds))
    return planned.builds[job]


def planned_with(lock: Path, pins: str) -> dict[str, list[str]]:
    """Nothing, unless `plan` wrote this very lock."""
    planned = _read_planned_cells(lock)
    return planned.cells if planned and planned.pins == pins else {}
