"""Decides when devices are probed, which results stand, and which devices are retired.

A dead device makes tests skip, fail or crash. So a result that is no pass is held, with all that
follows it on its slot, until a probe that began after it has found the devices alive. Routine probes
run beside the tests, so a healthy device never waits for one.
"""

from collections.abc import Mapping
from dataclasses import replace

from orchestrator.execution.dispatcher.events import Probed
from orchestrator.execution.dispatcher.orders import ProbeDevices, ShowActivity
from orchestrator.execution.dispatcher.result_tracker import RunResult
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
from orchestrator.model.attempt import Attempt

PROBE_INTERVAL = 5
_INTERVAL_IN_PROBES = 20
"""A slow probe is made less often, so that it runs a twentieth of the time at most."""
_EXCLUSIVE_INTERVAL = 600
_STREAK_GROWTH = 4
_MAX_HELD_FAILURES = 200
_MAX_SUSPECTS = 3
_MAX_DEATHS = 2


class DeviceChecks:
    """Holds results back until their devices have been probed."""

    def __init__(self, run: RunState) -> None:
        self._run = run

    def submit(self, slot: SlotState, held: HeldResult) -> None:
        slot.streak = slot.streak + 1 if held.is_doubtful else 0
        if held.is_pass and not held.is_doubtful and not slot.held:
            held.job.results.accept(held.work, held.result)
            return
        slot.held.append(held)
        held.work.held += 1
        held.work.held_loads += not isinstance(held.result, RunResult)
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
        if all(job.cell in device.checked for device in slot.devices):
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
        uses_torch = bool(slot.held and not slot.held[-1].device_works)
        if uses_torch or not job.job.cell.backend.torch_device:
            if any(device.is_exclusive for device in slot.devices):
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
            self._withdraw(slot, culprit=None)
        else:
            self._confirm(slot, probe.covers, probe.covers_lists)
        is_exclusive = any(device.is_exclusive for device in slot.devices)
        slot.probe_at = now + max(wait, _EXCLUSIVE_INTERVAL if is_exclusive else PROBE_INTERVAL)

    def _confirm(self, slot: SlotState, results: int, lists: int) -> None:
        later = slot.held[results:]
        results += next(
            (at for at, each in enumerate(later) if each.is_doubtful or not each.is_pass),
            len(later),
        )
        confirmed, slot.held = slot.held[:results], slot.held[results:]
        for held in confirmed:
            self._let_go(held)
            if held.must_run_again and isinstance(held.result, RunResult):
                held.work.retries.append(held.result.last.name)
            else:
                held.job.results.accept(held.work, held.result)
        for _, work in slot.held_lists[:lists]:
            work.held -= 1
        del slot.held_lists[:lists]
        if not slot.held and not slot.held_lists:
            slot.urgency = Urgency.LATER

    def _let_go(self, held: HeldResult) -> None:
        held.work.held -= 1
        held.work.held_loads -= not isinstance(held.result, RunResult)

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
        self._retire(slot, job, dict.fromkeys(slot.ids, why))

    def _retire(self, slot: SlotState, job: ActiveJob, dead: Mapping[str, str]) -> None:
        for device in slot.devices:
            if device.id in dead and not device.fault:
                device.fault = f"device {device.id} was retired: {dead[device.id]}"
                job.say(device.fault)
        self._kill_workers(slot)
        slot.has_failed_probe = False
        self._withdraw(slot, _culprit(slot.held))

    def _kill_workers(self, slot: SlotState) -> None:
        for worker in slot.workers:
            worker.job.pool.kill(worker)

    def _withdraw(self, slot: SlotState, culprit: HeldResult | None) -> None:
        """What the devices gave while they may have been dead goes back into the queue."""
        entries, slot.held, slot.urgency = slot.held, [], Urgency.LATER
        is_blamed, is_in_doubt, suspects, again = False, False, 0, []
        for held in entries:
            self._let_go(held)
            is_in_doubt |= held.is_doubtful
            if not isinstance(held.result, RunResult):
                continue
            last = held.result.last
            if held is culprit:
                is_blamed = self._blame(held, held.result)
            elif held.is_pass and (held.device_works or not is_in_doubt):
                held.job.results.accept(held.work, held.result)
            elif culprit and held.is_doubtful and last.has_failed and suspects < _MAX_SUSPECTS:
                # It may be the real culprit. Alone, it cannot take other results with it.
                suspects += 1
                held.work.deaths[last.name] += 1
                held.work.retries.append(last.name)
            else:
                again.append((held.work, held.result))
        for work, result in reversed(again):
            work.take_back([result.last.name], result.is_retry)
        for _, work in slot.held_lists:
            work.held -= 1
            if not is_blamed:  # or else the devices were alive until that test
                work.lists.pop(slot.ids, None)
                work.must_reload = not work.lists
        slot.held_lists = []

    def _blame(self, held: HeldResult, result: RunResult) -> bool:
        """Returns whether the test has got a failure."""
        work, results, last = held.work, held.job.results, result.last
        work.deaths[last.name] += 1
        may_run_again = work.deaths[last.name] < _MAX_DEATHS
        if held.device_works is False and last.outcome in ("passed", "xfailed"):
            message = f"device {last.device} died during this test, which had {last.outcome}"
            last = replace(last, outcome="failed", message=message, reason_code="device-died")
        if last.has_failed:
            # Without a command's cases, which the dead device may have decided.
            results.accept(work, RunResult(last), may_run_again)
        elif may_run_again:
            work.retries.append(last.name)
        elif last.name not in work.failures:
            message = f"{_MAX_DEATHS} devices died while it ran, so it is not tried again"
            results.record(work, Attempt(work.file, last.name, "not-run", message=message))
        return last.has_failed

    def forget(self, job: ActiveJob) -> None:
        """The job ends early. Of its held results, only those that need no probe stand."""
        for slot in self._run.slots:
            is_in_doubt = False
            for held in slot.held:
                is_in_doubt |= held.is_doubtful
                is_sure = held.device_works or (held.is_pass and not is_in_doubt)
                if held.job is job and is_sure and not slot.has_failed_probe:
                    job.results.accept(held.work, held.result, may_retry=False)
            if slot.probe:
                probe, lists = slot.probe, slot.held_lists[: slot.probe.covers_lists]
                probe.covers -= sum(each.job is job for each in slot.held[: probe.covers])
                probe.covers_lists -= sum(owner is job for owner, _ in lists)
            if any(held.job is job and held.is_doubtful for held in slot.held):
                # Passes of other jobs may follow them, and nothing else would cause a probe.
                for held in slot.held:
                    held.is_pass = False
                for device in slot.devices:
                    device.checked.clear()
            slot.held = [held for held in slot.held if held.job is not job]
            slot.held_lists = [pair for pair in slot.held_lists if pair[0] is not job]
            if not slot.held and not slot.held_lists:
                slot.urgency, slot.has_failed_probe = Urgency.LATER, False


def _culprit(entries: list[HeldResult]) -> HeldResult | None:
    """The test under which the device most likely died: the start of a streak."""

    def rank(held: HeldResult) -> tuple[bool, bool]:
        has_failed = isinstance(held.result, RunResult) and held.result.last.has_failed
        return held.is_fault, has_failed

    starts = [
        held
        for before, held in zip([None, *entries], entries, strict=False)
        if held.is_doubtful and not (before and before.is_doubtful)
    ]
    return max(starts, key=rank, default=None)
