"""`shell`: a shell or one command in the environment of a cell, or of one result of a run."""

import contextlib
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.consent import consent_terms
from orchestrator.cli.flags import (
    Cells,
    IgnoreHost,
    LockPath,
    Offline,
    Suites,
    Tests,
    Trust,
    Update,
)
from orchestrator.cli.output import say
from orchestrator.cli.overrides import (
    Commits,
    Env,
    Index,
    Packages,
    Sources,
    Torch,
    Triton,
    pin_overrides,
)
from orchestrator.commands.shell.foreground import interact
from orchestrator.commands.shell.result_shell import ResultRequest, enter_result
from orchestrator.errors import InputError, Interrupted
from orchestrator.execution.runners.base import DebugMode
from orchestrator.locking.locker import Locker
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.overrides import PinOverrides
from orchestrator.model.ports import Say
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.cell_setup import OpenCell, open_cell
from orchestrator.pipeline.local_edits import notes_on_local_edits
from orchestrator.pipeline.locks import resolve_afresh
from orchestrator.pipeline.matrices import choose, open_matrix
from orchestrator.pipeline.pinned_cells import pin_cells
from orchestrator.pipeline.repro_input import is_run
from orchestrator.pipeline.run_request import RunRequest

app = typer.Typer()


@app.command(
    epilog="Example: orchestrate shell runs/last-night --test test_nn.py::TestNN::test_a --pdb"
)
def shell(
    origin: Annotated[
        Path, typer.Argument(metavar="MATRIX|RUN", help="A matrix file, or a run folder.")
    ],
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND...]", help="The command to run. Default: an interactive shell."
        ),
    ] = None,
    cell: Cells = None,
    suite: Suites = None,
    test: Tests = None,
    output: Annotated[
        bool, typer.Option("-s", help="Run the test instead of a shell, and show its output.")
    ] = False,
    pdb: Annotated[
        bool,
        typer.Option("--pdb", help="Run the test instead of a shell, and open pdb where it fails."),
    ] = False,
    gdb: Annotated[
        bool, typer.Option("--gdb", help="Run the test under gdb instead of opening a shell.")
    ] = False,
    commit: Commits = None,
    source: Sources = None,
    torch: Torch = None,
    index: Index = None,
    triton: Triton = None,
    package: Packages = None,
    env: Env = None,
    lock: LockPath = None,
    update: Update = False,
    trust: Trust = False,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
) -> None:
    """Open a shell in the environment of a cell or of one test.

    With a matrix file, the shell has the environment of one cell. With a run folder, the shell has
    the environment that one test had in that run, and a leased device. Put a command after `--` to
    run that command instead of a shell.

    Changes that you make in the checkouts last until the next run.
    """
    _refuse_together({"--pdb": pdb, "--gdb": gdb})
    _refuse_together({"-s, --pdb or --gdb": output or pdb or gdb, "a command": bool(command)})
    mode: DebugMode | None = "--pdb" if pdb else "--gdb" if gdb else "-s" if output else None
    overrides = pin_overrides(torch, index, triton, source, commit, package, env)
    # Left to themselves, they would end this process before it removes a container.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _leave)
    if is_run(str(origin)):
        _refuse_together({"a run": True, "--lock or --update": bool(lock) or update})
        request = ResultRequest(
            origin, test or (), cell or (), suite or (), command or (), mode, ignore_host
        )
        code = enter_result(request, overrides, consent_terms(trust, offline))
    elif test or mode:
        raise InputError(
            f"{mode or '--test'} needs the results of a run, but {origin} is not a run folder",
            "Give the folder of a run, such as one in runs/.",
        )
    else:
        whole = open_matrix(origin)
        chosen = _only_cell(choose(whole, cell or (), suite or ()))
        with opened(whole, chosen, lock, update, offline, say, overrides) as ready:
            code = _enter_cell(ready, command or ())
    raise typer.Exit(code if code >= 0 else 128 - code)


def _refuse_together(given: Mapping[str, bool]) -> None:
    if all(given.values()):
        raise InputError(" cannot be used with ".join(given), "Leave one of them out.")


def _leave(*_: object) -> None:
    raise Interrupted


@contextlib.contextmanager
def opened(
    matrix: Matrix,
    cell: Cell,
    lock: Path | None,
    update: bool,
    offline: bool,
    say: Say,
    overrides: PinOverrides | None = None,
) -> Iterator[OpenCell]:
    request = RunRequest(
        matrix=None,
        options=RunOptions(offline=offline),
        lock=lock,
        update=update,
        overrides=overrides or PinOverrides(),
    )
    base, pinned = Path(matrix.path).parent, pin_cells(matrix, [cell], request, say)
    (cell,) = pinned.cells
    for note in notes_on_local_edits(matrix, [cell]):
        say("note", note)
    locked = pinned.locks.get(cell.name) or resolve_afresh(cell, Locker(base, offline), say)
    with open_cell(cell, locked, base, offline, lambda text: say(cell.name, text)) as ready:
        yield ready


def _only_cell(cells: Sequence[Cell]) -> Cell:
    if len(cells) > 1:
        raise InputError(
            f"more than one cell matches: {', '.join(cell.name for cell in cells[:20])}",
            "Choose one with --cell.",
        )
    return cells[0]


def _enter_cell(ready: OpenCell, argv: Sequence[str]) -> int:
    """With one suite, in its folder and with its variables. Otherwise at the top of the checkouts."""
    cell, environment = ready.cell, ready.environment
    variables = dict(environment.variables)
    folder = str(ready.workspace.root) if cell.spec.sources else None
    if len(cell.suites) == 1:
        suite = ready.suite(next(iter(cell.suites)))
        folder, variables = suite.dir, variables | suite.env
    masks = filter(None, (cell.backend.mask, cell.backend.outer_mask))
    variables = {name: os.environ[name] for name in masks if name in os.environ} | variables
    return interact(environment, argv, variables, folder)
