"""`run` and `resume`."""

import contextlib
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import ExitCode, InputError, OrchestratorError, SetupError
from orchestrator.fleet.plan import planned_with
from orchestrator.hardware.host import Inspector
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.job import Selection
from orchestrator.model.lock import Lock
from orchestrator.model.run import RunOptions, RunRecord
from orchestrator.model.summary import RunSummary
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.system import stopping
from orchestrator.workflows.baseline import keep_baseline
from orchestrator.workflows.comparing import read_side
from orchestrator.workflows.execute import Execution
from orchestrator.workflows.expecting import Library
from orchestrator.workflows.matrices import choose, lock_path, open_matrix
from orchestrator.workflows.pinning import locks_from_file
from orchestrator.workflows.planning import pins_digest
from orchestrator.workflows.reporting import write_reports
from orchestrator.workflows.sharding import Durations


@dataclass(frozen=True)
class RunRequest:
    matrix: Path | None
    cells: Sequence[str] = ()
    suites: Sequence[str] = ()
    selection: Selection = field(default_factory=Selection)
    options: RunOptions = field(default_factory=RunOptions)
    out: Path | None = None
    lock: Path | None = None
    update: bool = False
    runnable: bool = False
    durations: Path | None = None
    baseline: Path | None = None

    def __post_init__(self) -> None:
        if self.lock and self.update:
            raise InputError("--lock and --update contradict each other", "Give one of them.")


@dataclass(frozen=True)
class Finished:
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
) -> RunRecord:
    chosen = {cell.name for cell in cells}
    return RunRecord(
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


def run_matrix(request: RunRequest, display: Display) -> Finished:
    if request.durations and not request.selection.shard:
        raise InputError("--durations balances shards, so it needs --shard", "Add --shard I/N.")
    matrix = open_matrix(request.matrix)
    cells = choose(matrix, request.cells, request.suites, request.selection.tests)
    inspector, library = Inspector(), Library(request.options.offline)
    misfits = {cell.name: "; ".join(why) for cell in cells if (why := inspector.inspect(cell)[1])}
    left_out = misfits if request.runnable else {}
    for name in left_out:
        display.say(name, f"left out: {left_out[name]}")
    if not (cells := [cell for cell in cells if cell.name not in left_out]):
        raise SetupError(
            "this host can run none of the cells", "`orchestrate doctor` says what it has."
        )
    library.check_local_files(cells)
    locks, path = {}, request.lock or lock_path(matrix)
    if request.lock or (path.exists() and not request.update):
        here = [cell for cell in cells if request.options.ignore_host or cell.name not in misfits]
        locks = locks_from_file(path, matrix, here, display.say)
    record = new_record(matrix, cells, locks, request.selection, request.options)
    pins = pins_digest(request.lock) if request.lock else ""
    planned = planned_with(request.lock, pins) if request.lock else {}
    record = record.model_copy(update={"left_out": left_out, "planned": planned, "plan_pins": pins})
    return finish(_new_folder(request, record, display), display, library, inspector)


def _new_folder(request: RunRequest, record: RunRecord, display: Display) -> RunFolder:
    """With its own copy of what it takes from earlier runs, which are read before it is made."""
    shard = request.selection.shard
    durations = Durations(request.durations, shard[1]) if request.durations and shard else None
    baseline = read_side(request.baseline) if request.baseline else None
    folder = RunFolder.create(request.out, record)
    for suite in durations.copy_into(folder) if durations else ():
        display.say(suite, f"{request.durations} has no durations for it, so it is split by count")
    if baseline:
        keep_baseline(folder, baseline)
    return folder


def resume_run(path: Path, overrides: dict[str, object], display: Display) -> Finished:
    """Limits are those of one sitting, so they hold again only if they are given again."""
    folder = RunFolder.open(path)
    recall_credentials(folder.record)
    options = folder.record.options.model_copy(
        update={"max_failures": None, "time_budget": None} | overrides
    )
    # What a missing shard left undone is in the journals too, and stays there until it has run.
    folder.record = folder.record.model_copy(update={"options": options, "merge_gaps": []})
    return finish(folder, display, Library(options.offline))


def recall_credentials(record: RunRecord) -> None:
    """A run folder holds none, but its matrix may still be there."""
    with contextlib.suppress(OrchestratorError):
        open_matrix(Path(record.matrix))


def finish(
    folder: RunFolder, display: Display, library: Library, inspector: Inspector | None = None
) -> Finished:
    with folder.writing(), stopping.scope():
        folder.update(state="running", ended=None, stop_reason=None)
        display.run_folder = str(folder.path)
        execution = Execution(folder, display, library, inspector)
        with display.showing():
            execution.run()
        if execution.storage_error:
            with contextlib.suppress(OrchestratorError):
                write_reports(folder)
            raise execution.storage_error
        state = "interrupted" if stopping.was_interrupted() else "finished"
        folder.update(state=state, ended=round(time.time(), 3), stop_reason=stopping.reason())
        return Finished(folder, write_reports(folder, learn_times=True))
