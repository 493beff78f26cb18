"""What becomes of a slot's held results, once its devices have been found alive or dead."""

from dataclasses import replace

from orchestrator.execution.dispatcher.state import (
    ActiveJob,
    HeldResult,
    SlotState,
    Urgency,
)
from orchestrator.execution.dispatcher.work_queue import FileWork
from orchestrator.execution.dispatcher.worker_results import LoadResult, RunResult, ScopeFailure
from orchestrator.model.attempt import Attempt

_MAX_SUSPECTS = 3
_MAX_DEATHS = 2


def confirm(slot: SlotState, results: int, lists: int) -> None:
    later = slot.held[results:]
    results += next(
        (at for at, each in enumerate(later) if each.needs_probe),
        len(later),
    )
    confirmed, slot.held = slot.held[:results], slot.held[results:]
    for held in confirmed:
        _let_go(held)
        if held.must_run_again and isinstance(held.result, RunResult):
            held.work.retries.append(held.result.last.name)
        else:
            held.job.accept(held.work, held.result)
    for job, work in slot.held_lists[:lists]:
        job.results.doubt(work, False)
        work.held -= 1
    del slot.held_lists[:lists]
    if not slot.held and not slot.held_lists:
        slot.urgency = Urgency.LATER


def withdraw(slot: SlotState, culprit: HeldResult | None) -> None:
    """What the devices gave while they may have been dead goes back into the queue."""
    entries, slot.held, slot.urgency = slot.held, [], Urgency.LATER
    is_in_doubt, suspects, again = False, 0, []
    doubted: FileWork | None = None
    for held in entries:
        _let_go(held)
        if isinstance(held.result, ScopeFailure):
            # After a test that met the dead device, it says nothing. No other test would bring it back.
            if held.work is not doubted:
                held.job.accept(held.work, held.result)
            continue
        is_in_doubt |= held.is_doubtful
        doubted = held.work if held.is_doubtful else None
        if not isinstance(held.result, RunResult):
            continue
        last = held.result.last
        if held is culprit:
            _blame(held, held.result)
        elif not held.needs_probe and (held.device_works or not is_in_doubt):
            held.job.accept(held.work, held.result)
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
        work.lists.pop(slot.ids, None)
        work.must_reload = not work.lists
    slot.held_lists = []


def _blame(held: HeldResult, result: RunResult) -> None:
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
        message = f"{_MAX_DEATHS} devices died while this test ran, so it is not tried again"
        results.record(work, Attempt(work.file, last.name, "not-run", message=message))


def forget(job: ActiveJob, slots: list[SlotState]) -> None:
    """The job ends early. Of its held results, only those that need no probe stand."""
    for slot in slots:
        is_in_doubt = False
        for held in slot.held:
            is_in_doubt |= held.is_doubtful
            is_sure = held.device_works or not (held.needs_probe or is_in_doubt)
            is_sure = is_sure and not slot.has_failed_probe
            if held.job is job and (is_sure or isinstance(held.result, ScopeFailure)):
                job.accept(held.work, held.result, may_retry=False)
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


def _let_go(held: HeldResult) -> None:
    held.work.held -= 1
    held.work.held_loads -= isinstance(held.result, LoadResult)


def find_culprit(entries: list[HeldResult]) -> HeldResult | None:
    """The test under which the device most likely died: the start of a streak."""

    def rank(held: HeldResult) -> tuple[bool, bool]:
        has_failed = isinstance(held.result, RunResult) and held.result.last.has_failed
        return held.is_fault, has_failed

    entries = [held for held in entries if not isinstance(held.result, ScopeFailure)]
    starts = [
        held
        for before, held in zip([None, *entries], entries, strict=False)
        if held.is_doubtful and not (before and before.is_doubtful)
    ]
    return max(starts, key=rank, default=None)
