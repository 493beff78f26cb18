"""Loads a slot's next file, or a replacement for a crash, while its current tests run."""

import math

from orchestrator.execution.dispatcher.device_checks import DeviceChecks
from orchestrator.execution.dispatcher.file_choice import choose_file, seconds_to_end
from orchestrator.execution.dispatcher.state import ActiveJob, RunState, SlotState
from orchestrator.execution.dispatcher.work_queue import BATCH_SECONDS
from orchestrator.execution.dispatcher.worker import Stage, WorkerProcess

_MAX_NEXT_FILES = 2
_LOADS_AHEAD = 1.5
"""A file is chosen as late as possible, but its load may be slower than those seen so far."""
_SPARE_CORES = 0.5


def load_ahead(run: RunState, checks: DeviceChecks) -> None:
    loads = [work.load_seconds for job in run.jobs for work in job.queue.begun]
    loads += [
        times.load for job in run.jobs if job.queue.fresh and (times := job.queue.fresh[0].times)
    ]
    horizon = _LOADS_AHEAD * max(loads, default=0) + 1
    busy = [
        (_seconds_until_free(run, slot, active), slot, active)
        for slot in run.slots
        if (active := slot.active) and active.stage in (Stage.RUNNING, Stage.PAUSED)
        if _allows(active.job) and not slot.is_blocked
        if not slot.is_exclusive
    ]
    for wait, slot, active in sorted(busy, key=lambda each: each[0]):
        if not _has_spare_cpu(run, active.job):
            return
        before = len(slot.standbys)
        if not (wait <= horizon and _load_next_file(run, checks, slot, active, wait)):
            _start_replacement(run, slot, active)
        run.spare_cores -= len(slot.standbys) - before


def _allows(job: ActiveJob) -> bool:
    return job.suite.load_ahead and not job.one_at_a_time


def _has_spare_cpu(run: RunState, job: ActiveJob) -> bool:
    if run.is_short_of_memory:
        return False
    loading = sum(each.is_loading for slot in run.slots for each in slot.standbys)
    return run.spare_cores >= _SPARE_CORES or job.setup.cores > len(run.slots) + loading


def _next_workers(slot: SlotState, active: WorkerProcess) -> list[WorkerProcess]:
    others = (each for each in slot.standbys if each.work and each.work is not active.work)
    return [each for each in others if not each.is_ending]


def _seconds_until_free(run: RunState, slot: SlotState, active: WorkerProcess) -> float:
    """Also tells each standby when its turn will come."""
    assert active.work is not None
    wait = seconds_to_end(active.work, run.now)
    if wait == math.inf and run.now - active.work.handed_at > BATCH_SECONDS:
        wait = 0  # its first test is slow, and may be the only slow one
    for standby in _next_workers(slot, active):
        assert standby.work is not None
        standby.needed_at = run.now + wait
        wait = max(wait, seconds_to_end(standby.work, run.now))
    return wait


def _load_next_file(
    run: RunState, checks: DeviceChecks, slot: SlotState, active: WorkerProcess, wait: float
) -> bool:
    if len(_next_workers(slot, active)) >= _MAX_NEXT_FILES:
        return False
    jobs = (
        job
        for job in run.jobs
        if job.fits(slot) and _allows(job) and job.runner.imports_tests
        if job.cell not in slot.not_ahead
    )
    choice = choose_file(run, jobs, slot.ids, slot, wait)
    if choice and checks.may_use(slot, choice.job):
        choice.job.pool.supply(slot, choice.work).needed_at = run.now + wait
    return choice is not None


def _start_replacement(run: RunState, slot: SlotState, active: WorkerProcess) -> None:
    """Only where a fork cannot replace the worker, and no other standby could take its place."""
    job, work, pool = active.job, active.work, active.job.pool
    assert work is not None
    standbys = [each for each in slot.standbys if not each.is_ending]
    if not job.runner.imports_tests or pool.can_fork_for(active) or any(s.work for s in standbys):
        return
    if job.has_lost_workers and work.may_load_ahead and work.is_wanted_on(slot.ids):
        if seconds_to_end(work, run.now) > work.load_seconds / 2 or work.retries:
            pool.supply(slot, work)
    elif job.suite.preload and not pool.may_have_zygote and not standbys and job.may_start_spare:
        pool.start(slot, active.key, None)
