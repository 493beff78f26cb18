"""Which file a slot should take: one that nobody has, or else the one that would end last."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.execution.dispatcher.state import ActiveJob, RunState, SlotState
from orchestrator.execution.dispatcher.work_queue import BATCH_SECONDS, DeviceIds, FileWork
from orchestrator.execution.dispatcher.worker import WorkerProcess
from orchestrator.model.ids import WHOLE_SUITE

_OPENING_SECONDS = 2
"""So long, a job that is being set up is waited for, since it may bring files that nobody has."""
_SLOW_LOAD_SECONDS = 1


@dataclass(frozen=True)
class Choice:
    """A file, and the job that it belongs to."""

    job: ActiveJob
    work: FileWork


def choose_file(
    run: RunState,
    jobs: Iterable[ActiveJob],
    devices: DeviceIds,
    slot: SlotState | None = None,
    wait: float = 0,
) -> Choice | None:
    """For a slot that is free, or else will be in `wait` seconds. Earlier jobs come first."""
    is_ahead = bool(slot and slot.active)
    here = [each.work for each in slot.workers if not each.is_ending] if slot else []

    def is_possible(job: ActiveJob, work: FileWork) -> bool:
        is_allowed = (work.may_load_ahead or not is_ahead) and work not in here
        return is_allowed and work.is_wanted_on(devices) and run.has_room(job, work.limits, slot)

    best: tuple[tuple[float, float], Choice] | None = None
    for job in jobs:
        if not devices and job.pool.awaits_zygote:
            continue
        if not run.has_room(job, job.lister.limits_of(None), slot):
            continue  # without a look at each of its files
        begun = [work for work in job.queue.begun if is_possible(job, work)]
        unattended = (work for work in begun if not _attending(work))
        fresh = (work for work in job.queue.fresh if is_possible(job, work))
        if first := next(unattended, None) or next(fresh, None):
            return Choice(job, first)
        for work in begun:
            need = _need_for_help(run, job, work, wait, is_ahead)
            if need and (best is None or need > best[0]):
                best = need, Choice(job, work)
    return best[1] if best else None


def _attending(work: FileWork) -> list[WorkerProcess]:
    """Those that will run its tests. One that only stands by in case of a crash will not."""
    return [
        each
        for each in work.workers
        if not each.is_ending
        and (each.is_active or not each.slot.active or each.slot.active.work is not work)
        and (each.collected is None or work.has_any_of(each.collected) or not work.backlog)
    ]


def seconds_to_end(work: FileWork, now: float) -> float:
    """With the workers that it has, each counted from when it will be able to help."""

    def arrival(worker: WorkerProcess) -> float:
        loaded_at = worker.born + work.load_seconds if worker.collected is None else 0
        return max(loaded_at, 0 if worker.is_active else worker.needed_at, now) - now

    total, count = work.seconds_left(), 0
    for seconds in sorted(map(arrival, _attending(work))):
        if count and total / count <= seconds:
            break
        total, count = total + seconds, count + 1
    return total / count if count else total


def _need_for_help(
    run: RunState, job: ActiveJob, work: FileWork, wait: float, is_ahead: bool
) -> tuple[float, float] | None:
    workers, now = _attending(work), run.now
    if work.file == WHOLE_SUITE:
        return None
    share = work.size / len(workers)
    if not is_ahead and not any(each.is_active for each in workers):
        return math.inf, share
    if not work.is_loaded or work.must_reload:
        if is_ahead or not _is_worth_loading_twice(run, job, work, workers):
            return None
        return (seconds_to_end(work, now) if work.times else 0), share
    if work.backlog <= sum(each.is_active and each.is_loading for each in workers):
        return None
    end = seconds_to_end(work, now)
    is_stalled = not is_ahead and now - work.handed_at > max(work.start_seconds, 2 * BATCH_SECONDS)
    return (end, share) if is_stalled or end > max(work.start_seconds, wait) else None


def _is_worth_loading_twice(
    run: RunState, job: ActiveJob, work: FileWork, workers: list[WorkerProcess]
) -> bool:
    """Before its tests are known."""
    opening_since = run.opening.get(job.plan.group, -math.inf)
    is_searching = any(
        each.file == WHOLE_SUITE and each.is_wanted
        for other in run.jobs
        for each in other.queue.begun
    )
    age = run.now - min(each.born for each in workers)
    if not job.runner.imports_tests or run.now - opening_since < _OPENING_SECONDS:
        return False
    if is_searching and age < _OPENING_SECONDS:
        return False
    if (known := work.times) and not (known.count > len(workers) and known.total > 1):
        return False
    # On the CPU a fork would be quicker, but whether one is possible shows only at the end.
    has_waited = job.can_fork is None and age > _SLOW_LOAD_SECONDS
    return bool(job.per_worker) or job.can_fork is False or has_waited
