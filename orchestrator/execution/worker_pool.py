"""Supplies a job with processes, as cheaply as is safe.

A process that may be forked is parked instead of used: a *zygote* has imported pytest and
`preload`, and a *template* has also collected one file. Where neither can be had and cores are
idle, a *spare* starts ahead of need.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from orchestrator.agent.protocol import (
    Continue,
    Exit,
    Find,
    Finished,
    Fork,
    Kill,
    Load,
    Run,
    Spawn,
    WorkerSettings,
)
from orchestrator.execution.agent_connection import AgentConnection
from orchestrator.execution.runners import runner_of
from orchestrator.execution.work_queue import FileWork
from orchestrator.model.attempt import Attempt
from orchestrator.model.environment import Environment
from orchestrator.model.job import Job
from orchestrator.model.slot import Slot
from orchestrator.system.secrets import secrets_among

EXIT_SECONDS = 10
# Starting the interpreter is not the test's time, however short the suite's timeout.
START_SECONDS = 60

VariablesKey = tuple[tuple[str, str], ...]
"""The variables that a process starts with, as far as they differ within a job."""


@dataclass(eq=False)
class WorkerProcess:
    """What the orchestrator knows of one worker."""

    number: int
    key: VariablesKey
    slot: Slot | None
    work: FileWork | None
    parent: "WorkerProcess | None"
    stage: Literal["starting", "loading", "working", "parked", "leaving"] = "starting"
    has_file: bool = False
    is_coming: bool = False
    born: float = field(default_factory=time.monotonic)
    batch: dict[str, None] = field(default_factory=dict)
    batch_size: int = 0
    test: str | None = None
    test_started: float = 0
    has_run: bool = False
    is_retry: bool = False
    is_tainted: bool = False
    """It met an error after which neither it nor its device can be trusted."""
    after_check: Callable[[bool], None] = lambda is_device_alive: None
    was_killed: bool = False
    ran_beside_another: bool = False
    """Its command ran beside another, in the same folder."""

    def attempt(self, event: Finished) -> Attempt:
        work, slot, name = self.work, self.slot, self.test
        assert work is not None and slot is not None and name is not None
        return Attempt(
            work.file,
            name,
            event.outcome,
            duration=event.duration,
            started=self.test_started,
            process=self.number,
            worker=slot.number,
            device=slot.device,
            message=event.message,
            details=event.details,
            output=event.output,
            rule=work.decisions[name].rule if event.tolerance else None,
            tolerance=event.tolerance,
            fallback_ops=event.fallback_ops,
            reason_code="exit-status" if event.outcome == "failed" and event.exit_code else None,
        )


class WorkerPool:
    """Starts, forks and ends the workers of one job."""

    def __init__(
        self,
        job: Job,
        environment: Environment,
        agent: AgentConnection,
        fallback_messages: list[str],
        first_number: int,
    ) -> None:
        self._job, self._environment, self._agent, self._fallback_messages = (
            job,
            environment,
            agent,
            fallback_messages,
        )
        self._next_number = first_number
        self.processes: dict[int, WorkerProcess] = {}
        self._zygotes: dict[VariablesKey, WorkerProcess] = {}
        self._templates: dict[tuple[VariablesKey, FileWork], WorkerProcess] = {}
        self._spares: dict[VariablesKey, WorkerProcess] = {}
        self._runner = runner_of(job.suite)
        self._arguments = self._runner.arguments(job)
        self._may_have_zygote = job.suite.restart != "spawn" and self._runner.imports_tests

    @property
    def awaits_zygote(self) -> bool:
        starting = (each for each in self.processes.values() if each.stage == "starting")
        return self._may_have_zygote and any(each.parent is None for each in starting)

    def _key(self, slot: Slot, work: FileWork) -> VariablesKey:
        # The slot's thread count is only a default, but its mask is binding.
        suite = self._job.suite.env | self._job.settings_of(work.file).env
        threads = {"OMP_NUM_THREADS": self._environment.variables.get("OMP_NUM_THREADS")}
        defaults = {name: value or slot.variables[name] for name, value in threads.items()}
        masks = {name: value for name, value in slot.variables.items() if name not in defaults}
        return tuple(sorted((defaults | suite | masks).items()))

    def supply(self, slot: Slot, work: FileWork) -> WorkerProcess:
        """It may be a spare that is already `parked`, from which no event will come."""
        key = self._key(slot, work)
        spare = self._spares.get(key)
        if spare and spare.work in (None, work) and (key, work) not in self._templates:
            del self._spares[key]
            spare.slot, spare.work = slot, work
            return spare
        return self._start(key, slot, work)

    def _start(self, key: VariablesKey, slot: Slot | None, work: FileWork | None) -> WorkerProcess:
        template = self._templates.get((key, work)) if work else None
        parent = template or self._zygotes.get(key)
        process = WorkerProcess(self._next_number, key, slot, work, parent, has_file=bool(template))
        self.processes[process.number] = process
        self._next_number += 1
        if parent:
            self._agent.send(
                process.number, Fork(START_SECONDS, parent.number, self._fallback_messages)
            )
            return process
        suite, variables = self._job.suite, self._environment.variables
        within = max(suite.timeout, START_SECONDS)
        settings = WorkerSettings(
            preload=suite.preload,
            restart=suite.restart,
            timeout=within,
            keyword=self._job.selection.keyword,
            secrets=secrets_among(variables.values()),
            torch_device=self._job.cell.backend.torch_device,
        )
        spawn = Spawn(
            within,
            python=self._environment.interpreter.executable,
            program=self._runner.program,
            variables={**variables, **dict(key)},
            directory=suite.dir,
            fallback_messages=self._fallback_messages,
            settings=settings,
        )
        self._agent.send(process.number, spawn)
        return process

    def park_as_parent(self, process: WorkerProcess, obstacle: str | None) -> bool:
        """Keeps a process that can be forked. Its slot then needs another."""
        if process.has_file:
            assert process.work is not None
            if obstacle or (process.key, process.work) in self._templates:
                return False
            self._templates[process.key, process.work] = process
        elif process.parent or process.key in self._zygotes or not self._may_have_zygote:
            return False
        elif obstacle:
            self._may_have_zygote = False
            return False
        else:
            self._zygotes[process.key] = process
            process.work = None
        self._forget_spare(process)
        process.slot, process.stage = None, "parked"
        return True

    def warm_spare(self, process: WorkerProcess, more_files: bool) -> None:
        """Starts the successor of a working process, if it is likely to need one and cannot fork."""
        key, work = process.key, process.work
        assert work is not None
        if key in self._spares or (key, work) in self._templates or not self._runner.imports_tests:
            return
        if work.losses and work.is_wanted:
            self._spares[key] = self._start(key, None, work)
        elif key not in self._zygotes and (more_files or self._job.suite.preload):
            self._spares[key] = self._start(key, None, None)

    def drop_spare(self, key: VariablesKey) -> None:
        if spare := self._spares.pop(key, None):
            self.kill(spare)

    def tidy(self, more_files: bool) -> None:
        """Lets go of what nothing will need. Parents go last, since their children end with them."""
        with_slot = [each for each in self.processes.values() if each.slot]
        for key, spare in list(self._spares.items()):
            # A spare must not sit on a card whose lease has been given back.
            if not any(each.key == key for each in with_slot) or (
                spare.work and not spare.work.is_wanted
            ):
                self.drop_spare(key)
        for process in with_slot:
            is_late = process.stage == "loading" and process.work and not process.work.is_wanted
            if is_late:
                self.kill(process)
        parents = {each.parent for each in self.processes.values()}
        for (key, work), template in list(self._templates.items()):
            if template not in parents and not (work.is_wanted or work.workers):
                self.dismiss(self._templates.pop((key, work)))
        idle = [key for key, zygote in self._zygotes.items() if zygote not in parents]
        # Files with variables of their own each leave a zygote, so only a few are kept.
        for key in idle[: -max(len(with_slot), 2)] if more_files else idle:
            self.dismiss(self._zygotes.pop(key))

    def timeout(self, work: FileWork | None) -> float:
        return (work and self._job.settings_of(work.file).timeout) or self._job.suite.timeout

    def find(self, process: WorkerProcess, entries: list[str]) -> None:
        process.stage, within = "loading", max(self.timeout(process.work), START_SECONDS)
        self._agent.send(process.number, Find(within, entries, self._arguments))

    def load(self, process: WorkerProcess) -> None:
        assert process.work is not None
        process.stage, file = "loading", process.work.file
        command = self._runner.command_for(self._job.suite, file)
        self._agent.send(
            process.number, Load(self.timeout(process.work), file, self._arguments, command)
        )

    def run(self, process: WorkerProcess, names: list[str], may_ask_ahead: bool) -> None:
        assert process.work is not None
        for other in (
            self.processes.values() if self._runner.shares_reports(self._job.suite) else ()
        ):
            if other is not process and other.batch:
                other.ran_beside_another = process.ran_beside_another = True
        decisions = process.work.decisions
        tolerances = {
            name: tolerance
            for name in names
            if name in decisions and (tolerance := decisions[name].tolerance)
        }
        self._agent.send(
            process.number, Run(self.timeout(process.work), names, may_ask_ahead, tolerances)
        )

    def go_on(self, process: WorkerProcess) -> None:
        self._agent.send(process.number, Continue(self.timeout(process.work)))

    def dismiss(self, process: WorkerProcess) -> None:
        """Whatever blocks its exit, it is killed in the end."""
        process.stage = "leaving"
        self._agent.send(process.number, Exit(min(self._job.suite.timeout, EXIT_SECONDS)))

    def kill(self, process: WorkerProcess) -> None:
        process.stage, process.was_killed = "leaving", True
        self._agent.send(process.number, Kill())

    def forget(self, process: WorkerProcess) -> None:
        del self.processes[process.number]
        self._forget_spare(process)
        self._zygotes = {key: each for key, each in self._zygotes.items() if each is not process}
        self._templates = {
            key: each for key, each in self._templates.items() if each is not process
        }

    def _forget_spare(self, process: WorkerProcess) -> None:
        if self._spares.get(process.key) is process:
            del self._spares[process.key]
