"""Gets a cell its lock, and writes a matrix's lock file."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path

from orchestrator.errors import InputError, NetworkError, NewerFormatError, SetupError
from orchestrator.locking.lock_file import (
    LockEntry,
    LockFile,
    age_warning,
    entry_for,
    floating_pins,
    inputs_of,
    read_lock_file,
    write_lock_file,
)
from orchestrator.locking.locker import Locker
from orchestrator.model.backend import Os
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.environment import TargetPlatform
from orchestrator.model.lock import Lock, Platform
from orchestrator.model.ports import Say
from orchestrator.model.versions import minor_version
from orchestrator.provision.kinds import kind_of
from orchestrator.system import network, this_machine
from orchestrator.system.cache import Memo
from orchestrator.system.full_disk import naming_full_disk
from orchestrator.system.public_records import public_lock
from orchestrator.system.this_machine import normal_arch


def target_platform_of(
    cell: Cell,
    offline: bool,
    say: Say,
    system: Os | None = None,
    arch: str | None = None,
    image: str | None = None,
) -> TargetPlatform:
    spec, system = cell.spec, system or this_machine.OS
    usual = (
        this_machine.ARCH
        if system == this_machine.OS
        else "aarch64"
        if system == "macos"
        else "x86_64"
    )
    platform = Platform(
        os=system,
        arch=normal_arch(arch or usual),
        python=minor_version(spec.python or this_machine.PYTHON),
    )
    return kind_of(spec).target_platform(cell, platform, image, offline, partial(say, cell.name))


def locks_from_file(path: Path, matrix: Matrix, cells: Sequence[Cell], say: Say) -> dict[str, Lock]:
    """For a command that takes no overrides."""
    if (stored := read_lock_file(path)).overrides:
        raise InputError(
            f"{path} was written by `plan` with overrides, and this command cannot apply overrides",
            "Use the lock file that `orchestrate lock` writes for the matrix.",
        )
    return {
        name: each.lock for name, each in entries_here(stored, path, matrix, cells, say).items()
    }


def entries_here(
    stored: LockFile, path: Path, matrix: Matrix, cells: Sequence[Cell], say: Say
) -> dict[str, LockEntry]:
    """`cells` are those that will run here. Inputs are those of the whole cell, with all its suites."""
    base, entries = Path(matrix.path).parent, {}
    whole = {cell.name: cell for cell in matrix.cells}
    for cell in (whole[cell.name] for cell in cells):
        platform = f"{this_machine.OS}-{this_machine.ARCH}"
        if not kind_of(cell.spec).brings_python:
            platform += f"-{minor_version(cell.spec.python or this_machine.PYTHON)}"
        entries[cell.name] = entry_for(stored, path, cell, base, platform)
        if warning := age_warning(entries[cell.name], cell):
            say(cell.name, f"warning: {warning}")
    return entries


@naming_full_disk()
def resolve_afresh(cell: Cell, locker: Locker, say: Say) -> Lock:
    """Without a network, the last answer stands in, unless a pin such as `nightly` asks for the newest."""
    target = target_platform_of(cell, locker.offline, say)
    memo = Memo(
        "locks",
        [str(locker.base), inputs_of(cell, locker.base), str(target.platform), target.image],
    )
    stored = memo.read() if kind_of(cell.spec).installs_packages else None
    last = public_lock(Lock.model_validate(stored)) if stored else None
    if last and locker.offline:
        return last
    try:
        with network.attempts(1 if last and not floating_pins(cell, last) else network.ATTEMPTS):
            lock = locker.lock(cell, target)
    except NetworkError:
        if last is None or floating_pins(cell, last):
            raise
        say(
            cell.name, "warning: the network cannot be reached, so the last run's versions are used"
        )
        return last
    memo.write(lock.stored())
    return lock


def write_lock(
    matrix: Matrix,
    cells: Sequence[Cell],
    path: Path,
    systems: Sequence[Os],
    arch: str | None,
    offline: bool,
    say: Say,
) -> dict[str, str]:
    """Locks the cells anew, and keeps the entries of other cells and platforms that still hold.

    Returns why a cell could not be locked.
    """
    base = Path(matrix.path).parent
    locker, problems = Locker(base, offline), {}
    try:
        old = read_lock_file(path).cells if path.exists() else {}
    except NewerFormatError:
        raise
    except InputError:
        old = {}
    entries: dict[str, dict[str, LockEntry]] = {}
    chosen = {cell.name for cell in cells}
    for cell in matrix.cells:
        entries[cell.name] = dict(old.get(cell.name, {}))
        if cell.name not in chosen:
            continue
        try:
            inputs = inputs_of(cell, base)
            entries[cell.name] = {
                key: each for key, each in entries[cell.name].items() if each.inputs == inputs
            }
            for system in [cell.spec.os] if cell.spec.os else systems or [this_machine.OS]:
                with naming_full_disk():
                    lock = locker.lock(cell, target_platform_of(cell, offline, say, system, arch))
                entries[cell.name][str(lock.platform)] = LockEntry(
                    made=date.today(), inputs=inputs, lock=lock
                )
                say(cell.name, f"locked for {lock.platform}: {_headline(lock)}")
        except SetupError as error:
            problems[cell.name] = str(error)
    if len(problems) < len(chosen):
        write_lock_file(path, {name: each for name, each in entries.items() if each})
    return problems


def _headline(lock: Lock) -> str:
    torch = [f"torch {version}"] if (version := lock.versions().get("torch")) else []
    commits = [f"{name} {commit[:12]}" for name, commit in lock.commits.items()]
    return ", ".join([*torch, f"{len(lock.packages) + len(lock.conda)} packages", *commits])


def lock_failure(problems: dict[str, str]) -> SetupError:
    return SetupError(
        "\n".join(f"{name} cannot be locked: {why}" for name, why in problems.items())
    )
