"""The one lock that all jobs of a plan or a submission use."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.fleet.plan import arch_of, system_of
from orchestrator.locking.lock_file import age_warning, entry_for, read_lock_file, write_lock_file
from orchestrator.model.base import digest
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Say
from orchestrator.model.versions import minor_version
from orchestrator.pipeline.locks import write_lock
from orchestrator.pipeline.matrices import lock_path
from orchestrator.system import this_machine


def pins_digest(lock: Path) -> str:
    """The same whenever the pins are, whatever the file's dates and line ends."""
    return digest(
        {
            cell: {platform: entry.lock.stored() for platform, entry in entries.items()}
            for cell, entries in read_lock_file(lock).cells.items()
        }
    )


def planned_locks(cells: Sequence[Cell], lock: Path) -> dict[str, Lock]:
    """The lock that each cell's runner will take from the file, whatever this machine is."""
    stored, locks = read_lock_file(lock), {}
    for cell in cells:
        system, arch = system_of(cell, this_machine.OS), arch_of(cell)
        python = minor_version(cell.spec.python or this_machine.PYTHON)
        locks[cell.name] = max(
            (entry.lock for entry in stored.cells[cell.name].values()),
            key=lambda each: (
                each.platform.os == system,
                each.platform.arch == (arch or this_machine.ARCH),
                each.platform.python == python,
            ),
        )
    return locks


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
