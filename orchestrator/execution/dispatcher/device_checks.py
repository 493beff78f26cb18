"""Decides when devices are probed, which results stand, and which devices are retired.

A dead device makes tests skip, fail or crash. So a result that is no pass is held, with all that
follows it on its slot, until a probe that began after it has found the devices alive. Routine probes
run beside the tests, so a healthy device never waits for one.
"""

from collections.abc import Mapping

from orchestrator.execution.dispatcher.events import Probed
from orchestrator.execution.dispatcher.held_results import confirm, find_culprit, withdraw
from orchestrator.execution.dispatcher.orders import ProbeDevices, ShowActivity
from orchestrator.execution.dispatcher.state import (
    ActiveJob,
    HeldResult,
    RunningProbe,
    RunState,
    SlotState,
    Urgency,
)
from orchestrator.execution.dispatcher.work_queue import FileWork
from orchestrator.execution.dispatcher.worker import Stage
from orchestrator.execution.dispatcher.worker_results import LoadResult, RunResult

PROBE_INTERVAL = 5
_INTERVAL_IN_PROBES = 20
"""A slow probe is made less often, so that it runs a twentieth of the time at most."""
_EXCLUSIVE_INTERVAL = 600
_STREAK_GROWTH = 4
_MAX_HELD_FAILURES = 200


