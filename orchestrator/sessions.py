"""nox sessions for matrices and their cells. `add_sessions` is the whole public Python API."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import nox
import nox.registry

from orchestrator.errors import InputError
from orchestrator.matrix.recognition import is_meant_as_matrix
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.system.files import file_name

__all__ = ["add_sessions"]


@dataclass(frozen=True)
class _Target:
    """What one session runs."""

    file: Path
    description: str
    cell: str | None = None
    is_tagged: bool = True
    """False where the sessions of its cells already run the same tests."""

    @property
    def parts(self) -> list[str]:
        return [self.file.stem, self.cell] if self.cell else [self.file.stem]

    @property
    def name(self) -> str:
        return "/".join(self.parts)


_added: list[_Target] = []


def add_sessions(*paths: str | os.PathLike[str]) -> list[str]:
    """Adds a session `MATRIX/CELL`, tagged `MATRIX`, for each cell, and returns their names.

    The session `MATRIX` runs all cells as one run. It has no tag and its name is not returned, so
    that neither way runs a cell twice. A path is a matrix file, or a folder in which other YAML
    files may lie too. Bare `nox` runs none of these sessions.
    """
    targets = [each for path in paths for file in _matrices(Path(path)) for each in _targets(file)]
    for target in targets:
        if target.is_tagged or target.name not in nox.registry.get():
            _register(target)
    return [target.name for target in targets if target.is_tagged]


def _matrices(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from filter(is_meant_as_matrix, sorted([*path.glob("*.yaml"), *path.glob("*.yml")]))
    else:
        yield path


def _targets(file: Path) -> list[_Target]:
    path = file.absolute()
    try:
        cells = open_matrix(file).cells
    except InputError:  # a broken matrix hides no other session, and says why when run
        return [_Target(path, f"Show what is wrong with {file.name}.")]
    return [
        _Target(path, f"Run all cells of {file.name}, with one report.", is_tagged=False),
        *(_Target(path, f"Run one cell of {file.name}.", cell.name) for cell in cells),
    ]


def _register(target: _Target) -> None:
    def run(session: nox.Session) -> None:
        if target not in (selected := _selected(session)):
            session.skip(
                f"-k selects single cells; to run all cells together, use `nox -s {target.name}`"
            )
        cell = ["--cell", target.cell] if target.cell else []
        flags = _with_own_out(session.posargs, target) if selected[1:] else session.posargs
        if status := _orchestrate(["run", str(target.file), *cell, *flags]):
            session.error(f"orchestrate exited with status {status}")

    run.__doc__ = target.description
    tags = [target.file.stem] if target.is_tagged else []
    nox.session(name=target.name, python=False, default=False, tags=tags)(run)
    _added.append(target)


def _selected(session: nox.Session) -> list[_Target]:
    """Those that this call of nox runs. It has no public way to ask."""
    manifest, keywords = session._runner.manifest, session._runner.global_config.keywords
    return [each for each in _added if (each.is_tagged or not keywords) and each.name in manifest]


def _with_own_out(flags: Sequence[str], target: _Target) -> list[str]:
    """A folder holds one run, so each session gets a folder inside that of `--out`."""

    def changed(before: str, word: str) -> str:
        is_out = before == "--out" or (word.startswith("--out=") and word != "--out=")
        return os.path.join(word, *map(file_name, target.parts)) if is_out else word

    return list(map(changed, ["", *flags], flags))


def _orchestrate(arguments: Sequence[str]) -> int:
    # Not `session.run`, which would kill an interrupted run before it has written its reports.
    with subprocess.Popen([sys.executable, "-m", "orchestrator", *arguments]) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            process.wait()
            raise
