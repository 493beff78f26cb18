"""Runs what a run folder still lacks. A new run, a resumed one and a reproducer all come here.

The dispatcher decides. This loop gives it events and the time, and carries its orders out.
"""

import contextlib
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue

from orchestrator.errors import StorageError
from orchestrator.execution.dispatcher import Dispatcher, orders
from orchestrator.execution.dispatcher.events import (
    DispatchEvent,
    JobClosed,
    Leased,
    OwedJob,
    Stopped,
    Tick,
    WorkerEvents,
)
from orchestrator.execution.runners import runner_of
from orchestrator.hardware.host import HostProbe, usable_cores
from orchestrator.hardware.leases import Leases
from orchestrator.hardware.load import is_short_of_memory, spare_cores
from orchestrator.model.job import JobRecord
from orchestrator.model.slot import Slot
from orchestrator.model.suite import Suite
from orchestrator.pipeline.cell_pool import CellPool
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.job_session import JobSession
from orchestrator.provision.variables import passed_variables
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system import stop_flag
from orchestrator.system.device_variables import mask_of

_TICK = 0.1


class Executor:
    """Connects the dispatcher to processes, files and the clock. What takes long gets a thread."""

    def __init__(
        self,
        folder: RunFolder,
        display: Display,
        loader: ExpectationsLoader,
        probe: HostProbe | None = None,
    ) -> None:
        self._folder, self._display, self._loader = folder, display, loader
        self._options, self._began = folder.record.options, time.monotonic()
        for cell in folder.record.cells.values():
            passed_variables(cell)  # they are secret in every cell's output
        self._plan = _owed_jobs(folder)
        cells = [job.cell for job in self._plan]
        self._cells = CellPool(folder, cells, probe or HostProbe(), display.say)
        self._leases, self._cores = Leases(), usable_cores()
        self._inbox: SimpleQueue[DispatchEvent] = SimpleQueue()
        self._sessions: dict[int, JobSession] = {}
        self._threads: list[threading.Thread] = []
        self._next_tick = 0.0
        self._crashes: list[BaseException] = []
        self.storage_error: StorageError | None = None

    def run(self) -> None:
        self._display.jobs_left = sum(not job.is_isolated for job in self._plan)
        dispatcher = Dispatcher(self._plan, self._options.max_failures)
        with contextlib.closing(self._leases), contextlib.closing(self._cells):
            self._guarded(lambda: self._loop(dispatcher))
            for session in self._sessions.values():  # there are some only after an error
                session.end(stop_flag.reason())
            for thread in self._threads:
                thread.join()
        if self._crashes:
            raise self._crashes[0]

    def _loop(self, dispatcher: Dispatcher) -> None:
        while not dispatcher.is_finished:
            written = set()
            for order in dispatcher.handle(self._events(), time.monotonic()):
                if isinstance(order, orders.JournalOrder):
                    orders.write_to(self._sessions[order.job].journal, order)
                    written.add(order.job)
                else:
                    self._obey(order)
            for job in written & self._sessions.keys():
                self._sessions[job].journal.flush()

    def _events(self) -> list[DispatchEvent]:
        events: list[DispatchEvent] = []
        with contextlib.suppress(Empty):
            events.append(self._inbox.get(timeout=max(self._next_tick - time.monotonic(), 0)))
        events += [self._inbox.get() for _ in range(self._inbox.qsize())]
        if (now := time.monotonic()) >= self._next_tick:
            self._next_tick, budget = now + _TICK, self._options.time_budget
            if budget is not None and now - self._began > budget and not stop_flag.reason():
                stop_flag.request(f"the time budget of {budget:g} s ran out")
            events.append(self._tick())
        if reason := stop_flag.reason():
            # First, so that nothing is blamed for the stop. Results that have come still count.
            results = [each for each in events if isinstance(each, WorkerEvents)]
            return [
                *results,
                Stopped(reason),
                *(e for e in events if not isinstance(e, WorkerEvents)),
            ]
        return events

    def _tick(self) -> Tick:
        try:
            return Tick(spare_cores(self._cores), is_short_of_memory())
        except OSError:  # no descriptor is left, which whatever needs one will report
            return Tick(is_short_of_memory=True)

    def _obey(self, order: orders.DispatchOrder) -> None:
        display = self._display
        match order:
            case orders.ShowActivity():
                display.doing(order.job, order.slot, order.what)
            case orders.ShowResult():
                display.done(order.job, order.attempt, order.is_new)
            case orders.Send():
                self._sessions[order.job].agent.send(order.process, order.order)
            case orders.ShowExpected():
                display.expect(order.job, order.tests, order.files_left)
            case orders.ShowText():
                display.say(str(order.job), order.text)
            case orders.Lease():
                self._lease(order.slot)
            case orders.GiveBack():
                self._leases.give_back(order.slot)
            case orders.ProbeDevices(job, slot, uses_torch):
                session = self._sessions[job]
                self._in_thread(lambda: self._inbox.put(session.probe(slot, uses_torch)))
            case orders.OpenJob():
                self._open(order.job)
            case orders.CloseJob():
                self._sessions.pop(order.job).end(order.reason)
            case orders.StopRun():
                stop_flag.request(order.why)

    def _lease(self, slot: Slot) -> None:
        try:
            taken = self._leases.take(slot)
        except OSError as error:
            stop_flag.request(f"a device cannot be leased: {error}")
            taken = slot.devices[0]
        self._inbox.put(Leased(slot, taken))

    def _open(self, number: int) -> None:
        plan = self._plan[number]
        session = JobSession(number, plan, self._folder, self._display, self._inbox.put)
        self._sessions[number] = session
        self._display.jobs_left -= not plan.is_isolated
        later = (job.cell for job in self._plan[number:] if job.group == plan.group)
        following = next((cell for cell in later if cell != plan.cell), None)

        def serve() -> None:
            with self._cells.borrowed(plan.cell) as opened:
                if following and not plan.is_isolated:  # it is built while this cell runs
                    self._in_thread(lambda: self._cells.prepare(following))
                if opened and not stop_flag.reason():
                    session.run(opened, self._loader)

        def serve_and_answer() -> None:
            self._guarded(serve)
            self._inbox.put(JobClosed(number, session.has_survivors))

        self._in_thread(serve_and_answer)

    def _in_thread(self, step: Callable[[], None]) -> None:
        thread = threading.Thread(target=self._guarded, args=(step,), daemon=True)
        thread.start()
        self._threads.append(thread)

    def _guarded(self, step: Callable[[], None]) -> None:
        try:
            step()
        except StorageError as error:
            self.storage_error = self.storage_error or error
            stop_flag.request(error.cause)
        except BaseException as error:
            self._crashes.append(error)
            stop_flag.request("the orchestrator failed")


def _owed_jobs(folder: RunFolder) -> list[OwedJob]:
    """What may have taken the machine down comes first."""
    suspected, owed = [], []
    for name, suite in folder.jobs():
        cell, past = folder.record.cells[name], read_journal(folder.journal(name, suite))
        group = f"{cell.spec.backend} {mask_of(cell)}"
        if not _is_finished(past, folder.record.selection.repeat, cell.suites[suite]):
            owed.append(OwedJob(name, suite, group))
            suspected += [OwedJob(name, suite, group, is_isolated=True)] if past.suspects else []
    return [*suspected, *owed]


def _is_finished(past: JobRecord, repeat: int, suite: Suite) -> bool:
    lists_tests = runner_of(suite).lists_tests
    if any(file.owed_repeats(repeat, lists_tests) for file in past.files.values()):
        return False
    settled = (
        file.tests is not None and not file.is_doubted and all(map(file.is_settled, file.tests))
        for file in past.files.values()
    )
    return past.stop_reason is None and all(settled)
