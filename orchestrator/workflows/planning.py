"""`plan`: one lock for all machines, and the jobs that use it."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import InputError, SetupError
from orchestrator.fleet.plan import Plan, arch_of, check_size, make_plan, system_of, write_roster
from orchestrator.locking.lock_file import age_warning, entry_for, read_lock_file, write_lock_file
from orchestrator.model.base import digest
from orchestrator.model.cell import Cell, Matrix
from orchestrator.system import this_machine
from orchestrator.workflows.matrices import choose, lock_path, open_matrix
from orchestrator.workflows.pinning import Say, write_lock


def pins_digest(lock: Path) -> str:
    """The same whenever the pins are, whatever the file's dates and line ends."""
    return digest(
        {
            cell: {platform: entry.lock.stored() for platform, entry in entries.items()}
            for cell, entries in read_lock_file(lock).cells.items()
        }
    )


def pin_once(
    matrix: Matrix, cells: Sequence[Cell], lock: Path, update: bool, offline: bool, say: Say
) -> dict[str, str]:
    """As in `run`, the matrix's own lock holds unless `update` is given.

    Returns why a cell could not be locked.
    """
    targets = {cell.name: (system_of(cell, this_machine.OS), arch_of(cell)) for cell in cells}
    if (own := lock_path(matrix)).exists() and not update:
        stored, base = read_lock_file(own), Path(matrix.path).parent
        for cell in (cell for cell in matrix.cells if cell.name in targets):
            platform = "-".join(filter(None, targets[cell.name]))
            if warning := age_warning(entry_for(stored, own, cell, base, platform), cell):
                say(cell.name, f"warning: {warning}")
        write_lock_file(lock, stored.cells)
        say(own.name, "its pins are used; --update resolves them afresh")
        return {}
    problems: dict[str, str] = {}
    for system, arch in dict.fromkeys(targets.values()):
        group = [cell for cell in cells if targets[cell.name] == (system, arch)]
        problems |= write_lock(matrix, group, lock, [system], arch, offline, say)
    return problems


def lock_failure(problems: dict[str, str]) -> SetupError:
    return SetupError(
        "\n".join(f"{name} cannot be locked: {why}" for name, why in problems.items())
    )


def plan_matrix(
    path: Path,
    patterns: Sequence[str],
    shards: int,
    lock: Path,
    update: bool,
    offline: bool,
    say: Say,
) -> tuple[Plan, dict[str, str]]:
    """A cell that cannot be locked gets no job, but stays on the roster, so `merge` misses it."""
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
    write_roster(lock, pins := pins_digest(lock), cells)
    return make_plan(locked, shards, lock, pins, this_machine.OS), problems
