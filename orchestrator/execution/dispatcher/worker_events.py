"""What each event of a worker means, and the worker's next order."""

import base64
from dataclasses import replace

from orchestrator.agent.protocol import (
    Collected,
    Ended,
    Event,
    Finished,
    Found,
    NeedsWork,
    Paused,
    Ready,
    Refused,
    ScopeFinished,
    ScopeStarted,
    Stalled,
    Started,
)
from orchestrator.execution.dispatcher.crash_message import cause_first, crash_message, refusal
from orchestrator.execution.dispatcher.device_checks import DeviceChecks
from orchestrator.execution.dispatcher.orders import RecordRemark, ShowActivity
from orchestrator.execution.dispatcher.scope_failures import ScopeFailures
from orchestrator.execution.dispatcher.state import HeldResult, RunState, Urgency
from orchestrator.execution.dispatcher.work_queue import FileWork
from orchestrator.execution.dispatcher.worker import Stage, WorkerProcess
from orchestrator.execution.dispatcher.worker_pool import START_SECONDS
from orchestrator.execution.dispatcher.worker_results import (
    FileList,
    LoadFailure,
    LoadResult,
    RunResult,
)
from orchestrator.model.attempt import Attempt
from orchestrator.model.ids import WHOLE_SUITE, join_id

_TAKING_TURNS = (
    "the suite's commands could read each other's JUnit files, so they run again, one at a time;"
    " to run them in parallel, put {test} in `junit`"
)
_FORK_SECONDS = 0.02


