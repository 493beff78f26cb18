"""Runs what a run folder still lacks. A new run, a resumed one and a reproducer all come here."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import Interrupted, OrchestratorError, SetupError, StorageError
from orchestrator.execution.job_loop import run_job
from orchestrator.execution.result_tracker import FailureLimit, blame_suspects
from orchestrator.execution.runners import runner_of
from orchestrator.execution.services import Services
from orchestrator.hardware.health import device_fault
from orchestrator.hardware.host import HostProbe, assumed_devices
from orchestrator.hardware.slots import CellDevices, JobSlots, SlotPool
from orchestrator.locking.locker import Locker
from orchestrator.model.base import digest
from orchestrator.model.cell import Cell
from orchestrator.model.host import Host
from orchestrator.model.job import Job, JobRecord
from orchestrator.pipeline.cell_setup import OpenCell, open_cell
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.judge import judge_for
from orchestrator.pipeline.locks import resolve_afresh
from orchestrator.pipeline.shard_durations import share_of
from orchestrator.provision.variables import passed_variables
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import JournalWriter, read_journal
from orchestrator.runs.times import recall_times
from orchestrator.system import stop_flag
from orchestrator.system.cache import cache_dir, locked
from orchestrator.verdicts.snapshot import save_snapshot


@dataclass
class _CellRun:
    opened: OpenCell
    devices: CellDevices
    pool: SlotPool
    rank: int
    on_start: Callable[[], None]


class Executor:
    """Sets each cell up in a thread, and runs the jobs that it has not finished."""

    def __init__(
        self,
        folder: RunFolder,
        display: Display,
        loader: ExpectationsLoader,
        probe: HostProbe | None = None,
    ) -> None:
        self._folder, self._display, self._loader = folder, display, loader
        self._options, self._base = folder.record.options, Path(folder.record.matrix).parent
        self._probe = probe or HostProbe()
        self._locker = Locker(self._base, self._options.offline)
        self._limit = FailureLimit(self._options.max_failures)
        self._pools: dict[str, SlotPool] = {}
        self._began = time.monotonic()
        self._crashes: list[BaseException] = []
        self.storage_error: StorageError | None = None

    def run(self) -> None:
        record = self._folder.record
        for cell in record.cells.values():
            passed_variables(cell)  # they are secret in every cell's output
        owed, suspected = {}, []
        for name, cell in record.cells.items():
            pasts = {
                suite: read_journal(self._folder.journal(name, suite)) for suite in cell.suites
            }
            if suites := [suite for suite, past in pasts.items() if not _is_finished(past)]:
                owed[name] = suites
                suspected += [name] if any(past.suspects for past in pasts.values()) else []
        self._display.jobs_left = sum(map(len, owed.values()))
        # What may have taken the machine down runs first, with nothing else beside it.
        self._run_cells({name: owed[name] for name in suspected}, isolated=True)
        self._run_cells(owed, isolated=False)
        if self._crashes:
            raise self._crashes[0]

    def _run_cells(self, owed: dict[str, list[str]], isolated: bool) -> None:
        cells = self._folder.record.cells
        by_backend: dict[str, list[tuple[int, Cell]]] = {}
        for rank, name in enumerate(owed):
            by_backend.setdefault("" if isolated else cells[name].spec.backend, []).append(
                (rank, cells[name])
            )
        threads = [
            self._thread(self._run_backend, ranked, owed, isolated)
            for ranked in by_backend.values()
        ]
        self._wait_for(threads)

    def _thread(self, target: Callable[..., None], *arguments: object) -> threading.Thread:
        def guarded() -> None:
            try:
                target(*arguments)
            except StorageError as error:
                self.storage_error = error
                stop_flag.request(error.cause)
            except BaseException as error:
                self._crashes.append(error)
                stop_flag.request("the orchestrator failed")

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _wait_for(self, threads: list[threading.Thread]) -> None:
        budget = self._options.time_budget
        for thread in threads:
            while thread.is_alive():
                thread.join(0.05)
                is_over = budget is not None and time.monotonic() - self._began > budget
                if is_over and not stop_flag.reason():
                    stop_flag.request(f"the time budget of {budget:g} s ran out")

    def _run_backend(
        self, ranked: list[tuple[int, Cell]], owed: dict[str, list[str]], isolated: bool
    ) -> None:
        """The cells of one back end. Each is set up while the one before it runs."""
        threads = []
        for rank, cell in ranked:
            if stop_flag.reason():
                break
            started = threading.Event()
            threads.append(
                self._thread(self._run_cell, cell, owed[cell.name], rank, started, isolated)
            )
            while threads[-1].is_alive() and (isolated or not started.is_set()):
                threads[-1].join(0.02)
        for thread in threads:
            thread.join()

    def _run_cell(
        self, cell: Cell, suites: list[str], rank: int, started: threading.Event, isolated: bool
    ) -> None:
        def say(text: str) -> None:
            self._display.say(cell.name, text)

        try:
            host, notes = self._check_host(cell)
            lock = self._folder.record.locks.get(cell.name) or resolve_afresh(
                cell, self._locker, self._display.say
            )
            self._folder.set_for_cell(cell.name, locks=lock)
            with open_cell(cell, lock, self._base, self._options.offline, say) as opened:
                for note in (notes := notes + opened.notes):
                    say(note)
                self._folder.set_for_cell(
                    cell.name, locks=opened.lock, problems=None, notes=notes or None
                )
                pool = self._pools.setdefault(
                    cell.spec.backend,
                    SlotPool(cell.spec.backend, cell.backend, host, self._options.workers),
                )
                cell_run = _CellRun(opened, _devices_of(opened, host), pool, rank, started.set)
                for suite in suites:
                    stop_flag.check()
                    self._run_suite(cell_run, suite, isolated)
        except Interrupted:
            pass  # a journal that was never opened reads as not started
        except StorageError:
            raise
        except (OrchestratorError, OSError) as error:
            say(f"cannot be set up: {error}")
            self._folder.set_for_cell(cell.name, problems=str(error))

    def _check_host(self, cell: Cell) -> tuple[Host, list[str]]:
        host, mismatches = self._probe.inspect(cell)
        self._folder.set_for_cell(cell.name, hosts=host)
        if mismatches and not self._options.ignore_host:
            raise SetupError(
                f"this host does not fit: {'; '.join(mismatches)}",
                "Leave such cells out with --runnable, or run them anyway with --ignore-host.",
            )
        return host, [f"run with --ignore-host, although {mismatch}" for mismatch in mismatches]

    def _run_suite(self, cell_run: _CellRun, name: str, isolated: bool) -> None:
        cell, folder = cell_run.opened.cell, self._folder
        past = read_journal(folder.journal(cell.name, name))
        if isolated and not past.suspects:
            return
        self._display.jobs_left -= not isolated
        journal, reason = JournalWriter(folder.journal(cell.name, name)), None
        try:
            blame_suspects(past, journal)
            reason = self._run_job(
                cell_run, name, past, journal, list(past.suspects) if isolated else None
            )
        except StorageError:
            raise
        except OrchestratorError as error:
            reason = stop_flag.reason() or str(error)
            self._display.say(f"{cell.name} {name}", reason)
        journal.close(reason or ("the run was killed" if isolated else None))

    def _run_job(
        self,
        cell_run: _CellRun,
        name: str,
        past: JobRecord,
        journal: JournalWriter,
        only: Collection[tuple[str, str]] | None,
    ) -> str | None:
        opened, record = cell_run.opened, self._folder.record
        cell, suite = opened.cell, opened.suite(name)
        snapshot = self._folder.expectations(cell.name, name)
        if suite.expectations and not snapshot.exists():
            listing = self._loader.for_job(
                record, cell.name, name, suite.expectations, opened.fill, opened.workspace.root
            )
            save_snapshot(snapshot, listing)
        judge = judge_for(self._folder, cell.name, name)
        job = Job(
            cell,
            name,
            suite,
            record.selection,
            recall_times(cell, name),
            share_of(self._folder, cell.name, name),
        )
        slots = JobSlots(
            cell_run.pool,
            cell_run.rank,
            cell_run.devices,
            suite.devices,
            cell_run.on_start,
            lambda text: self._display.say(str(job), text),
        )
        services = Services(opened.environment, slots, journal, judge, self._display, self._limit)
        try:
            with self._folder_lock(job):
                return run_job(job, past, services, only)
        finally:
            self._display.job_ended(job)

    def _folder_lock(self, job: Job) -> contextlib.AbstractContextManager[object]:
        """Two commands in one folder would take each other's JUnit files for their own."""
        if runner_of(job.suite).lists_tests:
            return contextlib.nullcontext()
        return locked(cache_dir() / "locks" / f"{digest(job.suite.dir)}.lock")


def _is_finished(past: JobRecord) -> bool:
    settled = (
        file.tests is not None and all(map(file.is_settled, file.tests))
        for file in past.files.values()
    )
    return past.stop_reason is None and all(settled)


def _devices_of(opened: OpenCell, host: Host) -> CellDevices:
    cell = opened.cell
    preload = list(
        dict.fromkeys(module for suite in cell.suites.values() for module in suite.preload)
    )
    is_listed = bool(cell.backend.devices and host.devices)
    ids = [device.id for device in host.devices or assumed_devices(cell)]
    return CellDevices(
        ids, lambda device: device_fault(cell, opened.environment, device, is_listed, preload)
    )
