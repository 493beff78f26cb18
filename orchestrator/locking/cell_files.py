"""Reads a file that a cell names, on this machine or at a source's commit, without a checkout."""

from collections.abc import Mapping
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.cell import WORKSPACE, Cell
from orchestrator.system.files import as_text, read_text
from orchestrator.system.git import Repository


class CellFiles:
    """Reads a cell's local files, and those of its sources at the given commits."""

    def __init__(self, cell: Cell, commits: Mapping[str, str], offline: bool) -> None:
        self._cell, self._commits, self._offline = cell, commits, offline

    def find(self, path: str) -> str | None:
        if not path.startswith(WORKSPACE):
            return read_text(Path(path)) if Path(path).is_file() else None
        source, inner = self._cell.source_holding(path)
        repository = Repository(self._cell.spec.sources[source].url, self._offline)
        content = repository.read(self._commits[source], inner)
        return None if content is None else as_text(content, inner)

    def read(self, path: str) -> str:
        if (text := self.find(path)) is not None:
            return text
        if not path.startswith(WORKSPACE):
            raise SetupError(f"there is no file {path}")
        source, inner = self._cell.source_holding(path)
        raise SetupError(f"{source} has no file {inner} at commit {self._commits[source][:12]}")
