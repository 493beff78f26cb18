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
from orchestrator.model.suite import Suite
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.provision.variables import passed_variables
from orchestrator.verdicts.command_lists import ListCommand
from orchestrator.verdicts.conditions import Conditions
from orchestrator.verdicts.entries import ExpectationList
from orchestrator.verdicts.expected_csv import is_expected_csv, read_expected_csv
from orchestrator.verdicts.list_reader import as_meant_by, read_source, tests_listed_in


def all_backends(run: RunRecord) -> list[Backend]:
    return [*run.backends.values(), *built_in_backends().values()]


class ExpectationsLoader:
    """Reads each file, each repository's issues and each command's output once a run."""

    def __init__(self, offline: bool) -> None:
        self._offline = offline
        self._read: dict[str | ListCommand, ExpectationList] = {}
        self._lock = threading.Lock()

    def read(self, source: ExpectationSource) -> ExpectationList:
        with self._lock:
            if (key := source.model_dump_json()) not in self._read:
                self._read[key] = read_source(source, self._offline)
            return self._read[key]

    def _read_for(self, suite: Suite, source: ExpectationSource) -> ExpectationList:
        """What an expected CSV says depends on the suite's `params` and `csv`."""
        if is_expected_csv(source, suite):
            return as_meant_by(source, read_expected_csv(source, suite))
        return self.read(source)

    def _printed_by(self, command: ListCommand, timeout: float) -> ExpectationList:
        with self._lock:
            if command not in self._read:
                self._read[command] = command.read(timeout)
            return self._read[command]

    def check_local_files(self, cells: Sequence[Cell]) -> None:
        """A mistake in one should show now, not after an hour of building."""
        for suite in {
            id(suite): suite for cell in cells for suite in cell.suites.values()
        }.values():
            for source in suite.expectations:
                if source.file and not source.file.startswith("{"):
                    self._read_for(suite, source)
            if suite.tests_from and not suite.tests_from.startswith("{"):
                tests_listed_in(suite.tests_from, suite)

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
        whole, home = ExpectationList(), Path(run.matrix).parent
        settings = run.cells[cell].suites[suite]
        for source in (each for each in sources if conditions.hold(each.when)):
            if source.command:
                variables = LocalLauncher().base_variables() | passed_variables(run.cells[cell])
                command = ListCommand.of(source.command, fill, home, variables)
                whole.extend(as_meant_by(source, self._printed_by(command, settings.timeout)))
            else:
                located = source.model_copy(update={"file": source.file and fill(source.file)})
                whole.extend(self._read_for(settings, located))
        whole.entries = conditions.applicable(whole.entries)
        if (run.cells[cell].spec.env | settings.env).get("PYTORCH_TEST_WITH_SLOW") == "1":
            whole.entries = [entry for entry in whole.entries if not entry.is_slow]
        return whole.renamed(cache(lambda file: shown_name(file, top, home)))


def shown_name(file: str, top: Path | None, matrix_folder: Path) -> str:
    for folder in filter(None, (top, matrix_folder)):
        if Path(file).is_relative_to(folder):
            return Path(file).relative_to(folder).as_posix()
    return file if not os.path.isabs(file) else Path(file).as_posix()
