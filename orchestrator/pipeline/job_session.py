"""One job's life outside the dispatcher: its cell, its journal and its supervisor."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue

from orchestrator.errors import OrchestratorError, StorageError
from orchestrator.execution.agent_connection import AgentConnection, spawn_order
from orchestrator.execution.cache_watch import CacheWatch, void_results
from orchestrator.execution.dispatcher.events import (
    DispatchEvent,
    JobAborted,
    JobDelayed,
    JobOpened,
    JobSetup,
    OwedJob,
    Probed,
)
from orchestrator.execution.runners import keeps_files, runner_of
from orchestrator.execution.selector import Selector
from orchestrator.execution.suspects import blame_suspects
from orchestrator.hardware.health import device_fault
from orchestrator.hardware.host import assumed_devices
from orchestrator.hardware.load import cpu_workers
from orchestrator.hardware.topology import placements
from orchestrator.model.base import digest
from orchestrator.model.excerpts import end_of
from orchestrator.model.job import Job, JobRecord
from orchestrator.model.slot import Slot
from orchestrator.pipeline.cell_setup import OpenCell
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.judge import judge_for
from orchestrator.pipeline.shard_durations import share_of
from orchestrator.provision.kinds import kind_of
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import JournalWriter, read_journal
from orchestrator.runs.times import recall_times
from orchestrator.system import stop_flag
from orchestrator.system.artifacts import artifacts_of, collecting
from orchestrator.system.cache import cache_dir, locked
from orchestrator.verdicts.snapshot import save_snapshot

_WATCH_SECONDS = 1


class JobSession:
    """Between `JobOpened` and `end`, only the executor's thread uses `journal` and `agent`."""

    journal: JournalWriter
    agent: AgentConnection

    def __init__(
        self,
        number: int,
        plan: OwedJob,
        folder: RunFolder,
        display: Display,
        post: Callable[[DispatchEvent], None],
    ) -> None:
        self._number, self._plan, self._folder = number, plan, folder
        self._display, self._post = display, post
        self._endings: SimpleQueue[str | None] = SimpleQueue()
        self.has_survivors = False

    def end(self, reason: str | None) -> None:
        self._endings.put(reason)

    def run(self, opened: OpenCell, loader: ExpectationsLoader) -> None:
        """In a thread of its own, until `end` is called."""
        plan, self._opened = self._plan, opened
        path = self._folder.journal(plan.cell, plan.suite)
        past, self.journal = read_journal(path), JournalWriter(path)
        checkouts = [opened.workspace.root] if opened.cell.spec.sources else []
        self._watch = CacheWatch([opened.environment.interpreter.executable, *checkouts])
        try:
            blame_suspects(past, self.journal)
            with self._artifacts() as artifacts:
                reason = self._watch.loss() or self._serve(self._setup(past, loader, artifacts))
        except StorageError:
            raise
        except (OrchestratorError, OSError) as error:
            reason = stop_flag.reason() or str(error)
            self._display.say(f"{plan.cell} {plan.suite}", reason)
        if loss := self._watch.loss():
            self.journal.flush()
            void_results(past, read_journal(path), self.journal)
            reason = loss
        self.journal.close(reason or ("the run was killed" if plan.is_isolated else None))

    def _artifacts(self) -> contextlib.AbstractContextManager[Path]:
        cell, suite = self._opened.cell, self._plan.suite
        is_visible = not (keeps_files(cell.suites[suite]) and kind_of(cell.spec).own_system)
        return collecting(self._folder.path / artifacts_of(cell.name, suite), is_visible)

    def _setup(self, past: JobRecord, loader: ExpectationsLoader, artifacts: Path) -> JobSetup:
        opened, folder, name = self._opened, self._folder, self._plan.suite
        cell, suite, record = opened.cell, opened.suite(name), folder.record
        snapshot = folder.expectations(cell.name, name)
        if suite.expectations and not snapshot.exists():
            listing = loader.for_job(
                record, cell.name, name, suite.expectations, opened.fill, opened.workspace.root
            )
            save_snapshot(snapshot, listing)
        judge, host = judge_for(folder, cell.name, name), record.hosts[cell.name]
        times, share = recall_times(cell, name), share_of(folder, cell.name, name)
        job = Job(
            cell,
            name,
            suite,
            record.selection.of_job(cell.name, name),
            times,
            share,
            artifacts.as_posix(),
        )
        selector, on_cpu = Selector(job), not cell.backend.has_devices
        return JobSetup(
            job,
            past,
            judge,
            devices=[device.id for device in host.devices or assumed_devices(cell)],
            max_workers=record.options.workers or (cpu_workers(host) if on_cpu else None),
            cores=host.cores,
            spawn=spawn_order(job, opened.environment, judge.fallback_messages),
            arguments=runner_of(suite).arguments(job),
            plain_files=selector.plain_files(),
            absent_settings=selector.absent_settings(),
            placements=placements(host.devices),
        )

    def _serve(self, setup: JobSetup) -> str | None:
        with self._folder_lock(setup.job):
            self.agent = AgentConnection(self._number, self._opened.environment, self._post)
            try:
                self._post(JobOpened(self._number, setup))
                self.agent.start()
                reason = self._wait_for_end()
            finally:
                errors = self.agent.close().strip()
                self.has_survivors = self.agent.is_unresponsive
                self._display.job_ended(setup.job)
        return f"{reason}: {end_of(errors, 2000)}" if reason and errors else reason

    def _wait_for_end(self) -> str | None:
        while True:
            with contextlib.suppress(Empty):
                return self._endings.get(timeout=_WATCH_SECONDS)
            if loss := self._watch.loss():
                self._post(JobAborted(self._number, loss))

    def _folder_lock(self, job: Job) -> contextlib.AbstractContextManager[object]:
        """Two commands in one folder would take each other's report files for their own."""
        if not runner_of(job.suite).reports_in_folder(job.suite):
            return contextlib.nullcontext()
        path = cache_dir() / "locks" / f"{digest(job.suite.dir)}.lock"
        return locked(path, on_wait=lambda: self._post(JobDelayed(self._number)))

    def probe(self, slot: Slot, uses_torch: bool) -> Probed:
        """It takes seconds. Whatever goes wrong, there is an answer."""
        cell, environment = self._opened.cell, self._opened.environment
        listed = self._folder.record.hosts[cell.name].devices if cell.backend.devices else []
        by_id = {device.id: device for device in listed}
        try:
            faults = [
                device_fault(cell, environment, id, by_id.get(id), uses_torch)
                for id in slot.devices
            ]
        except Exception as error:
            return Probed(slot, error=str(error) or type(error).__name__)
        return Probed(slot, list(filter(None, faults)))
