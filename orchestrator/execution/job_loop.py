"""One loop for all of a job's events: it starts workers, hands them tests, and sees them end."""

import base64
import time
from collections.abc import Collection

from orchestrator.agent.protocol import (
    Collected,
    Ended,
    Event,
    Finished,
    Found,
    LoadProblem,
    NeedsWork,
    Paused,
    Ready,
    Refused,
    Started,
)
from orchestrator.execution.agent_connection import AgentConnection, DeviceChecked, JobAborted
from orchestrator.execution.crash_message import (
    cause_first,
    crash_message,
    is_cancellation,
    refusal,
)
from orchestrator.execution.held_slots import HeldSlots
from orchestrator.execution.result_tracker import ResultTracker
from orchestrator.execution.runners import runner_of
from orchestrator.execution.services import Services
from orchestrator.execution.work_queue import FileWork
from orchestrator.execution.worker_pool import START_SECONDS, WorkerPool, WorkerProcess
from orchestrator.model.attempt import Attempt, Outcome
from orchestrator.model.ids import WHOLE_SUITE, join_id
from orchestrator.model.job import Job, JobRecord
from orchestrator.model.slot import Slot
from orchestrator.system import stop_flag

_TAKING_TURNS = (
    "its commands write JUnit files that could be each other's, so they run again, one at a time;"
    " with {test} in `junit` they run side by side"
)
_TICK = 0.1
_FORK_SECONDS = 0.02
_MAX_STARTUP_FAILURES = 3


def run_job(
    job: Job, past: JobRecord, services: Services, only: Collection[tuple[str, str]] | None = None
) -> str | None:
    """Returns why it stopped early, if it did. The tests in `only` run one at a time."""
    agent = AgentConnection(services.environment)
    loop = None
    try:
        loop = _JobLoop(job, past, services, agent, only)
        reason = loop.run()
    finally:
        errors = agent.close()  # ends every worker, so only now are the devices free
        if loop:
            loop.held_slots.leave()
    return f"{reason}: {errors.strip()[-2000:]}" if reason and errors.strip() else reason


