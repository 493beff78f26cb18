"""The one lock that all jobs of a plan or a submission use."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import InputError, SetupError
from orchestrator.fleet.plan import arch_of, system_of
from orchestrator.locking.lock_file import (
    LockFile,
    age_warning,
    entry_for,
    read_lock_file,
    write_lock_file,
)
from orchestrator.locking.locker import Locker
from orchestrator.model.base import digest
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.lock import differences
from orchestrator.model.overrides import PinOverrides
from orchestrator.model.ports import Say
from orchestrator.model.run import BaseCell
from orchestrator.model.versions import minor_version
from orchestrator.pipeline.locks import write_lock
from orchestrator.pipeline.matrices import lock_path
from orchestrator.pipeline.pinned_cells import (
    PinnedCells,
    check_comparison,
    moved_lock,
    of_base,
    with_overrides,
)
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.reproduce.overrides import overridden
from orchestrator.system import this_machine
from orchestrator.system.secrets import public_location, public_text
from orchestrator.system.text import first_names


def pins_digest(lock: Path) -> str:
    """The same whenever the pins are, whatever the file's dates and line ends."""
    stored = read_lock_file(lock)

    def pins(side: str) -> object:
        return {
            cell: {platform: entry.stored().get(side) for platform, entry in entries.items()}
            for cell, entries in stored.cells.items()
        }

    if not stored.overrides:
        return digest(pins("lock"))
    return digest([stored.overrides.stored(), *map(pins, ("lock", "overridden", "base"))])


def _planned_platform(stored: LockFile, cell: Cell) -> str:
    """That of the entry which the cell's runner will take, whatever this machine is."""
    entries, arch = stored.cells[cell.name], arch_of(cell) or this_machine.ARCH
    system = system_of(cell, this_machine.OS)
    python = minor_version(cell.spec.python or this_machine.PYTHON)

    def fit(key: str) -> tuple[bool, ...]:
        platform = entries[key].lock.platform
        return platform.os == system, platform.arch == arch, platform.python == python

    return max(entries, key=fit)


def as_planned(cells: Sequence[Cell], lock: Path) -> PinnedCells:
    """What `pin_cells` will give the runner of each cell."""
    stored = read_lock_file(lock)
    pinned = PinnedCells(
        [overridden(cell, stored.overrides) for cell in cells], env=stored.overrides.env
    )
    for cell in cells:
        entry = stored.cells[cell.name][_planned_platform(stored, cell)]
        pinned.locks[cell.name] = entry.overridden or entry.lock
        if entry.base:
            base = overridden(cell, of_base(stored.overrides))
            pinned.base[cell.name] = BaseCell(cell=base, lock=entry.base)
    return pinned


def pin_once(
    matrix: Matrix, cells: Sequence[Cell], lock: Path, request: RunRequest, say: Say
) -> dict[str, str]:
    """Writes `lock`, with the request's overrides. Returns why a cell could not be locked."""
    check_comparison(request, request.overrides)
    with_overrides(cells, request.overrides)  # a wrong flag must not cost a resolution
    if request.overrides and lock.resolve() == lock_path(matrix).resolve():
        raise InputError(
            f"{lock} is the matrix's own lock file, and overrides are never written to it",
            "Give --lock another file name.",
        )
    problems = _write_own_pins(matrix, cells, lock, request.update, request.options.offline, say)
    if request.overrides and (locked := {cell.name for cell in cells} - problems.keys()):
        whole = [cell for cell in matrix.cells if cell.name in locked]
        locker = Locker(Path(matrix.path).parent, request.options.offline)
        problems |= _add_overrides(whole, lock, request, locker, say)
    return problems


def _write_own_pins(
    matrix: Matrix, cells: Sequence[Cell], lock: Path, update: bool, offline: bool, say: Say
) -> dict[str, str]:
    """As in `run`, the matrix's own lock holds unless `update` is given."""
    targets = {cell.name: (system_of(cell, this_machine.OS), arch_of(cell)) for cell in cells}
    if (own := lock_path(matrix)).exists() and not update:
        stored, base = read_lock_file(own), Path(matrix.path).parent
        for cell in (cell for cell in matrix.cells if cell.name in targets):
            platform = "-".join(filter(None, targets[cell.name]))
            if warning := age_warning(entry_for(stored, own, cell, base, platform), cell):
                say(cell.name, f"warning: {warning}")
        write_lock_file(lock, stored.cells)
        say(own.name, "using the pins of this lock file; add --update to resolve them again")
        return {}
    problems: dict[str, str] = {}
    for system, arch in dict.fromkeys(targets.values()):
        group = [cell for cell in cells if targets[cell.name] == (system, arch)]
        problems |= write_lock(matrix, group, lock, [system], arch, offline, say)
    return problems


def _add_overrides(
    cells: Sequence[Cell], lock: Path, request: RunRequest, locker: Locker, say: Say
) -> dict[str, str]:
    """They are resolved here and not in the jobs, since a branch may move between two of those."""
    stored, flags, problems = read_lock_file(lock), request.overrides, {}
    for cell in cells:
        entries, platform = stored.cells[cell.name], _planned_platform(stored, cell)
        own, base = entries[platform].lock, None
        try:
            moved = moved_lock(cell, own, flags, locker, say)
            if request.compare_base:
                base = moved_lock(cell, own, of_base(flags), locker, say)
        except SetupError as error:
            problems[cell.name] = str(error)
            continue
        entries[platform] = entries[platform].model_copy(update={"overridden": moved, "base": base})
        if changes := differences((base or own).pins(), moved.pins()):
            say(cell.name, f"overridden: {first_names(changes, 5)}")
    write_lock_file(lock, stored.cells, _public(flags))
    return problems


def _public(flags: PinOverrides) -> PinOverrides:
    """The flags were read before the matrix, whose `pass_env` says what else is a secret."""
    return PinOverrides(
        torch=flags.torch and public_location(flags.torch),
        index=flags.index and public_location(flags.index),
        triton=flags.triton and public_location(flags.triton),
        sources={name: public_location(url) for name, url in flags.sources.items()},
        commits=flags.commits,
        packages=list(map(public_location, flags.packages)),
        env={name: public_text(value) for name, value in flags.env.items()},
        base_commits=flags.base_commits,
    )
