"""Makes slots of devices and cores, gives each free slot a worker, and gives idle ones back."""

from orchestrator.execution.dispatcher.device_checks import PROBE_INTERVAL, DeviceChecks
from orchestrator.execution.dispatcher.events import Leased
from orchestrator.execution.dispatcher.file_choice import Choice, choose_file
from orchestrator.execution.dispatcher.orders import GiveBack, Lease
from orchestrator.execution.dispatcher.state import (
    ActiveJob,
    DeviceState,
    RunState,
    SlotState,
    Urgency,
)
from orchestrator.execution.dispatcher.worker import Stage, WorkerProcess
from orchestrator.execution.dispatcher.worker_events import WorkerEventHandler
from orchestrator.model.slot import Slot

_LEASE_RETRY_SECONDS = 0.2


class Scheduler:
    """Keeps every healthy device, or every core, at work for whichever job has some."""

    def __init__(self, run: RunState, checks: DeviceChecks, workers: WorkerEventHandler) -> None:
        self._run, self._checks, self._workers = run, checks, workers

    def schedule(self) -> None:
        # Those with a standby first, because a `workers` limit may have room for only one.
        for slot in sorted(self._run.slots, key=lambda slot: not slot.standbys):
            if slot.is_leased:
                self._tend(slot)
        for job in self._run.jobs:
            self._add_slots(job)

    def _tend(self, slot: SlotState) -> None:
        for worker in slot.workers:
            if self._is_useless(worker):
                worker.job.pool.drop(worker)
        if not slot.active and not slot.is_blocked:
            self._fill(slot)
        if slot.active and slot.active.stage in (Stage.WAITING, Stage.PAUSED):
            self._workers.answer(slot.active)
        self._checks.probe_if_due(slot)

    def _is_useless(self, worker: WorkerProcess) -> bool:
        job, work, active = worker.job, worker.work, worker.slot.active
        if worker.is_ending or (worker.is_active and not worker.is_loading):
            return False
        if not worker.is_active and active and not active.job.suite.load_ahead:
            return True
        if work is None:
            return not job.queue.is_in_progress
        if worker.collected is not None:
            return not work.has_any_of(worker.collected)
        if not worker.slot.devices:
            return not work.is_wanted or job.pool.can_fork_for(worker)
        # Another device may have tests of its own, so a loader that is nearly done may finish.
        is_nearly_done = worker.born <= work.listed_at and (
            self._run.now < worker.born + 1.25 * work.load_seconds + 0.5
        )
        return not work.is_wanted and not is_nearly_done

    def _fill(self, slot: SlotState) -> None:
        run = self._run
        usable = [
            each
            for each in slot.standbys
            if each.work
            and not each.is_ending
            and each.work.is_wanted
            and slot.is_checked_for(each.job.cell)
            and run.has_room(each.job, each.work.limits, slot)
        ]
        if standby := min(usable, key=lambda each: each.is_loading, default=None):
            standby.job.pool.activate(standby, slot)
        elif choice := choose_file(
            run, (job for job in run.jobs if job.fits(slot)), slot.ids, slot
        ):
            if self._checks.may_use(slot, choice.job):
                pool = choice.job.pool
                pool.activate(
                    self._standby_for(choice, slot) or pool.supply(slot, choice.work), slot
                )
        else:
            self._give_back(slot)

    def _standby_for(self, choice: Choice, slot: SlotState) -> WorkerProcess | None:
        """On the CPU, a worker that another slot has loaded ahead serves as well."""
        standbys = (
            each for each in choice.work.workers if not each.is_active and not each.is_ending
        )
        return None if slot.devices else next(standbys, None)

    def _give_back(self, slot: SlotState) -> None:
        for standby in slot.standbys:
            standby.job.pool.drop(standby)
        if slot.held or slot.held_lists:
            if not slot.standbys and not slot.probe:
                slot.urgency = Urgency.ALONE
            return
        for parent in slot.parents:
            parent.job.pool.dismiss_parent(parent)
        if not (slot.standbys or slot.parents or slot.probe):
            self._remove(slot)
            # A process that could not be killed keeps other runs off too, until this run ends.
            if slot.devices and not slot.has_survivor:
                self._run.orders.append(GiveBack(slot.slot))

    def _remove(self, slot: SlotState) -> None:
        self._run.slots.remove(slot)
        for device in slot.devices:
            device.is_in_slot = False

    def _add_slots(self, job: ActiveJob) -> None:
        run = self._run
        while True:
            numbers = {each.slot.number for each in run.slots if each.slot.backend == job.backend}
            if job.setup.max_workers and len(numbers) >= job.setup.max_workers:
                return
            if (devices := self._wanted_devices(job)) is None:
                return
            number = min(set(range(len(numbers) + 1)) - numbers)
            ids = tuple(device.id for device in devices)
            slot = Slot(job.backend, number, job.device_kind, ids)
            run.slots.append(state := SlotState(slot, devices, run.now + PROBE_INTERVAL))
            for device in devices:
                device.is_in_slot = True
            if devices:
                run.orders.append(Lease(slot))
            else:
                state.is_leased = True
                self._tend(state)

    def _wanted_devices(self, job: ActiveJob) -> tuple[DeviceState, ...] | None:
        run = self._run
        free = [each for each in job.devices if not each.is_in_slot and each.taken_until <= run.now]
        for devices in job.device_sets(free):
            if choose_file(run, [job], tuple(device.id for device in devices)):
                return devices
        return None

    def on_leased(self, slot: SlotState, event: Leased) -> None:
        if event.taken is None:
            slot.is_leased = True
            return
        self._remove(slot)
        run, device = self._run, slot.devices[slot.ids.index(event.taken)]
        device.taken_until = run.now + _LEASE_RETRY_SECONDS
        job = next((each for each in run.jobs if each.can_use(device)), None)
        if job and not any(each.slot.backend == job.backend for each in run.slots):
            job.say("waiting for a device that another run has leased", is_note=False)