class _JobLoop:
    def __init__(
        self,
        job: Job,
        past: JobRecord,
        services: Services,
        agent: AgentConnection,
        only: Collection[tuple[str, str]] | None,
    ) -> None:
        self._job, self._agent, self._services = job, agent, services
        self._slots, self._journal, self._progress = (
            services.slots,
            services.journal,
            services.progress,
        )
        self._runner = runner_of(job.suite)
        self._is_isolated = only is not None
        self._is_serial = self._is_isolated or job.selection.in_order
        longest_first = not self._is_serial and self._slots.capacity > 1
        self._results = ResultTracker(
            job,
            past,
            self._journal,
            services.policy,
            self._progress,
            services.limit,
            longest_first,
            only,
        )
        self._queue = self._results.queue
        self._pool = WorkerPool(
            job,
            services.environment,
            agent,
            services.policy.fallback_messages,
            past.last_process + 1,
        )
        self.held_slots = HeldSlots(job, self._slots, self._progress, agent)
        self._load_together = job.suite.restart == "spawn" or self._slots.has_devices
        self._stop_reason: str | None = None
        self._last_fault = ""

    def run(self) -> str | None:
        while not (reason := self._stop_reason or stop_flag.reason()):
            is_wanting = self._start_workers()
            self._pool.tidy(more_files=is_wanting or bool(self.held_slots.held))
            if not (is_wanting or self.held_slots.held or self._pool.processes):
                return None
            if is_wanting and not self._slots.capacity and not self.held_slots.held:
                return (
                    self._last_fault
                    or f"a worker needs {self._job.suite.devices} devices, and there are fewer"
                )
            for received in self._agent.receive(_TICK):
                if isinstance(received, DeviceChecked):
                    self._on_checked(received)
                elif isinstance(received, JobAborted):
                    self._stop_reason = stop_flag.reason() or received.why
                elif process := self._pool.processes.get(received[0]):
                    if process.work and process.stage != "leaving" and is_cancellation(received[1]):
                        break
                    self._handle(process, received[1])
            self._journal.flush()
        return reason

    def _handle(self, process: WorkerProcess, event: Event) -> None:
        match event:
            case Started():
                self._on_started(process, event)
            case Finished():
                self._on_finished(process, event)
            case NeedsWork():
                self._feed(process)
            case Paused():
                self._on_paused(process)
            case Ready():
                self._on_ready(process, event)
            case Found():
                self._on_found(process, event)
            case Refused():
                self._on_refused(process, event)
            case Collected():
                self._on_collected(process, event)
            case Ended():
                self._on_ended(process, event)

    def _start_workers(self) -> bool:
        """Returns whether there is work for one more."""
        together = self._load_together and self._runner.imports_tests
        while work := self._queue.next_file(together, time.monotonic()):
            is_full = len(self.held_slots.held) >= (1 if self._is_serial else self._slots.capacity)
            is_searching = work.file == WHOLE_SUITE and work.workers
            if (
                is_full
                or is_searching
                or (self._pool.awaits_zygote and not self._slots.has_devices)
            ):
                break
            if (slot := self.held_slots.take()) is None:
                return True
            if self._slots.is_checked(slot):
                self._queue.begin(work)
                work.coming += 1
                self._supply(slot, work)
            else:
                self.held_slots.check(slot, lambda _: None)
        self._slots.withdraw()
        return work is not None

    def _supply(self, slot: Slot, work: FileWork) -> None:
        process = self._pool.supply(slot, work)
        process.is_coming = True
        if not process.has_file:
            self._journal.claimed(process.number, work.file, [""], self._is_isolated)
            self._progress.doing(self._job, slot, f"loading {work.file}")
        if process.stage == "parked":
            self._on_ready(process, Ready("it is in use"))

    def _on_checked(self, event: DeviceChecked) -> None:
        if fault := event.fault:
            self._last_fault = f"no device is left: {fault}"
            self._remark(fault)
        event.then(fault is None)
        self.held_slots.give_back(event.slot)

    def _remark(self, text: str) -> None:
        self._journal.remarked(text, is_problem=False)
        self._progress.say(str(self._job), text)

    def _hand_slot_to_a_fork(self, process: WorkerProcess, obstacle: str | None) -> bool:
        slot, work = process.slot, process.work
        if not self._pool.park_as_parent(process, obstacle):
            return False
        process.is_coming = False
        self._journal.claimed(process.number, "", [], alone=False)
        if slot and work:
            self._supply(slot, work)
        return True

    def _on_ready(self, process: WorkerProcess, event: Ready) -> None:
        work = process.work
        if process.stage == "leaving":
            return
        if process.has_file:
            self._feed(process)
        elif self._hand_slot_to_a_fork(process, event.fork_obstacle):
            return
        elif work is None:
            process.stage = "parked"
        elif work.file == WHOLE_SUITE:
            self._pool.find(process, self._results.selector.entries)
        else:
            self._pool.load(process)

    def _on_found(self, process: WorkerProcess, event: Found) -> None:
        assert process.work is not None
        process.work.is_loaded = True
        self._results.found(event.entries, event.problems)
        self._pool.dismiss(process)

    def _on_refused(self, process: WorkerProcess, event: Refused) -> None:
        self._pool.dismiss(process)
        output = event.output
        self._load_failed(process, "failed", refusal(output, event.code), output)

    def _on_collected(self, process: WorkerProcess, event: Collected) -> None:
        work, problem = process.work, event.problem
        assert work is not None
        if process.stage == "leaving":
            return
        if event.is_device_missing:
            problem = LoadProblem("not-run", "torch saw no device while it collected this file")
        is_doubtful = (
            problem
            and problem.outcome == "failed"
            and (work.is_loaded or self._is_sticky(problem.message + problem.details, event.output))
        )
        if problem and (event.is_device_missing or (is_doubtful and not event.tests)):
            self._pool.dismiss(process)
            self._load_failed(process, problem.outcome, problem.message, event.output)
            return
        process.has_file, obstacle = True, event.fork_obstacle
        seconds = time.monotonic() - process.born
        if not work.is_loaded:
            self._results.collected(work, event, round(seconds, 3))
            is_shared = not obstacle and not self._slots.has_devices
            work.start_seconds, work.handed_at = (
                _FORK_SECONDS if is_shared else seconds,
                time.monotonic(),
            )
            self._load_together = not is_shared
            if obstacle and self._job.suite.restart == "auto" and self._runner.imports_tests:
                self._journal.remarked(
                    f"some workers were spawned, not forked, because {obstacle}", False
                )
        if not (work.is_wanted and self._hand_slot_to_a_fork(process, obstacle)):
            self._feed(process)

    def _is_sticky(self, message: str, output: str) -> bool:
        return self._services.policy.is_sticky(
            Attempt("", "", "failed", message=message, output=output)
        )

    def _load_failed(
        self, process: WorkerProcess, outcome: Outcome, message: str, output: str
    ) -> None:
        work, slot = process.work, process.slot
        if work is None or slot is None:
            return

        def blame_the_file(is_device_alive: bool) -> None:
            if is_device_alive and not work.is_loaded:
                self._results.failed_to_load(work, outcome, message, output)
            elif is_device_alive:
                work.startup_failures += 1
                if work.startup_failures >= _MAX_STARTUP_FAILURES:
                    self._results.give_up(work, f"its file could not be loaded again: {message}")

        if slot.devices and (outcome in ("timeout", "not-run") or self._is_sticky(message, output)):
            process.is_tainted, process.after_check = True, blame_the_file
        else:
            blame_the_file(True)

    def _feed(self, process: WorkerProcess) -> None:
        work, slot = process.work, process.slot
        assert work is not None
        if slot is None:
            process.stage = "parked"
            return
        work.coming -= process.is_coming
        process.is_coming, process.stage = False, "working"
        work.take_back(name for name in process.batch if name != process.test)
        if process.is_retry:
            names = []
        elif work.retries and not process.has_run and process.test is None:
            names, process.is_retry = [work.retries.popleft()], True
        elif self._is_isolated:
            names = [work.pending.popleft()] if work.pending else []
        else:
            cost = work.start_seconds if self._runner.starts_program_per_batch else 0
            names = work.batch(
                process.batch_size, self._slots.capacity or 1, cost, time.monotonic()
            )
        running = [] if process.test is None else [process.test]
        process.batch, process.batch_size = dict.fromkeys([*running, *names]), len(names)
        if not names:
            self._pool.dismiss(process)
            return
        self._journal.claimed(process.number, work.file, list(process.batch), self._is_isolated)
        self._pool.run(process, names, may_ask_ahead=not (self._is_isolated or process.is_retry))
        if self._slots.has_idle_cores and not self._is_serial:
            self._pool.warm_spare(process, self._queue.has_fresh_files)

    def _on_paused(self, process: WorkerProcess) -> None:
        if process.is_tainted or stop_flag.reason() or process.stage == "leaving":
            self._pool.dismiss(process)
        else:
            self._pool.go_on(process)

    def _on_started(self, process: WorkerProcess, event: Started) -> None:
        assert process.work is not None and process.slot is not None
        process.test, process.test_started = event.test, event.at
        self._progress.doing(self._job, process.slot, join_id(process.work.file, event.test))

    def _on_finished(self, process: WorkerProcess, event: Finished) -> None:
        work = process.work
        assert work is not None
        if process.ran_beside_another and event.reports:
            self._remark(_TAKING_TURNS)
            self._is_serial, process.test, process.has_run = True, None, True
            self._pool.dismiss(process)  # its entry goes back, to run alone
            return
        for earlier in event.earlier:  # reruns by pytest-rerunfailures
            self._journal.attempted(process.attempt(earlier))
        attempt = process.attempt(event)
        self._settle(process, attempt, event.reports)
        work.record(attempt.duration)

    def _settle(
        self, process: WorkerProcess, attempt: Attempt, reports: dict[str, str] | None = None
    ) -> None:
        work = process.work
        assert work is not None
        if attempt.outcome not in ("passed", "skipped"):
            process.is_tainted |= attempt.outcome == "timeout" or self._services.policy.is_sticky(
                attempt
            )
        if self._runner.lists_tests:
            self._results.record(work, attempt)
        else:
            files = {path: base64.b64decode(text) for path, text in (reports or {}).items()}
            self._results.record_command(work, self._runner.attempts_of(attempt, files))
        del process.batch[attempt.name]
        process.test, process.has_run, work.startup_failures = None, True, 0

    def _on_ended(self, process: WorkerProcess, event: Ended) -> None:
        self._pool.forget(process)
        work, slot = process.work, process.slot
        if work is not None:
            self._explain_end(process, work, event)
        if work is None or slot is None:
            return
        self._journal.claimed(process.number, "", [], alone=False)
        work.coming -= process.is_coming
        if process.is_retry:
            work.retries.extendleft(process.batch)
        else:
            work.take_back(process.batch)
        if work.startup_failures >= _MAX_STARTUP_FAILURES:
            self._results.give_up(
                work, f"its workers end before their first test: the last {event.how}"
            )

        def release(is_device_alive: bool) -> None:
            process.after_check(is_device_alive)
            work.workers -= 1

        if process.is_tainted and slot.devices:
            self._pool.drop_spare(process.key)
            self.held_slots.check(slot, release)
        else:
            release(True)
            self.held_slots.give_back(slot)

    def _explain_end(self, process: WorkerProcess, work: FileWork, event: Ended) -> None:
        def described(doing: str, timeout: float) -> tuple[Outcome, str]:
            return crash_message(event, doing, timeout, self._services.environment.launcher)

        timeout = self._pool.timeout(work)
        work.losses += process.test is not None or process.is_tainted or process.is_retry
        if process.test is not None:
            outcome, message = described("", timeout)
            seconds = round(max(time.time() - process.test_started, 0), 3)
            result = Finished(
                outcome,
                message,
                duration=seconds,
                output=event.output,
                fallback_ops=event.fallback_ops,
            )
            self._settle(process, process.attempt(result))
        elif process.stage in ("starting", "loading") and not process.has_file:
            is_starting = process.stage == "starting"
            doing = " while it started" if is_starting else " while it collected this file"
            outcome, message = described(
                doing, max(timeout, START_SECONDS) if is_starting else timeout
            )
            # An exception in `preload` or a conftest.py ends the process, but is no crash.
            is_error = event.code and event.code > 0 and (is_starting or work.file == WHOLE_SUITE)
            if is_error and outcome == "crashed":
                outcome, message = "failed", cause_first(message)
            self._load_failed(process, outcome, message, event.output)
        elif process.stage != "leaving" and not process.has_run and process.slot:
            work.startup_failures += 1
        elif (
            process.has_file
            and (event.timed_out or event.code not in (0, None))
            and not process.was_killed
        ):
            how = "did not exit, and was killed" if event.timed_out else event.how
            self._remark(f"outside any test, a worker of {work.file} {how}")
