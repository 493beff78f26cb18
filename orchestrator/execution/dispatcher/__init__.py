"""One dispatcher owns all devices and all work of a run, across suites and cells.

It takes events and returns orders. It has no process, clock or file inside, so a simulator can run
thousands of nights through it. `pipeline/executor.py` connects it to the real ones.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from orchestrator.agent.protocol import Ended
from orchestrator.execution.dispatcher.device_checks import DeviceChecks
from orchestrator.execution.dispatcher.events import (
    DispatchEvent,
    JobAborted,
    JobClosed,
    JobDelayed,
    JobOpened,
    Leased,
    OwedJob,
    Probed,
    Stopped,
    Tick,
    WorkerEvents,
)
from orchestrator.execution.dispatcher.held_results import forget
from orchestrator.execution.dispatcher.job_queue import JobQueue
from orchestrator.execution.dispatcher.look_ahead import load_ahead
from orchestrator.execution.dispatcher.orders import CloseJob, DispatchOrder, StopRun
from orchestrator.execution.dispatcher.placement import lacks_links
from orchestrator.execution.dispatcher.result_tracker import FailureLimit
from orchestrator.execution.dispatcher.scheduler import Scheduler
from orchestrator.execution.dispatcher.state import ActiveJob, RunState, SlotState
from orchestrator.execution.dispatcher.work_queue import FileWork
from orchestrator.execution.dispatcher.worker import Stage, WorkerProcess
from orchestrator.execution.dispatcher.worker_events import WorkerEventHandler
from orchestrator.model.slot import Slot


class Dispatcher:
    """Decides everything that happens while a run's tests run."""

    def __init__(self, plan: Sequence[OwedJob], max_failures: int | None = None) -> None:
        self._plan = plan
        has_many_groups = len({job.group for job in plan}) > 1
        self._run = run = RunState(FailureLimit(max_failures), has_many_groups)
        self._queue, self._checks = JobQueue(plan, run), DeviceChecks(run)
        self._workers = WorkerEventHandler(run, self._checks)
        self._scheduler = Scheduler(run, self._checks, self._workers)
        self._jobs: dict[int, ActiveJob] = {}
        """From `JobOpened` until `JobClosed`."""
        self._stop_reason: str | None = None

    @property
    def is_finished(self) -> bool:
        return self._queue.is_finished and not self._run.slots

    def handle(self, events: Iterable[DispatchEvent], now: float) -> list[DispatchOrder]:
        """`now` is in seconds, from any clock that never goes back."""
        run, has_changed = self._run, False
        run.now = now
        for event in events:
            has_changed |= self._handle(event)
            self._check_failure_limit()
        if has_changed:
            self._plan_ahead()
        orders = run.orders.copy()
        run.orders.clear()
        return orders

    def _handle(self, event: DispatchEvent) -> bool:
        """Returns whether the scheduler should look again."""
        match event:
            case WorkerEvents():
                return self._on_worker_events(event)
            case Tick():
                self._run.spare_cores = event.spare_cores
                self._run.is_short_of_memory = event.is_short_of_memory
            case JobOpened():
                self._on_opened(event)
            case JobDelayed():
                self._queue.stop_waiting_for(event.job)
            case JobAborted():
                if job := self._jobs.get(event.job):
                    self._close(job, event.why)
            case JobClosed():
                self._on_closed(event)
            case Leased():
                self._scheduler.on_leased(self._state_of(event.slot), event)
            case Probed():
                slot = self._state_of(event.slot)
                if event.error and slot.probe:
                    self._close(slot.probe.job, f"a device could not be probed: {event.error}")
                self._checks.on_probed(slot, event)
            case Stopped():
                self._stop(event.why)
        return True

    def _state_of(self, slot: Slot) -> SlotState:
        return next(each for each in self._run.slots if each.slot is slot)

    def _on_worker_events(self, events: WorkerEvents) -> bool:
        job, has_changed = self._jobs.get(events.job), False
        for number, event in events.events:
            if job is None:
                break
            if job.is_closed:
                if isinstance(event, Ended) and event.has_survived and number in job.pool.workers:
                    self._give_up_on(job.pool.workers[number], "a worker could not be killed")
            elif isinstance(event, Ended) and event.host_fault:
                advice = "raise the limit (`ulimit`), or lower --workers"
                self._close(job, f"the host cannot start a worker: {event.host_fault}; {advice}")
            elif worker := job.pool.workers.get(number):
                has_changed |= self._workers.handle(worker, event)
                self._check_failure_limit()
        return has_changed or not job or job.is_closed

    def _check_failure_limit(self) -> None:
        if self._run.limit.is_reached and not self._stop_reason:
            why = f"the run stopped at --max-failures {self._run.limit.most}"
            self._run.orders.append(StopRun(why))
            self._stop(why)

    def _on_opened(self, event: JobOpened) -> None:
        self._queue.stop_waiting_for(event.job)
        job = ActiveJob(event.job, self._plan[event.job], event.setup, self._run)
        self._jobs[job.number] = job
        self._run.jobs = sorted([*self._run.jobs, job], key=lambda each: each.number)
        if lacks_links(event.setup, job.per_worker):
            job.say(
                f"no link group has {job.per_worker} devices,"
                " so the devices of a worker are not all linked to each other"
            )
        if self._stop_reason:
            self._close(job, self._stop_reason)

    def _stop(self, why: str) -> None:
        self._stop_reason = self._stop_reason or why
        self._queue.cancel()
        for job in list(self._run.jobs):
            self._close(job, self._stop_reason)

    def _close(self, job: ActiveJob, reason: str | None) -> None:
        """Its workers keep their slots until `JobClosed` says that they are gone."""
        if job.is_closed:
            return
        forget(job, self._run.slots)
        job.is_closed = True
        self._run.jobs.remove(job)
        for worker in job.pool.workers.values():
            worker.move_to(Stage.KILLED)
        self._run.orders.append(CloseJob(job.number, reason))

    def _on_closed(self, event: JobClosed) -> None:
        self._queue.on_closed(event.job)
        if job := self._jobs.pop(event.job, None):
            for worker in list(job.pool.workers.values()):
                if event.has_survivors and worker not in worker.slot.parents:
                    self._give_up_on(worker, "the supervisor of its worker did not answer")
                job.pool.forget(worker)

    def _give_up_on(self, worker: WorkerProcess, why: str) -> None:
        if worker.slot.devices:
            self._checks.retire_slot(worker.slot, worker.job, why)

    def _plan_ahead(self) -> None:
        run = self._run
        for job in list(run.jobs):
            self._tidy(job)
        self._queue.open_what_is_due()
        self._begin_or_end_serial_tests()
        self._scheduler.schedule()
        load_ahead(run, self._checks)
        self._queue.open_what_is_due()

    def _tidy(self, job: ActiveJob) -> None:
        for work in job.queue.begun:
            work.begin_round_if_due()
            if work.given_up:
                job.results.leave_out(work, work.given_up)
                work.must_reload = False
            elif work.is_uneven and job.capacity:
                self._leave_out_unknown_tests(job, work)
        job.queue.drop_finished()
        job.pool.tidy()
        if not (job.queue.fresh or job.queue.begun):
            # A probe for the job's cell needs its environment.
            is_probing = any(slot.probe and slot.probe.job is job for slot in self._run.slots)
            if not job.pool.workers and not is_probing:
                self._close(job, None)
        elif not job.capacity and not any(work.workers or work.held for work in job.queue.begun):
            faults = [each.fault or each.refused.get(job.cell) for each in job.devices]
            why = f"a worker needs {job.suite.devices} devices, but fewer are available"
            if any(faults):
                why = f"no device is left: {[*filter(None, faults)][-1]}"
            self._close(job, why)

    def _leave_out_unknown_tests(self, job: ActiveJob, work: FileWork) -> None:
        """Those that no worker has, and that no device would collect."""
        sets = job.device_sets(job.devices)
        lists = [work.lists.get(tuple(device.id for device in each)) for each in sets]
        lists += [each.collected for each in work.workers if not each.is_ending]
        if None not in lists:
            job.lister.leave_out_unknown(work, frozenset().union(*set(filter(None, lists))))

    def _begin_or_end_serial_tests(self) -> None:
        """They run when their group has nothing else to do, so that few devices wait for them."""
        run, groups = self._run, dict[str, list[FileWork]]()
        for job in run.jobs:
            groups.setdefault(job.plan.group, []).extend(
                [*islice(job.queue.fresh, 1), *job.queue.begun]
            )
        if run.serial_group not in groups:
            run.serial_group = None
        for group, works in groups.items():
            if run.serial_group is None and group not in run.opening:
                is_idle = not any(work.is_wanted or work.workers for work in works)
                if is_idle and any(work.serial for work in works):
                    run.serial_group = group
            for work in works if group == run.serial_group else ():
                work.add(work.serial, longest_first=False)
                work.serial = []
