"""Gives a result of its own to each failure that is no test's, so that no test's rule excuses it."""

from orchestrator.agent.protocol import Ended, Finished, ScopeFinished, ScopeStarted
from orchestrator.execution.dispatcher.crash_message import crash_message
from orchestrator.execution.dispatcher.device_checks import DeviceChecks
from orchestrator.execution.dispatcher.state import HeldResult
from orchestrator.execution.dispatcher.work_queue import FileWork
from orchestrator.execution.dispatcher.worker import WorkerProcess
from orchestrator.execution.dispatcher.worker_results import ScopeFailure
from orchestrator.model.ids import EXIT_SCOPE, WHOLE_SUITE


class ScopeFailures:
    """Follows each worker through set-ups, teardowns and its exit."""

    def __init__(self, checks: DeviceChecks) -> None:
        self._checks = checks

    def handle(self, worker: WorkerProcess, event: ScopeStarted | ScopeFinished) -> None:
        if isinstance(event, ScopeStarted):
            worker.scope = event
            return
        scope, worker.scope = worker.scope, None
        if scope and event.failure:
            attempt = worker.attempt(event.failure, scope.name)
            worker.is_spoilt |= worker.job.setup.policy.is_sticky(attempt)
            worker.scope_failures.append(attempt)
            if worker.test is None:
                self.submit(worker)

    def on_exit(self, worker: WorkerProcess, event: Ended) -> None:
        """The process has ended while no test's own code ran."""
        work, scope = worker.work, worker.scope
        if event.was_ordered or (work and work.file == WHOLE_SUITE):
            return
        if not scope and event.timed_out:
            if not event.has_survived:
                whose = f" of {work.file}" if work else ""
                worker.job.say(
                    f"a worker{whose} did not exit, and was killed; no test was running in it"
                )
        elif scope or event.code:
            doing = " outside any test"
            ending = crash_message(event, doing, worker.job.pool.timeout(work))
            failure = Finished(*ending, output=event.output)
            worker.scope_failures.append(
                worker.attempt(failure, scope.name if scope else EXIT_SCOPE)
            )

    def submit(self, worker: WorkerProcess) -> None:
        """After the test's own result, which tells whether the device was dead by then."""
        job, work, slot = worker.job, worker.work or FileWork(WHOLE_SUITE), worker.slot
        while worker.scope_failures:
            result = ScopeFailure(worker.scope_failures.pop(0))
            if slot.devices and worker.is_active:
                # It needs no probe of its own, and waits only behind the results that do.
                self._checks.submit(slot, HeldResult(job, work, result, is_pass=True))
            else:
                job.accept(work, result)
