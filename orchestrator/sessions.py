"""nox sessions for the cells of matrices. `add_sessions` is the whole public Python API."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import nox

from orchestrator.errors import InputError
from orchestrator.pipeline.matrices import open_matrix

__all__ = ["add_sessions"]


def add_sessions(*paths: str | os.PathLike[str]) -> list[str]:
    """Adds a session `MATRIX/CELL`, tagged `MATRIX`, for each cell, and returns their names.

    A path is a matrix file or a folder of them. Bare `nox` runs none of these sessions.
    """
    names: list[str] = []
    for path in map(Path, paths):
        for file in (
            sorted([*path.glob("*.yaml"), *path.glob("*.yml")]) if path.is_dir() else [path]
        ):
            try:
                cells = {
                    f"{file.stem}/{cell.name}": ["--cell", cell.name]
                    for cell in open_matrix(file).cells
                }
            except InputError:
                cells = {
                    file.stem: []
                }  # a broken matrix hides no other session, and says why when run
            for name, arguments in cells.items():
                nox.session(name=name, python=False, default=False, tags=[file.stem])(
                    _session(file, arguments)
                )
            names += cells
    return names


def _session(file: Path, arguments: list[str]) -> Callable[[nox.Session], None]:
    argv = [sys.executable, "-m", "orchestrator", "run", str(file.absolute()), *arguments]

    def run_cell(session: nox.Session) -> None:
        # Not `session.run`, which would kill an interrupted run before it has written its reports.
        with subprocess.Popen([*argv, *session.posargs]) as process:
            try:
                process.wait()
            except KeyboardInterrupt:
                process.wait()
                raise
        if process.returncode:
            session.error(f"orchestrate exited with status {process.returncode}")

    run_cell.__doc__ = f"Run {file.name}." if arguments else f"Show what is wrong with {file.name}."
    return run_cell
