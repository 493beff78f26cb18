"""`doctor`, `shell` and `cache`."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.errors import InputError, SetupError
from orchestrator.hardware.host import Inspector
from orchestrator.locking.resolving import Locker
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.host import Host
from orchestrator.provision.environments import existing_interpreter
from orchestrator.provision.pruning import cache_usage, prune
from orchestrator.workflows.matrices import lock_path
from orchestrator.workflows.opening import OpenCell, open_cell
from orchestrator.workflows.pinning import Say, locks_from_file, resolve_afresh

__all__ = ["cache_usage", "diagnose", "enter_cell", "only_cell", "opened", "prune"]


def diagnose(cells: Sequence[Cell]) -> Iterator[tuple[Cell, Host, list[str]]]:
    """Each cell with the reasons why this host cannot run it. Nothing is downloaded."""
    inspector = Inspector()
    for cell in cells:
        host, problems = inspector.inspect(cell)
        if cell.spec.sources and not shutil.which("git"):
            problems.append("git is not installed")
        scripts = [each for each in cell.spec.activate if not each.startswith("{")]
        try:
            if cell.spec.kind == "container" and not problems:
                from orchestrator.provision.container import check_host_paths
                from orchestrator.provision.docker_engine import Engine

                check_host_paths(cell)
                Engine(offline=True, say=print)
            elif not problems:
                problems += [
                    f"there is no script {each}" for each in scripts if not os.path.isfile(each)
                ]
                if cell.spec.kind == "existing" and not problems:
                    existing_interpreter(cell)
        except SetupError as error:
            problems.append(str(error).replace("\n", ". "))
        yield cell, host, problems


@contextlib.contextmanager
def opened(
    matrix: Matrix, cell: Cell, lock: Path | None, update: bool, offline: bool, say: Say
) -> Iterator[OpenCell]:
    base, path = Path(matrix.path).parent, lock or lock_path(matrix)
    if lock or (path.exists() and not update):
        locked = locks_from_file(path, matrix, [cell], say)[cell.name]
    else:
        locked = resolve_afresh(cell, Locker(base, offline), say)
    with open_cell(cell, locked, base, offline, lambda text: say(cell.name, text)) as ready:
        yield ready


def only_cell(cells: Sequence[Cell]) -> Cell:
    if len(cells) > 1:
        raise InputError(
            f"this could be any of: {', '.join(cell.name for cell in cells[:20])}",
            "Choose one with --cell.",
        )
    return cells[0]


def enter_cell(ready: OpenCell, argv: Sequence[str]) -> int:
    """With one suite, in its folder and with its variables. Otherwise at the top of the checkouts."""
    cell, environment = ready.cell, ready.environment
    variables = dict(environment.variables)
    folder = str(ready.workspace.root) if cell.spec.sources else None
    if len(cell.suites) == 1:
        suite = ready.suite(next(iter(cell.suites)))
        folder, variables = suite.dir, variables | suite.env
    masks = filter(None, (cell.backend.mask, cell.backend.outer_mask, "TERM"))
    return environment.launcher.interact(
        argv, {name: os.environ[name] for name in masks if name in os.environ} | variables, folder
    )
