"""Runs that a run makes to explain its failures: on the base, or with other tests before them."""

import math
import shutil
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from orchestrator.errors import Interrupted
from orchestrator.hardware.host import HostProbe
from orchestrator.model.cell import Cell
from orchestrator.model.job import JobRecord, Selection
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.executor import Executor
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.reports.progress import Display
from orchestrator.reproduce.origin import marked, origin_of
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system import stop_flag
from orchestrator.system.scratch import scratch_folder

Jobs = Mapping[tuple[str, str], JobRecord]
"""By cell and suite."""


class InnerRuns:
    """They end with the outer run's time budget, and raise `Interrupted` if that is interrupted."""

    def __init__(
        self, outer: RunFolder, loader: ExpectationsLoader, probe: HostProbe, deadline: float
    ) -> None:
        self._loader, self._probe, self.deadline = loader, probe, deadline
        self._origin = origin_of(outer.record)

    def record(self, like: RunRecord, selection: Selection, **of_suites: object) -> RunRecord:
        """With the cells and locks of `like`, and these changes to their suites."""
        cells: dict[str, Cell] = {}
        for name, cell in like.cells.items():
            names = selection.jobs.get(name, ()) if selection.jobs else cell.suites
            suites = {each: cell.suites[each].model_copy(update=of_suites) for each in names}
            cells |= {name: cell.model_copy(update={"suites": suites})} if suites else {}
        return RunRecord(
            version=like.version,
            id=uuid.uuid4().hex,
            matrix=like.matrix,
            started=round(time.time(), 3),
            state="running",
            cells=cells,
            backends=like.backends,
            selection=selection,
            options=like.options.model_copy(update={"max_failures": None}),
            locks={name: each for name, each in like.locks.items() if name in cells},
            hosts={name: each for name, each in like.hosts.items() if name in cells},
        )

    def run(
        self,
        record: RunRecord,
        path: Path,
        display: Display,
        deadline: float = math.inf,
        expectations_of: RunFolder | None = None,
    ) -> RunFolder:
        """It writes no reports."""
        seconds = max(min(deadline, self.deadline) - time.monotonic(), 0)
        budget = None if seconds == math.inf else round(seconds, 1)
        options = record.options.model_copy(update={"time_budget": budget})
        record = marked(record.model_copy(update={"options": options}), self._origin)
        folder = RunFolder.create(path, record)
        folder.stamp = lambda record: marked(record, self._origin)
        for job in folder.jobs():
            if expectations_of and (kept := expectations_of.expectations(*job)).exists():
                folder.expectations(*job).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(kept, folder.expectations(*job))
        with stop_flag.own_reasons():
            (executor := Executor(folder, display, self._loader, self._probe)).run()
            reason = stop_flag.reason()
        if executor.storage_error:
            raise executor.storage_error
        if stop_flag.was_interrupted():
            raise Interrupted
        folder.update(state="finished", ended=round(time.time(), 3), stop_reason=reason)
        return folder

    def trial(
        self,
        folder: RunFolder,
        selection: Selection,
        deadline: float = math.inf,
        like: RunRecord | None = None,
        changes: Mapping[str, object] = {},
    ) -> Jobs:
        """Runs some tests of `folder` again, without retries, and keeps nothing.

        `like` has other pins, and `changes` are to the suites.
        """
        record = self.record(like or folder.record, selection, retries=0, **changes)
        with scratch_folder() as scratch:
            ran = self.run(record, scratch / "run", Display(is_silent=True), deadline, folder)
            return journals_of(ran)


def journals_of(folder: RunFolder) -> Jobs:
    """Whole, so that the folder may go. A cell that could not be set up is their stop reason."""
    jobs = {job: read_journal(folder.journal(*job), math.inf) for job in folder.jobs()}
    for (cell, _), record in jobs.items():
        if record.stop_reason and (problem := folder.record.problems.get(cell)):
            record.stop_reason = f"the cell could not be set up: {problem}"
    return jobs