class DeviceChecks:
    """Holds results back until their devices have been probed."""

    def __init__(self, run: RunState) -> None:
        self._run = run

    def submit(self, slot: SlotState, held: HeldResult) -> None:
        slot.streak = slot.streak + 1 if held.is_doubtful else 0
        if not held.needs_probe and not slot.held:
            held.job.accept(held.work, held.result)
            return
        slot.held.append(held)
        held.work.held += 1
        held.work.held_loads += isinstance(held.result, LoadResult)
        slot.urgency = max(slot.urgency, self._urgency_after(slot, held))

    def _urgency_after(self, slot: SlotState, held: HeldResult) -> Urgency:
        if held.is_fault:
            return Urgency.ALONE
        if slot.streak >= slot.streak_limit:
            slot.streak, slot.streak_limit = 0, slot.streak_limit * _STREAK_GROWTH
            return Urgency.PAUSE
        if isinstance(held.result, RunResult):
            last, policy = held.result.last, held.job.setup.policy
            if held.is_doubtful and last.name in held.work.deaths:
                return Urgency.PAUSE
            if last.has_failed and self._run.limit.most and policy.is_new(last, held.work.path):
                return Urgency.PAUSE
            slot.failures += last.has_failed
            # Users wait for the first failure, and the texts of many would fill the memory.
            if last.has_failed and slot.failures % _MAX_HELD_FAILURES == 1:
                return Urgency.NOW
        return Urgency.LATER

    def hold_list(self, slot: SlotState, job: ActiveJob, work: FileWork) -> None:
        slot.held_lists.append((job, work))
        work.held += 1

    def may_use(self, slot: SlotState, job: ActiveJob) -> bool:
        """Whether the job's cell has computed on these devices. If not, a probe will find out."""
        if slot.is_checked_for(job.cell):
            return True
        for standby in () if slot.active else slot.standbys:
            standby.job.pool.drop(standby)
        if slot.probe is None and (slot.active or not slot.standbys):
            urgency = Urgency.NOW if slot.active else Urgency.ALONE
            self._probe(
                slot, RunningProbe(job, urgency, self._run.now, True, 0, 0), uses_torch=True
            )
        return False

    def probe_if_due(self, slot: SlotState) -> None:
        if slot.probe or not (slot.held or slot.held_lists):
            return
        if slot.urgency is Urgency.LATER and self._run.now < slot.probe_at:
            return
        urgency, active = max(slot.urgency, Urgency.NOW), slot.active
        job = slot.held[-1].job if slot.held else slot.held_lists[-1][0]
        # A worker that has just used the device has done the slow half of the probe.
        uses_torch = bool(slot.held_lists) or not slot.held[-1].device_works
        if slot.is_exclusive:
            urgency = Urgency.ALONE
        elif active and not active.job.suite.load_ahead:
            urgency = max(urgency, Urgency.PAUSE)
        slot.urgency = urgency = (
            urgency if slot.workers or urgency < Urgency.PAUSE else Urgency.ALONE
        )
        if urgency is Urgency.ALONE:
            for worker in slot.workers:
                if worker.is_loading or not (worker.is_active or worker.is_ending):
                    worker.job.pool.kill(worker)
            if slot.workers:
                return
        elif (
            urgency is Urgency.PAUSE
            and active
            and (active.is_ending or active.stage is Stage.RUNNING)
        ):
            return
        probe = RunningProbe(
            job, urgency, self._run.now, False, len(slot.held), len(slot.held_lists)
        )
        slot.urgency = Urgency.LATER
        self._probe(slot, probe, uses_torch or slot.has_failed_probe)

    def _probe(self, slot: SlotState, probe: RunningProbe, uses_torch: bool) -> None:
        slot.probe = probe
        self._run.orders.append(ProbeDevices(probe.job.number, slot.slot, uses_torch))
        if not slot.active:
            self._run.orders.append(ShowActivity(probe.job.job, slot.slot, "probing the device"))

    def on_probed(self, slot: SlotState, event: Probed) -> None:
        probe, slot.probe = slot.probe, None
        assert probe is not None
        job, is_alone = probe.job, probe.urgency is Urgency.ALONE
        if not slot.active:
            self._run.orders.append(ShowActivity(job.job, slot.slot, None))
        if job.is_closed or event.error or any(device.fault for device in slot.devices):
            if slot.held or slot.held_lists:
                slot.urgency = max(slot.urgency, probe.urgency)
        elif not event.faults:
            self._found_alive(slot, probe)
        elif is_alone:
            self._found_faults(slot, probe, event)
        elif probe.is_first:
            slot.not_ahead.add(job.cell)
        else:  # a test may have had all of the memory, so it is asked again
            slot.urgency, slot.has_failed_probe = Urgency.ALONE, True
            self._kill_workers(slot)

    def _found_alive(self, slot: SlotState, probe: RunningProbe) -> None:
        now, wait = self._run.now, _INTERVAL_IN_PROBES * (self._run.now - probe.began)
        if probe.is_first:
            for device in slot.devices:
                device.checked.add(probe.job.cell)
                device.has_served.add(probe.job.cell)
            return
        if slot.has_failed_probe:
            slot.has_failed_probe = False
            for device in slot.devices:
                device.is_exclusive = True
            withdraw(slot, culprit=None)
        else:
            confirm(slot, probe.covers, probe.covers_lists)
        slot.probe_at = now + max(
            wait, _EXCLUSIVE_INTERVAL if slot.is_exclusive else PROBE_INTERVAL
        )

    def _found_faults(self, slot: SlotState, probe: RunningProbe, event: Probed) -> None:
        job, devices, dead = probe.job, {device.id: device for device in slot.devices}, {}
        for fault in event.faults:
            device = devices[fault.device]
            if fault.is_of_torch and job.cell not in device.has_served:
                # The cell may be what is broken. The other cells' next probes will tell.
                device.refused[job.cell] = why = f"device {device.id} is not used: {fault.why}"
                device.checked.clear()
                job.say(why)
            else:
                dead[device.id] = fault.why
        if dead:
            self._retire(slot, job, dead)

    def retire_slot(self, slot: SlotState, job: ActiveJob, why: str) -> None:
        """For a process that cannot be ended."""
        slot.has_survivor = True
        self._retire(slot, job, dict.fromkeys(slot.ids, why))

    def _retire(self, slot: SlotState, job: ActiveJob, dead: Mapping[str, str]) -> None:
        for device in slot.devices:
            if device.id in dead and not device.fault:
                device.fault = f"device {device.id} was retired: {dead[device.id]}"
                job.say(device.fault, retired_device=device.id)
        self._kill_workers(slot)
        slot.has_failed_probe = False
        withdraw(slot, find_culprit(slot.held))

    def _kill_workers(self, slot: SlotState) -> None:
        for worker in slot.workers:
            worker.job.pool.kill(worker)
