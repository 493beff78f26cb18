"""Records the attempts of a job, and decides what is tried again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from orchestrator.execution.dispatcher.events import JobSetup
from orchestrator.execution.dispatcher.orders import (
    DispatchOrder,
    RecordAttempt,
    RecordDoubt,
    RecordDropped,
    RecordFiles,
    RecordRemark,
    RecordTests,
    ShowExpected,
    ShowResult,
)
from orchestrator.execution.dispatcher.work_queue import (
    FileWork,
    WorkQueue,
)
from orchestrator.execution.dispatcher.worker_results import RunResult
from orchestrator.execution.runners import runner_of
from orchestrator.execution.selector import Selector
from orchestrator.model.attempt import Attempt


def no_such_test(file: str, name: str) -> Attempt:
    return Attempt(file, name, "not-run", message="no test has this id", reason_code="no-such-test")


@dataclass
class FailureLimit:
    """`--max-failures`, shared by all jobs of a run."""

    most: int | None
    count: int = 0

    @property
    def is_reached(self) -> bool:
        return self.most is not None and self.count >= self.most


class ResultTracker:
    """Gives the orders that write a job's journal, and that show its progress."""

    def __init__(
        self, number: int, setup: JobSetup, orders: list[DispatchOrder], limit: FailureLimit
    ) -> None:
        self._number, self._order, self._limit = number, orders.append, limit
        self._job, self._policy = setup.job, setup.policy
        self._lists_tests = runner_of(self._job.suite).lists_tests
        self._repeat = self._job.selection.repeat
        self.selector, self.queue = Selector(self._job), WorkQueue()
        self._scope_messages: dict[str, set[str]] = {}

    def list_files(self, files: list[str], fingerprint: str = "") -> None:
        self._order(RecordFiles(self._number, files, fingerprint))

    def doubt(self, work: FileWork, is_doubted: bool) -> None:
        if work.is_doubted != is_doubted:
            work.is_doubted = is_doubted
            self._order(RecordDoubt(self._number, work.file, is_doubted))

    def note_dropped(self, work: FileWork, count: int) -> None:
        self._order(RecordDropped(self._number, work.file, count))

    def write(self, attempt: Attempt) -> None:
        self._order(RecordAttempt(self._number, attempt))

    def remark(self, text: str, is_problem: bool = False, is_for_shard: bool = False) -> None:
        self._order(RecordRemark(self._number, text, is_problem, is_for_shard))

    def expect(self, tests: int) -> None:
        self._order(ShowExpected(self._job, tests, self.queue.files_left))

    def list_tests(
        self, work: FileWork, tests: Iterable[str], load: float = 0, fingerprint: str = ""
    ) -> None:
        work.tests = list(dict.fromkeys(tests))
        self._order(RecordTests(self._number, work.file, work.path, work.tests, load, fingerprint))

    def accept(self, work: FileWork, result: RunResult, may_retry: bool = True) -> None:
        if self._lists_tests:
            for earlier in result.parts:
                self.write(earlier)
            self._count_timeouts(work, result.last)
            self.record(work, result.last, may_retry)
        else:
            self._record_command(work, result.parts or [result.last], may_retry)

    def _count_timeouts(self, work: FileWork, attempt: Attempt) -> None:
        if attempt.outcome == "timeout":
            work.timeouts.add(attempt.name)
            if len(work.timeouts) == (most := self._job.suite.max_timeouts):
                work.given_up = f"{most} tests of the same file timed out in a row; `max_timeouts` changes that limit"
        elif work.timeouts and attempt.outcome != "skipped":  # a skip says nothing about a hang
            work.timeouts.clear()

    def record(self, work: FileWork, attempt: Attempt, may_retry: bool = True) -> None:
        self.write(attempt)
        # A known failure does not make up for the new one that caused the retry.
        is_retry = self._lists_tests and attempt.name in work.failures
        is_new = attempt.has_failed and (is_retry or self._policy.is_new(attempt, work.path))
        if self._repeat > 1 and self._lists_tests:
            goes_on = may_retry and attempt.is_repeatable and self._again(work, attempt.name)
            if (is_new or not goes_on) and attempt.name not in work.concluded:
                work.concluded.add(attempt.name)
                self._conclude(attempt, is_new)
        elif not (is_new and may_retry and self._retry(work, attempt.name)):
            self._conclude(attempt, is_new)

    def _again(self, work: FileWork, name: str) -> bool:
        """Puts it into the next round of `--repeat`, if it has one."""
        work.repeats[name] += 1
        if goes_on := work.repeats[name] < self._repeat and not work.given_up:
            work.next_round.append(name)
        return goes_on

    def record_scope(self, work: FileWork, attempt: Attempt) -> None:
        """It is never retried: a test that runs alone would not leak what the others did."""
        seen = self._scope_messages.setdefault(attempt.id, set())
        if not seen:
            self.expect(1)
            self._conclude(attempt, self._policy.is_new(attempt, work.path))
        if (text := "\n".join(each.message for each in (attempt, *attempt.further))) not in seen:
            seen.add(text)
            self.write(attempt)

    def _conclude(self, attempt: Attempt, is_new: bool) -> None:
        self._order(ShowResult(self._job, attempt, is_new))
        self._limit.count += is_new

    def _retry(self, work: FileWork, name: str) -> bool:
        work.failures[name] = work.failures.get(name, 0) + 1
        if work.failures[name] > self._job.suite.retries or work.given_up:
            return False
        work.retries.append(name)
        return True

    def _record_command(self, work: FileWork, attempts: Sequence[Attempt], may_retry: bool) -> None:
        """A command's tests are known only once it has run, and are retried together."""
        earlier, latest = work.last_tries, {attempt.name: attempt for attempt in attempts}
        is_new = any(each.has_failed and self._policy.is_new(each, "") for each in attempts)
        if "" in earlier and not is_new:
            # Its other results make up for a failed command, but not for a model's own row.
            is_model = earlier[""].reason_code == "csv-status" or self._policy.is_model(work.file)
            latest |= {} if is_model or "" in latest else {"": Attempt(work.file, "", "passed")}
        if self._repeat > 1:
            is_repeatable = any(each.is_repeatable for each in attempts)
            is_retried = may_retry and is_repeatable and self._again(work, "")
        else:
            is_retried = is_new and may_retry and self._retry(work, "")
        work.last_tries = earlier | latest
        if not is_retried and not ("" in latest and latest[""].has_failed):
            for name in self.selector.unmatched(work.file, list(work.last_tries)):
                latest[name] = no_such_test(work.file, name)
        for attempt in latest.values():
            if is_retried:
                self.write(attempt)
            else:
                self.record(work, attempt, may_retry=False)
        # A case that the last try does not report keeps the result that it had.
        for attempt in () if is_retried else earlier.values():
            if attempt.name not in latest:
                self._conclude(attempt, attempt.has_failed and self._policy.is_new(attempt, ""))
        self.list_tests(work, earlier | latest)
        self.expect(0 if is_retried else len(work.tests) - 1)

    def leave_out(self, work: FileWork, why: str, kept: Collection[str] = ()) -> None:
        """All that waits, apart from `kept`, is `not-run`. A retry keeps the result that it has."""
        for queue in (work.pending, work.retries, work.serial):
            names = list(queue)
            queue.clear()
            for name in names:
                if name in kept:
                    queue.append(name)
                elif name not in work.failures:
                    self.record(work, Attempt(work.file, name, "not-run", message=why))
