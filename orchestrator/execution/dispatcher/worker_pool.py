"""Supplies a job with processes, as cheaply as is safe, and sends them their orders.

A process that may be forked is kept as a parent instead of used: a *zygote* has imported pytest and
`preload`, and a *template* has also collected one file.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from orchestrator.agent.protocol import Continue, Exit, Find, Fork, Kill, Load, Order, Run
from orchestrator.execution.dispatcher.orders import RecordClaim, Send, ShowActivity
from orchestrator.execution.dispatcher.placement import CpuShare, cpu_share
from orchestrator.execution.dispatcher.work_queue import FileWork
from orchestrator.execution.dispatcher.worker import Stage, VariablesKey, WorkerProcess
from orchestrator.model.ids import WHOLE_SUITE

if TYPE_CHECKING:
    from orchestrator.execution.dispatcher.state import ActiveJob, RunState, SlotState

EXIT_SECONDS = 10
# Starting the interpreter is not the test's time, however short the suite's timeout.
START_SECONDS = 60


class WorkerPool:
    """Starts, forks and ends the workers of one job."""

    def __init__(self, job: "ActiveJob", run: "RunState") -> None:
        self._job, self._run, self._setup = job, run, job.setup
        self._next_number = job.setup.past.last_process + 1
        self.workers: dict[int, WorkerProcess] = {}
        self._zygotes: dict[VariablesKey, WorkerProcess] = {}
        self._templates: dict[tuple[VariablesKey, FileWork], WorkerProcess] = {}
        self.may_have_zygote = job.job.restart != "spawn" and job.runner.imports_tests

    def _send(self, worker: WorkerProcess, order: Order) -> None:
        self._run.orders.append(Send(self._job.number, worker.number, order))

    def claim(self, worker: WorkerProcess, tests: list[str]) -> None:
        """If the machine goes down, the journal names these tests, or the file for `[""]`."""
        file = worker.work.file if worker.work and tests else ""
        is_alone = self._job.plan.is_isolated
        self._run.orders.append(RecordClaim(self._job.number, worker.number, file, tests, is_alone))

    @property
    def awaits_zygote(self) -> bool:
        starting = (each for each in self.workers.values() if each.stage is Stage.STARTING)
        return self.may_have_zygote and any(each.parent is None for each in starting)

    def _cpu_share(self, slot: "SlotState") -> CpuShare:
        return cpu_share(self._setup, slot.ids, self._job.full_capacity)

    def key(self, slot: "SlotState", work: FileWork) -> VariablesKey:
        # The slot's thread count is only a default, but its mask is binding.
        job, name = self._job, "OMP_NUM_THREADS"
        threads = {
            name: self._setup.spawn.variables.get(name) or str(self._cpu_share(slot).threads)
        }
        mask = job.job.cell.backend.mask
        masks = {mask: ",".join(slot.ids)} if mask and slot.ids else {}
        own = job.suite.env | job.job.settings_of(work.file).env
        return tuple(sorted((threads | own | masks).items()))

    def _template(self, key: VariablesKey, work: FileWork | None) -> WorkerProcess | None:
        """Unless its list of tests has been withdrawn, or replaced by a later one."""
        template = self._templates.get((key, work)) if work else None
        is_current = template and work and template.collected is work.lists.get(template.slot.ids)
        return template if is_current else None

    def can_fork_for(self, worker: WorkerProcess) -> bool:
        return self._template(worker.key, worker.work) is not None

    def supply(self, slot: "SlotState", work: FileWork) -> WorkerProcess:
        """A worker for this file. It stands by on the slot until it is made active."""
        key = self.key(slot, work)
        spares = (each for each in slot.standbys if each.work is None and not each.is_ending)
        worker = next((each for each in spares if each.job is self._job and each.key == key), None)
        if worker is None or self._template(key, work):
            worker = self.start(slot, key, work)
        elif worker.stage is Stage.SPARE:
            worker.born = self._run.now
        worker.work, worker.is_early = work, worker.is_early or slot.active is not None
        self._job.queue.begin(work)
        work.workers.append(worker)
        if worker.collected is None:
            self.claim(worker, [""])
        if worker.stage is Stage.SPARE:
            self.load(worker)
        return worker

    def start(self, slot: "SlotState", key: VariablesKey, work: FileWork | None) -> WorkerProcess:
        template = self._template(key, work)
        parent, spawn = template or self._zygotes.get(key), self._setup.spawn
        worker = WorkerProcess(self._next_number, self._job, slot, key, work, parent, self._run.now)
        worker.collected = template.collected if template else None
        worker.is_early = slot.active is not None
        self._next_number += 1
        self.workers[worker.number] = worker
        slot.standbys.append(worker)
        if parent:
            self._send(worker, Fork(START_SECONDS, parent.number, spawn.fallback_messages))
        else:
            variables, cpus = {**spawn.variables, **dict(key)}, self._cpu_share(slot).cpus
            self._send(worker, replace(spawn, variables=variables, cpus=cpus))
        return worker

    def activate(self, worker: WorkerProcess, slot: "SlotState") -> None:
        assert slot.active is None and worker.work is not None
        worker.slot.standbys.remove(worker)
        slot.active, worker.slot = worker, slot
        if worker.collected is None:
            file = worker.work.file
            what = "looking for test files" if file == WHOLE_SUITE else f"loading {file}"
            self._run.orders.append(ShowActivity(self._job.job, slot.slot, what))

    def keep_as_parent(self, worker: WorkerProcess, obstacle: str | None) -> bool:
        """If it can be forked and none like it is kept, a fork of it takes its place."""
        work, slot, was_active = worker.work, worker.slot, worker.is_active
        if worker.collected is not None:
            assert work is not None
            if obstacle or (worker.key, work) in self._templates or not work.is_wanted:
                return False
            self._templates[worker.key, work] = worker
        elif worker.parent or worker.key in self._zygotes or not self.may_have_zygote:
            return False
        elif obstacle:
            self.may_have_zygote = False
            return False
        else:
            self._zygotes[worker.key] = worker
        worker.move_to(Stage.PARENT)
        self._unseat(worker)
        worker.work = None if worker.collected is None else work  # a zygote serves every file
        slot.parents += [worker] if slot.devices else []
        self.claim(worker, [])
        if work and work.is_wanted:
            child = self.supply(slot, work)
            child.is_early, child.needed_at = worker.is_early, worker.needed_at
            if was_active:
                self.activate(child, slot)
        return True

    def tidy(self) -> None:
        """Lets go of the parents that nothing will need."""
        for (key, work), template in list(self._templates.items()):
            if not work.is_in_progress or not self._template(key, work):
                self.dismiss_parent(template)
        parents = {each.parent for each in self.workers.values()}
        idle = [zygote for zygote in self._zygotes.values() if zygote not in parents]
        # Files with variables of their own each leave a zygote, so only a few are kept.
        has_more = self._job.queue.fresh or self._job.queue.begun
        for zygote in idle[: -max(len(self._run.slots), 2)] if has_more else idle:
            self.dismiss_parent(zygote)

    def dismiss_parent(self, parent: WorkerProcess) -> None:
        """Not before its children, which would end with it."""
        if not parent.is_ending and all(
            each.parent is not parent for each in self.workers.values()
        ):
            self._forget_parent(parent)
            self.dismiss(parent)

    def timeout(self, work: FileWork | None) -> float:
        job = self._job.job
        return (work and job.settings_of(work.file).timeout) or job.suite.timeout

    def load(self, worker: WorkerProcess) -> None:
        assert worker.work is not None
        job, file, within = self._job, worker.work.file, self.timeout(worker.work)
        worker.move_to(Stage.LOADING)
        if file == WHOLE_SUITE:
            entries = job.results.selector.entries
            self._send(worker, Find(max(within, START_SECONDS), entries, self._setup.arguments))
        else:
            worker.artifacts = job.runner.out_name(job.suite, file, worker.number)
            out = worker.artifacts and f"{job.job.artifacts}/{worker.artifacts}"
            command = job.runner.command_for(job.suite, file, out)
            self._send(worker, Load(within, file, self._setup.arguments, command))

    def run(self, worker: WorkerProcess, names: list[str], may_ask_ahead: bool) -> None:
        assert worker.work is not None
        job, decisions = self._job, worker.work.decisions
        for other in self.workers.values() if job.runner.shares_reports(job.suite) else ():
            if other is not worker and other.batch:
                other.ran_beside_another = worker.ran_beside_another = True
        tolerances = {
            name: tolerance
            for name in names
            if name in decisions and (tolerance := decisions[name].tolerance)
        }
        worker.move_to(Stage.RUNNING)
        self.claim(worker, list(worker.batch))
        self._send(worker, Run(self.timeout(worker.work), names, may_ask_ahead, tolerances))

    def go_on(self, worker: WorkerProcess) -> None:
        worker.move_to(Stage.RUNNING)
        self._send(worker, Continue(self.timeout(worker.work)))

    def dismiss(self, worker: WorkerProcess) -> None:
        """For one that waits for an order. Whatever blocks its exit, it is killed in the end."""
        worker.move_to(Stage.LEAVING)
        self._send(worker, Exit(min(self._job.suite.timeout, EXIT_SECONDS)))

    def kill(self, worker: WorkerProcess) -> None:
        if worker.stage is not Stage.KILLED:
            worker.move_to(Stage.KILLED)
            self._send(worker, Kill())

    def drop(self, worker: WorkerProcess) -> None:
        """Ends one that has no test to run."""
        if worker.is_loading:
            self.kill(worker)
        elif not worker.is_ending:
            self.dismiss(worker)

    def forget(self, worker: WorkerProcess) -> None:
        """It has ended."""
        del self.workers[worker.number]
        self._unseat(worker)
        self._forget_parent(worker)

    def _unseat(self, worker: WorkerProcess) -> None:
        slot = worker.slot
        if worker.is_active:
            slot.active = None
            self._run.orders.append(ShowActivity(self._job.job, slot.slot, None))
        for workers in (slot.standbys, slot.parents, worker.work.workers if worker.work else []):
            if worker in workers:
                workers.remove(worker)

    def _forget_parent(self, parent: WorkerProcess) -> None:
        self._zygotes = {key: each for key, each in self._zygotes.items() if each is not parent}
        self._templates = {key: each for key, each in self._templates.items() if each is not parent}
