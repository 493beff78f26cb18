"""Gives the chosen cells their locks, with the overrides of the command line or of a plan."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import InputError, nearest
from orchestrator.locking.lock_file import LockEntry, read_lock_file
from orchestrator.locking.locker import Locker
from orchestrator.locking.pin_update import PinUpdater
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.job import Selection
from orchestrator.model.lock import Lock
from orchestrator.model.overrides import PinOverrides
from orchestrator.model.ports import Say
from orchestrator.model.run import BaseCell, RunOptions, RunRecord
from orchestrator.pipeline.local_edits import notes_on_local_edits
from orchestrator.pipeline.locks import entries_here, resolve_afresh, target_platform_of
from orchestrator.pipeline.matrices import lock_path
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.pipeline.runs import new_record
from orchestrator.reproduce.origin import OWN, marked
from orchestrator.reproduce.overrides import overridden, package_name
from orchestrator.system.full_disk import naming_full_disk
from orchestrator.system.public_records import public_cells
from orchestrator.system.secrets import passed_among, redact


@dataclass(frozen=True)
class PinnedCells:
    """Cells as they will run."""

    cells: list[Cell]
    locks: dict[str, Lock] = field(default_factory=dict)
    """A cell that has none is resolved when it is set up."""
    base: dict[str, BaseCell] = field(default_factory=dict)
    """For `--compare-base`."""
    env: dict[str, str] = field(default_factory=dict)
    """What `--env` has set in them."""

    def only(self, cell: Cell) -> "PinnedCells":
        base = {name: each for name, each in self.base.items() if name == cell.name}
        return PinnedCells([cell], {cell.name: self.locks[cell.name]}, base, self.env)


def with_overrides(cells: Sequence[Cell], flags: PinOverrides) -> list[Cell]:
    _check_flags(cells, flags)
    return _changed(cells, flags)


def _check_flags(cells: Sequence[Cell], flags: PinOverrides) -> None:
    known = {name for cell in cells for name in cell.spec.sources}
    for name in (*flags.sources, *flags.commits, *flags.base_commits):
        if name not in known:
            raise InputError(f"no selected cell has the source '{name}'", nearest(name, known))
    passed = [pattern for cell in cells for pattern in cell.spec.pass_env]
    for name in passed_among(flags.env, passed):
        raise InputError(
            f"{name} is in `pass_env`, so its value is a secret, and --env would store it in files",
            f"Set {name} in your shell instead.",
        )


def _changed(cells: Sequence[Cell], flags: PinOverrides) -> list[Cell]:
    return public_cells([overridden(cell, flags) for cell in cells]) if flags else list(cells)


def of_base(flags: PinOverrides) -> PinOverrides:
    return PinOverrides(commits=flags.base_commits)


@naming_full_disk()
def moved_lock(cell: Cell, lock: Lock, flags: PinOverrides, locker: Locker, say: Say) -> Lock:
    """`cell` and `lock` are the matrix's own. Only what the flags name moves, and what follows it."""
    changed = overridden(cell, flags)
    # Another URL can give a branch another tip. It does not change what a wheel or a file says.
    sources = [
        name
        for name, source in changed.spec.sources.items()
        if name in flags.commits or (name in flags.sources and not source.commit_from)
    ]
    packages = [*map(package_name, flags.packages), *["torch"] * bool(flags.torch or flags.index)]
    if not (sources or packages or flags.triton):
        return lock
    os, arch = lock.platform.os, lock.platform.arch
    target = target_platform_of(cell, locker.offline, say, os, arch, lock.image)
    return PinUpdater(cell, lock, locker, target).towards(changed, sources, packages)


def pin_cells(
    matrix: Matrix,
    cells: Sequence[Cell],
    request: RunRequest,
    say: Say,
    elsewhere: Collection[str] = (),
) -> PinnedCells:
    """The cells that can only run `elsewhere` get no lock. No lock file is written."""
    flags, path = request.overrides, request.lock or lock_path(matrix)
    here, entries = [cell for cell in cells if cell.name not in elsewhere], dict[str, LockEntry]()
    is_planned = False
    if request.lock or (path.exists() and not request.update):
        stored = read_lock_file(path)
        if is_planned := bool(stored.overrides):
            if flags and flags != stored.overrides:
                raise InputError(
                    f"{path} was written by `plan` with different overrides",
                    "Remove the override flags. The jobs of a plan read the overrides from this lock file.",
                )
            flags = stored.overrides
        entries = entries_here(stored, path, matrix, here, say)
    check_comparison(request, flags)
    # A plan's flags may name a source of a cell that another of its jobs runs.
    _check_flags(matrix.cells if is_planned else cells, flags)
    pinned = PinnedCells(_changed(cells, flags), env=flags.env)
    locker = Locker(Path(matrix.path).parent, request.options.offline)
    whole = {cell.name: cell for cell in matrix.cells}
    for cell in here:
        name, entry = cell.name, entries.get(cell.name)
        if not entry and not request.compare_base:
            continue
        own = entry.lock if entry else resolve_afresh(whole[name], locker, say)
        lock, base = (entry.overridden, entry.base) if entry and is_planned else (None, None)
        if is_planned and not lock:
            raise InputError(
                f"{path} was written by `plan`, and has no lock for the cell {name} on {own.platform}",
                "Include that cell in the plan, and set its system and architecture in `os` or `runs_on`.",
            )
        pinned.locks[name] = lock or moved_lock(whole[name], own, flags, locker, say)
        if request.compare_base or base:
            base = base or moved_lock(whole[name], own, of_base(flags), locker, say)
            pinned.base[name] = BaseCell(cell=overridden(cell, of_base(flags)), lock=base)
    return pinned


def record_of(
    matrix: Matrix, pinned: PinnedCells, selection: Selection, options: RunOptions
) -> RunRecord:
    """The first record of a run of the user's own matrix."""
    record = new_record(matrix, pinned.cells, pinned.locks, selection, options)
    remarks = [redact(f"--env sets {name}={value}") for name, value in pinned.env.items()]
    remarks += notes_on_local_edits(matrix, pinned.cells)
    changes = {"base": pinned.base, "remarks": remarks}
    return marked(record.model_copy(update=changes), OWN)


def check_comparison(request: RunRequest, flags: PinOverrides) -> None:
    if request.compare_base and not flags:
        raise InputError(
            "--compare-base needs an override to compare with the matrix's own pins",
            "Add an override, such as --commit NAME=REF.",
        )
    if request.overrides.base_commits and not request.compare_base:
        raise InputError("--base-commit works only with --compare-base", "Add --compare-base.")
