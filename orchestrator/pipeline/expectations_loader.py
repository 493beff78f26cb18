"""Reads a job's expectations, and keeps those that apply to it."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from orchestrator.hardware.backends import built_in_backends
from orchestrator.model.backend import Backend
from orchestrator.model.cell import Cell
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.run import RunRecord
from orchestrator.verdicts.conditions import Conditions
from orchestrator.verdicts.entries import ExpectationList
from orchestrator.verdicts.list_reader import files_of_skip_dict, read_source


def all_backends(run: RunRecord) -> list[Backend]:
    return [*run.backends.values(), *built_in_backends().values()]


class ExpectationsLoader:
    """Reads each file and each repository's issues once a run."""

    def __init__(self, offline: bool) -> None:
        self._offline = offline
        self._read: dict[str, ExpectationList] = {}
        self._lock = threading.Lock()

    def read(self, source: ExpectationSource) -> ExpectationList:
        with self._lock:
            if (key := source.model_dump_json()) not in self._read:
                self._read[key] = read_source(source, self._offline)
            return self._read[key]

    def check_local_files(self, cells: Sequence[Cell]) -> None:
        """A mistake in one should show now, not after an hour of building."""
        for suite in {
            id(suite): suite for cell in cells for suite in cell.suites.values()
        }.values():
            for source in suite.expectations:
                if source.file and not source.file.startswith("{"):
                    self.read(source)
            if suite.tests_from and not suite.tests_from.startswith("{"):
                files_of_skip_dict(Path(suite.tests_from))

    def for_job(
        self,
        run: RunRecord,
        cell: str,
        suite: str,
        sources: Sequence[ExpectationSource],
        fill: Callable[[str], str] = str,
        top: Path | None = None,
    ) -> ExpectationList:
        """`top` is the checkouts' folder. Files are named from there, or from the matrix."""
        conditions = Conditions(run.cells[cell], suite, run.locks[cell], run.hosts[cell])
        whole = ExpectationList()
        for source in sources:
            if conditions.hold(source.when):
                whole.extend(
                    self.read(source.model_copy(update={"file": source.file and fill(source.file)}))
                )
        whole.entries = conditions.applicable(whole.entries)
        return whole.renamed(cache(lambda file: shown_name(file, top, Path(run.matrix).parent)))


def shown_name(file: str, top: Path | None, matrix_folder: Path) -> str:
    for folder in filter(None, (top, matrix_folder)):
        if Path(file).is_relative_to(folder):
            return Path(file).relative_to(folder).as_posix()
    return file if not os.path.isabs(file) else Path(file).as_posix()