class WorkerEventHandler:
    """Moves each worker through its stages."""

    def __init__(self, run: RunState, checks: DeviceChecks) -> None:
        self._run, self._checks, self._scopes = run, checks, ScopeFailures(checks)

    def handle(self, worker: WorkerProcess, event: Event) -> bool:
        """Returns whether the scheduler should look again."""
        if isinstance(event, Ended):
            self._on_ended(worker, event)
            return True
        if worker.stage is Stage.KILLED:
            return False
        match event:
            case Started():
                self._on_started(worker, event)
                return False
            case Finished():
                self._on_finished(worker, event)
                return worker.slot.urgency > Urgency.LATER
            case ScopeStarted() | ScopeFinished():
                self._scopes.handle(worker, event)
                return False
            case NeedsWork() | Paused() if worker.stage is Stage.LEAVING:
                worker.job.pool.dismiss(worker)
            case NeedsWork() | Paused():
                worker.move_to(Stage.WAITING if isinstance(event, NeedsWork) else Stage.PAUSED)
                self.answer(worker)
                return worker.stage is not Stage.RUNNING
            case Stalled():
                self._on_stalled(worker)
            case Ready():
                self._on_ready(worker, event)
            case Found():
                worker.job.pool.dismiss(worker)
                self._on_loaded(worker, event, is_doubtful=bool(event.problems))
            case Refused():
                worker.job.pool.dismiss(worker)
                failure = LoadFailure("failed", refusal(event.output, event.code), event.output)
                self._on_loaded(worker, failure)
            case Collected():
                self._on_collected(worker, event)
        return True

    def answer(self, worker: WorkerProcess) -> None:
        """Gives a worker that is `WAITING` or `PAUSED` its next order, unless it must wait on."""
        slot, job, serial = worker.slot, worker.job, self._run.serial_group
        if not worker.is_active:
            return
        if (
            worker.is_spoilt
            or slot.urgency is Urgency.ALONE
            or serial not in (None, job.plan.group)
        ):
            job.pool.dismiss(worker)
        elif slot.is_blocked:
            return
        elif worker.stage is Stage.PAUSED:
            job.pool.go_on(worker)
        else:
            self._feed(worker)

    def _feed(self, worker: WorkerProcess) -> None:
        job, work, known = worker.job, worker.work, worker.collected
        assert work is not None and known is not None
        self._take_back_the_rest(worker)
        is_fresh = not worker.has_run and worker.test is None
        if is_fresh and work.retries and work.deaths and worker.slot.held:
            # If a device dies under this test again, no earlier result may be in doubt.
            worker.slot.urgency = Urgency.PAUSE
            return
        if worker.is_retry or work.given_up or worker.round not in (None, work.round):
            names = []
        elif is_fresh and (retry := work.take_retry(known)) is not None:
            names, worker.is_retry = [retry], True
        elif job.plan.is_isolated:
            names = work.batch(0, 1, 0, known)  # a first batch is a single test
        elif job.runner.starts_program_per_batch and job.is_in_order:
            names = work.whole_batch(known)  # so that they share one process
        else:
            cost = work.start_seconds if job.runner.starts_program_per_batch else 0
            names = work.batch(worker.batch_size, job.capacity or 1, cost, known)
        if not names:
            job.pool.dismiss(worker)
            return
        worker.batch |= dict.fromkeys(names)
        worker.batch_size, work.handed_at, worker.round = len(names), self._run.now, work.round
        job.pool.run(worker, names, may_ask_ahead=not (job.plan.is_isolated or worker.is_retry))

    def _take_back_the_rest(self, worker: WorkerProcess) -> None:
        assert worker.work is not None
        rest = [name for name in worker.batch if name != worker.test]
        worker.work.take_back(rest, worker.is_retry)
        for name in rest:
            del worker.batch[name]

    def _on_stalled(self, worker: WorkerProcess) -> None:
        # A program that was started for a batch runs all of it.
        if worker.test is not None and not worker.job.runner.starts_program_per_batch:
            self._take_back_the_rest(worker)

    def _on_ready(self, worker: WorkerProcess, event: Ready) -> None:
        pool = worker.job.pool
        if worker.collected is not None:
            worker.move_to(Stage.WAITING)
            self.answer(worker)
        elif pool.keep_as_parent(worker, event.fork_obstacle):
            return
        elif worker.work is None:
            worker.move_to(Stage.SPARE)
        else:
            pool.load(worker)

    def _on_collected(self, worker: WorkerProcess, event: Collected) -> None:
        job, work, slot, problem = worker.job, worker.work, worker.slot, event.problem
        assert work is not None
        seconds = self._run.now - worker.born
        result: LoadResult = FileList(event, round(seconds, 3), slot.ids)
        if event.sees_device is False:
            why = "torch saw no device while it collected this file"
            result = LoadFailure("not-run", why, event.output)
        elif problem and problem.outcome == "failed" and work.is_loaded and not event.tests:
            result = LoadFailure("failed", problem.message, event.output)
        is_empty = not event.tests and not event.deselected
        # Once such a file has been confirmed, the next worker must be able to run its other tests.
        is_doubtful = is_empty or bool(problem and not work.is_loaded)
        if isinstance(result, LoadFailure) or (slot.devices and is_doubtful):
            job.pool.dismiss(worker)
            self._on_loaded(worker, result)
            return
        is_first = not work.load_seconds
        needs_probe = _list_needs_a_probe(worker)
        job.accept(work, FileList(event, round(seconds, 3), slot.ids, needs_probe))
        worker.collected, obstacle = work.lists[slot.ids], event.fork_obstacle
        if needs_probe:
            self._checks.hold_list(slot, job, work)
        if is_first:
            work.load_seconds, job.can_fork = seconds, not obstacle
            work.listed_at = work.handed_at = self._run.now
            work.start_seconds = seconds if obstacle or slot.devices else _FORK_SECONDS
            if obstacle and job.job.restart == "auto" and job.runner.imports_tests:
                note = f"some workers were spawned, not forked, because {obstacle}"
                self._run.orders.append(RecordRemark(job.number, note))
        if not job.pool.keep_as_parent(worker, obstacle):
            worker.move_to(Stage.WAITING)
            job.pool.claim(worker, [])
            self.answer(worker)

    def _on_loaded(
        self, worker: WorkerProcess, result: LoadResult, is_doubtful: bool = True
    ) -> None:
        """For a worker that will run no test."""
        job, work, slot = worker.job, worker.work, worker.slot
        assert work is not None
        if not (slot.devices and is_doubtful):
            job.accept(work, result)
        elif worker.is_early:
            work.may_load_ahead = False
        else:
            self._checks.submit(
                slot, HeldResult(job, work, result, is_fault=_is_fault(worker, result))
            )

    def _on_started(self, worker: WorkerProcess, event: Started) -> None:
        work, name = worker.work, event.test
        assert work is not None
        # The test was taken back as stalled, but a worker that the host held up started it even so.
        if name not in worker.batch and name in work.pending:
            work.pending.remove(name)
            worker.batch[name] = None
        worker.test, worker.test_started = name if name in worker.batch else None, event.at
        self._run.orders.append(
            ShowActivity(worker.job.job, worker.slot.slot, join_id(work.file, name))
        )

    def _on_finished(self, worker: WorkerProcess, event: Finished) -> None:
        job, work = worker.job, worker.work
        assert work is not None
        if worker.test is None:
            worker.is_spoilt = True
        elif worker.ran_beside_another and event.reports:
            job.say(_TAKING_TURNS)
            job.one_at_a_time = worker.is_spoilt = True  # its entry goes back, to run alone
        elif event.ran_out_of_descriptors and worker.has_run:
            job.say(f"tests of {work.file} leak file descriptors, so their worker was replaced")
            worker.is_spoilt = True
        else:
            self._settle(worker, work, event)
            work.record(event.duration)
        worker.test, worker.has_run = None, True
        self._scopes.submit(worker)

    def _settle(self, worker: WorkerProcess, work: FileWork, event: Finished) -> None:
        job, slot, last = worker.job, worker.slot, worker.attempt(event)
        if job.runner.lists_tests:
            parts = [worker.attempt(each) for each in event.earlier] if event.earlier else []
            is_pass = last.outcome == "passed" and not parts
        else:
            files = {path: base64.b64decode(text) for path, text in (event.reports or {}).items()}
            parts = job.runner.attempts_of(job.suite, last, event.exit_code, files)
            is_pass = all(each.outcome == "passed" for each in parts)
            if last.outcome == "passed":  # the exit code of a command says less than its own row
                last = next((each for each in parts if not each.name), last)
        result, works = RunResult(last, parts, worker.is_retry), event.device_works
        is_fault = works is False or (not is_pass and _is_fault(worker, result))
        worker.is_spoilt |= is_fault or event.ran_out_of_descriptors
        del worker.batch[last.name]
        work.startup_failures = 0
        if not slot.devices:
            job.accept(work, result)
            return
        if works and len(slot.devices) > 1:
            works = None  # the worker has tried only one of them
        # It may have skipped itself because its process, and not its device, was broken.
        must_run_again = works is False and last.outcome == "skipped" and worker.has_run
        is_list = bool(event.reports)
        held = HeldResult(job, work, result, is_pass, works, is_fault, must_run_again, is_list)
        self._checks.submit(slot, held)

    def _on_ended(self, worker: WorkerProcess, event: Ended) -> None:
        job, work, slot = worker.job, worker.work, worker.slot
        had_slot = worker in slot.workers
        if work and had_slot and worker.stage is not Stage.KILLED:
            self._explain_end(worker, work, event)
        elif worker.stage is Stage.LEAVING:
            self._scopes.on_exit(worker, event)
        elif work is None and not worker.is_ending:
            job.may_start_spare = False
        self._scopes.submit(worker)
        job.pool.forget(worker)
        if work and had_slot:
            job.pool.claim(worker, [])
            work.take_back(worker.batch, worker.is_retry)
        if event.has_survived:
            why = f"a worker{f' of {work.file}' if work else ''} could not be killed"
            if had_slot and slot.devices:
                self._checks.retire_slot(slot, job, f"{why}, and may still be using the device")
            else:
                job.say(f"{why}, and may still be running")

    def _explain_end(self, worker: WorkerProcess, work: FileWork, event: Ended) -> None:
        job, timeout = worker.job, worker.job.pool.timeout(work)
        job.has_lost_workers |= worker.test is not None or worker.is_spoilt or worker.is_retry
        if worker.test is not None:
            seconds, scope = round(max(event.at - worker.test_started, 0), 3), worker.scope
            if scope and scope.test_so_far:
                result = replace(scope.test_so_far, duration=seconds)
                self._scopes.on_exit(worker, event)
            else:
                result = Finished(
                    *crash_message(event, "", timeout),
                    duration=seconds,
                    further=[Finished("failed", each) for each in event.failures],
                    is_of_setup=scope is not None,
                    output=event.output,
                    fallback_ops=event.fallback_ops,
                )
            self._settle(worker, work, result)
        elif worker.is_loading and worker.collected is None:
            is_starting = worker.stage is Stage.STARTING
            doing = " while it started" if is_starting else " while it collected this file"
            within = max(timeout, START_SECONDS) if is_starting else timeout
            outcome, message = crash_message(event, doing, within)
            # An exception in `preload` or a conftest.py ends the process, but is no crash.
            is_error = event.code and event.code > 0 and (is_starting or work.file == WHOLE_SUITE)
            if is_error and outcome == "crashed":
                outcome, message = "failed", cause_first(message)
            self._on_loaded(worker, LoadFailure(outcome, message, event.output))
        elif worker.stage is not Stage.LEAVING and not worker.has_run:
            why = f"its workers end before their first test: the last {event.how}"
            self._on_loaded(worker, LoadFailure("crashed", why, event.output))
        else:
            self._scopes.on_exit(worker, event)


def _list_needs_a_probe(worker: WorkerProcess) -> bool:
    """A pytest worker has asked torch, which can only say that it sees some device."""
    job, devices = worker.job, len(worker.slot.devices)
    has_asked = job.runner.imports_tests and job.job.cell.backend.torch_device and devices == 1
    return bool(devices and job.runner.lists_tests and not has_asked)


def _is_fault(worker: WorkerProcess, result: RunResult | LoadResult) -> bool:
    """Whether neither the process nor its device can be trusted after this."""
    match result:
        case RunResult(last=attempt):
            if attempt.outcome in ("passed", "skipped"):
                return False
        case LoadFailure(outcome="not-run"):
            return True
        case LoadFailure():
            attempt = Attempt("", "", result.outcome, message=result.message, output=result.output)
        case FileList(event=Collected(problem=problem, output=output)) if problem:
            said = problem.message + problem.details
            attempt = Attempt("", "", problem.outcome, message=said, output=output)
        case _:
            return False
    return attempt.outcome == "timeout" or worker.job.setup.policy.is_sticky(attempt)
