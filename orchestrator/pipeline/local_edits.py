"""A local source is checked out at a commit, so edits that are not committed are not tested."""

from collections.abc import Sequence
from os.path import realpath
from pathlib import Path

from orchestrator.model.cell import Cell, Matrix
from orchestrator.pipeline.matrices import lock_path
from orchestrator.runs.discovery import run_folders
from orchestrator.system.git import git, is_remote
from orchestrator.system.text import first_names


def notes_on_local_edits(matrix: Matrix, cells: Sequence[Cell]) -> list[str]:
    # These are read from the working folder, so their edits do take effect.
    in_use = {realpath(matrix.path), realpath(lock_path(matrix))}
    sources = {each.url: name for cell in cells for name, each in cell.spec.sources.items()}
    return [
        f"the source {name} has edits that are not committed, and so are not tested: {edits}"
        for url, name in sources.items()
        if not is_remote(url) and (edits := first_names(_edited(Path(url), in_use), 5))
    ]


def _edited(folder: Path, in_use: set[str]) -> list[str]:
    if not (folder / ".git").exists():
        return []
    status = git(folder, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames")
    paths = [line[3:] for line in status.text.split("\0") if line]
    paths = [path for path in paths if realpath(folder / path) not in in_use]
    return [path for path in paths if not next(run_folders(folder / path), None)]
