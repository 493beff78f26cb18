"""The life of a run: its first record, its execution, and its reports."""

import contextlib
import importlib
import math
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import ExitCode, Interrupted, OrchestratorError
from orchestrator.hardware.host import HostProbe
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.job import Selection
from orchestrator.model.lock import Lock
from orchestrator.model.run import RunOptions, RunRecord
from orchestrator.model.summary import RunSummary
from orchestrator.pipeline.base_results import base_results_file
from orchestrator.pipeline.executor import Executor
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.inner_runs import InnerRuns
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.pipeline.polluters import find_polluters, run_after_known_polluters
from orchestrator.reports.progress import Display
from orchestrator.reproduce.origin import OWN, Origin, marked, origin_of
from orchestrator.runs.folder import RunFolder
from orchestrator.system import stop_flag
from orchestrator.system.files import remove


@dataclass(frozen=True)
class FinishedRun:
    """A run folder whose reports have been written."""

    folder: RunFolder
    summary: RunSummary

    @property
    def exit_code(self) -> ExitCode:
        return (
            ExitCode.INTERRUPTED
            if self.folder.record.state == "interrupted"
            else self.summary.exit_code
        )


def new_record(
    matrix: Matrix,
    cells: Sequence[Cell],
    locks: dict[str, Lock],
    selection: Selection,
    options: RunOptions,
    origin: Origin = OWN,
) -> RunRecord:
    """`origin` is that of the cells. A matrix file is the user's own."""
    chosen = {cell.name for cell in cells}
    record = RunRecord(
        version=FORMAT_VERSION,
        id=uuid.uuid4().hex,
        matrix=matrix.path,
        started=round(time.time(), 3),
        state="running",
        cells={cell.name: cell for cell in cells},
        backends=matrix.backends,
        selection=selection,
        options=options,
        locks=locks,
        other_cells=[cell.name for cell in matrix.cells if cell.name not in chosen],
    )
    return marked(record, origin)


def keep_marked(folder: RunFolder) -> None:
    """A record that has the user's mark keeps it as its locks are added."""
    if (origin := origin_of(folder.record)).is_vouched_for:
        folder.stamp = lambda record: marked(record, origin)


def recall_credentials(record: RunRecord) -> None:
    """A run folder holds none, but its matrix may still be there."""
    with contextlib.suppress(OrchestratorError):
        open_matrix(Path(record.matrix))


def _import_reports() -> None:
    for module in ("orchestrator.pipeline.report_writer", "jinja2"):
        importlib.import_module(module)


def _explain_failures(folder: RunFolder, inner: InnerRuns, display: Display) -> None:
    run_after_known_polluters(folder, inner)
    unexplained = find_polluters(folder, inner, display.say)
    if folder.record.base:
        from orchestrator.pipeline.base_run import run_base

        run_base(folder, inner, unexplained)
    if any(
        suite.metrics for cell in folder.record.cells.values() for suite in cell.suites.values()
    ):
        from orchestrator.pipeline.remeasuring import remeasure

        remeasure(folder, inner, display.say)


def execute_run(
    folder: RunFolder, display: Display, loader: ExpectationsLoader, probe: HostProbe | None = None
) -> FinishedRun:
    keep_marked(folder)
    with folder.writing(), stop_flag.scope():
        folder.update(state="running", ended=None, stop_reason=None)
        display.run_folder = str(folder.path)
        for cell in folder.record.base:  # a resumed run may have other failures
            remove(base_results_file(folder, cell))
        probe, budget = probe or HostProbe(), folder.record.options.time_budget
        deadline = time.monotonic() + (math.inf if budget is None else budget)
        executor = Executor(folder, display, loader, probe)
        # While the run waits for its first processes.
        threading.Thread(target=_import_reports, daemon=True).start()
        with display.showing():
            executor.run()
        from orchestrator.pipeline.report_writer import write_reports

        if executor.storage_error:
            with contextlib.suppress(OrchestratorError):
                write_reports(folder)
            raise executor.storage_error
        if not stop_flag.was_interrupted() and time.monotonic() < deadline:
            with contextlib.suppress(Interrupted):
                _explain_failures(folder, InnerRuns(folder, loader, probe, deadline), display)
        state = "interrupted" if stop_flag.was_interrupted() else "finished"
        folder.update(state=state, ended=round(time.time(), 3), stop_reason=stop_flag.reason())
        return FinishedRun(folder, write_reports(folder, learn_times=True))
