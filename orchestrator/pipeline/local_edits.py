"""A local source is checked out at a commit, so edits that are not committed are not tested."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.model.cell import Cell
from orchestrator.runs.discovery import run_folders
from orchestrator.system.git import git, is_remote
from orchestrator.system.text import first_names


def notes_on_local_edits(cells: Sequence[Cell]) -> list[str]:
    sources = {each.url: name for cell in cells for name, each in cell.spec.sources.items()}
    return [
        f"the source {name} has edits that are not committed, and so are not tested: {edits}"
        for url, name in sources.items()
        if not is_remote(url) and (edits := first_names(_edited(Path(url)), 5))
    ]


def _edited(folder: Path) -> list[str]:
    if not (folder / ".git").exists():
        return []
    status = git(folder, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames")
    paths = [line[3:] for line in status.text.split("\0") if line]
    return [path for path in paths if not next(run_folders(folder / path), None)]
