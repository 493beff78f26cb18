"""Gives a job its shard, balanced by the durations that were copied into its run folder."""

import json
from dataclasses import asdict
from pathlib import Path

from orchestrator.execution.runners import runner_of
from orchestrator.fleet.shard_layout import FileWeight
from orchestrator.fleet.shards import Shard, weights_in
from orchestrator.model.cell import Cell
from orchestrator.model.job import Share
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system.files import write_text


class ShardDurations:
    """An earlier run. Each of its journals is read once, however many shards ask."""

    def __init__(self, path: Path, shards: int) -> None:
        self._earlier, self._shards = RunFolder.open(path), shards
        self._read: dict[tuple[str, str], dict[str, FileWeight]] = {}

    def _of(self, cell: Cell, suite: str) -> dict[str, FileWeight]:
        """A cell that the run lacks takes the times of the most similar one."""
        holders = sorted(
            (each for each in self._earlier.record.cells.values() if suite in each.suites),
            key=lambda each: (
                each.name != cell.name,
                each.environment != cell.environment,
                each.spec.backend != cell.spec.backend,
                each.name,
            ),
        )
        for key in ((each.name, suite) for each in holders):
            if key not in self._read:
                journal = read_journal(self._earlier.journal(*key))
                self._read[key] = weights_in(journal, self._shards)
            if self._read[key]:
                return self._read[key]
        return {}

    def copy_into(self, folder: RunFolder) -> list[str]:
        """Returns the suites for which there are none."""
        unknown = []
        for cell, suite in folder.jobs():
            if weights := self._of(folder.record.cells[cell], suite):
                stored = {file: asdict(weight) for file, weight in weights.items()}
                write_text(durations_file(folder, cell, suite), json.dumps(stored, sort_keys=True))
            else:
                unknown.append(suite)
        return list(dict.fromkeys(unknown))


def durations_file(folder: RunFolder, cell: str, suite: str) -> Path:
    return folder.job_file("durations", cell, suite, ".json")


def share_of(folder: RunFolder, cell: str, suite: str) -> Share | None:
    if (shard := folder.record.selection.shard) is None:
        return None
    path = durations_file(folder, cell, suite)
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    weights = {file: FileWeight(**weight) for file, weight in stored.items()}
    return Shard(
        shard, suite, weights, runner_of(folder.record.cells[cell].suites[suite]).lists_tests
    )
