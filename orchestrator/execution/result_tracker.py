"""Tracks every selected test of a job: what is still to run, and what became of the rest."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from orchestrator.agent.protocol import Collected, LoadProblem
from orchestrator.execution.runners import runner_of
from orchestrator.execution.selector import Selector
from orchestrator.execution.work_queue import FileWork, WorkQueue
from orchestrator.model.attempt import Attempt, Outcome
from orchestrator.model.base import digest
from orchestrator.model.ids import WHOLE_SUITE, join_id
from orchestrator.model.job import FileRecord, Job, JobRecord
from orchestrator.model.ports import Journal, Policy, Progress
from orchestrator.system import stop_flag

_IF_EXPECTED = "if that is expected, list it in `may_be_empty`"
_IN_ANOTHER_SHARD = "cannot be collected here; its result is another shard's, and `merge` checks it"
_NO_SUCH_ID = "no test has this id"


@dataclass
class FailureLimit:
    """Shared by all jobs of a run."""

    limit: int | None
    _count: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self) -> None:
        with self._lock:
            self._count += 1
            if self._count == self.limit:
                stop_flag.request(f"the run stopped at --max-failures {self.limit}")


class ResultTracker:
    """Writes a job's tests and attempts to the journal, and decides what is tried again."""

    def __init__(
        self,
        job: Job,
        past: JobRecord,
        journal: Journal,
        policy: Policy,
        progress: Progress,
        limit: FailureLimit,
        longest_first: bool,
        only: Collection[tuple[str, str]] | None,
    ) -> None:
        self._job, self._past, self._journal, self._policy = job, past, journal, policy
        self._progress, self._limit, self._longest_first, self._only = (
            progress,
            limit,
            longest_first,
            only,
        )
        self._lists_tests = runner_of(job.suite).lists_tests
        self.selector, self.queue = Selector(job), WorkQueue()
        if found := self.selector.plain_files():
            self.found(found, {})
        elif job.suite.tests and not self.selector.entries:
            self._journal.listed([])
        elif not past.files.get(WHOLE_SUITE, FileRecord()).is_settled(""):
            self.queue.add({WHOLE_SUITE: 0}, {}, longest_first=False)

    def found(
        self, entries: Mapping[str, Mapping[str, int]], problems: Mapping[str, LoadProblem]
    ) -> None:
        """`problems` are the folders that pytest could not enter, or that skip themselves."""
        sizes, absent = self.selector.files(entries)
        for pattern in self.selector.unused_settings():
            self._journal.remarked(f"`files` has settings for {pattern}, which fits no file", False)
        results = {
            folder: _attempt_of(folder, problem)
            for folder, problem in problems.items()
            if self.selector.wants_folder(folder)
        }
        for entry in absent:
            why = f"{self._job.suite.dir} has no such file, or no test file in such a folder"
            if known := results.get(entry):
                why = f"it skips itself ({known.message}); {_IF_EXPECTED}"
            if not (known and known.has_failed):
                results[entry] = Attempt(
                    entry,
                    "",
                    "not-run",
                    message=f"`tests` names it, but {why}",
                    reason_code=None if known else "no-such-file",
                )
        everything = [*sizes, *results]
        share = self._job.share
        mine = dict.fromkeys(share.files(everything) if share else everything)
        self._journal.listed(list(mine), digest(sorted(everything)) if share else "")
        for file in filter(mine.__contains__, results):
            self._whole_file(results[file])
        due = {file: size for file, size in sizes.items() if file in mine and self._is_due(file)}
        self.queue.add(due, self._job.times, self._longest_first)
        self._progress.expect(self._job, 0, self.queue.files_left)

    def _is_due(self, file: str) -> bool:
        record = self._past.files.get(file, FileRecord())
        if self._only is not None and not any(file == suspect for suspect, _ in self._only):
            return False
        if record.tests is None:
            return True
        if (
            record.is_settled("")
            and record.attempts[""][-1].outcome == "crashed"
            and self._lists_tests
        ):
            return False
        return any(
            not record.is_settled(name) or self._owes_retry(record, name) for name in record.tests
        )

    def _owes_retry(self, record: FileRecord, name: str) -> bool:
        attempts = record.attempts[name]
        may_retry = name and len(attempts) <= self._job.suite.retries and self._lists_tests
        may_retry = may_retry and attempts[-1].reason_code != "went-down"
        return bool(
            may_retry and attempts[-1].has_failed and self._policy.is_new(attempts[-1], record.path)
        )

    def collected(self, work: FileWork, event: Collected, seconds: float) -> None:
        file, share = work.file, self._job.share
        record = self._past.files.get(file, FileRecord())
        names, unmatched = self.selector.tests(file, event.tests, event.deselected)
        work.path = event.path or (file if self._lists_tests else "")
        settled = [Attempt(file, name, "not-run", message=_NO_SUCH_ID) for name in unmatched]
        if problem := event.problem:
            settled = [_attempt_of(file, problem, event.output)]
            if problem.outcome == "skipped" and self.selector.must_hold_tests(file):
                self._journal.remarked(
                    f"{file} holds no test, since it skips itself ({problem.message}); {_IF_EXPECTED}",
                    True,
                )
        elif not event.tests and not event.deselected and self.selector.must_hold_tests(file):
            settled = [Attempt(file, "", "not-run", message=f"it holds no test; {_IF_EXPECTED}")]
        tests = [*names, *(attempt.name for attempt in settled)]
        fingerprint = digest(sorted(tests)) if share else ""
        mine = share.tests(file, tests) if share else tests
        if problem and problem.outcome == "failed" and "" not in mine:
            self._journal.remarked(f"{file} {_IN_ANOTHER_SHARD}", False, is_for_shard=True)
        # A test that was selected before an interruption stays selected.
        tests = list(dict.fromkeys([*mine, *filter(None, record.tests or ())]))
        self._journal.collected(file, work.path, tests, seconds, fingerprint)
        work.decisions = self._policy.decisions(file, work.path, tests)
        due = [name for name in tests if not record.is_settled(name)]
        due = [name for name in due if self._only is None or (file, name) in self._only]
        self._progress.expect(self._job, len(due), self.queue.files_left - 1)
        ready = {attempt.name: attempt for attempt in settled}
        for name, decision in work.decisions.items():
            if decision.skip_reason is not None:
                ready[name] = Attempt(
                    file, name, "skipped", message=decision.skip_reason, rule=decision.rule
                )
        for name in filter(ready.__contains__, due):
            self.record(work, ready[name], may_retry=False)
        work.load((name for name in due if name not in ready), self._longest_first)
        for name in filter(record.is_settled, tests if self._only is None else ()):
            if self._owes_retry(record, name):
                work.retries.append(name)
                work.failures[name] = len(record.attempts[name])

    def failed_to_load(self, work: FileWork, outcome: Outcome, message: str, output: str) -> None:
        work.is_loaded = True
        self._whole_file(Attempt(work.file, "", outcome, message=message, output=output))

    def _whole_file(self, attempt: Attempt) -> None:
        file, share = attempt.file, self._job.share
        record = self._past.files.get(file, FileRecord())
        if record.is_settled(""):
            return
        is_mine = not share or file == WHOLE_SUITE or bool(share.tests(file, [""]))
        tests = [*filter(None, record.tests or ()), *([""] if is_mine else [])]
        self._journal.collected(file, record.path or file, tests, 0, digest([""]) if share else "")
        decision = self._policy.decisions(file, file, [""]).get("")
        if decision and decision.skip_reason is not None:
            attempt = Attempt(file, "", "skipped", message=decision.skip_reason, rule=decision.rule)
        if is_mine:
            self._progress.expect(self._job, 1, self.queue.files_left)
            self.record(FileWork(file, path=file), attempt, may_retry=False)
        elif attempt.has_failed:
            self._journal.remarked(f"{file} {_IN_ANOTHER_SHARD}", False, is_for_shard=True)

    def record(self, work: FileWork, attempt: Attempt, may_retry: bool = True) -> None:
        self._journal.attempted(attempt)
        is_new = attempt.has_failed and self._policy.is_new(attempt, work.path)
        if is_new and may_retry and self._retry(work, attempt.name):
            return
        self._conclude(attempt, is_new)

    def _conclude(self, attempt: Attempt, is_new: bool) -> None:
        self._progress.done(self._job, attempt, is_new)
        if is_new:
            self._limit.add()

    def _retry(self, work: FileWork, name: str) -> bool:
        work.failures[name] = work.failures.get(name, 0) + 1
        if work.failures[name] > self._job.suite.retries:
            return False
        work.retries.append(name)
        return True

    def record_command(self, work: FileWork, attempts: list[Attempt]) -> None:
        """A command's tests are known only once it has run, and are retried together."""
        earlier, latest = work.last_tries, {attempt.name: attempt for attempt in attempts}
        is_new = any(each.has_failed and self._policy.is_new(each, "") for each in attempts)
        if "" in earlier and not is_new:
            latest.setdefault("", Attempt(work.file, "", "passed"))
        is_retried = is_new and self._retry(work, "")
        work.last_tries = earlier | latest
        if not is_retried and not ("" in latest and latest[""].has_failed):
            for name in self.selector.unmatched(work.file, list(work.last_tries)):
                latest[name] = Attempt(work.file, name, "not-run", message=_NO_SUCH_ID)
        names = list(earlier | latest)
        for attempt in latest.values():
            if is_retried:
                self._journal.attempted(attempt)
            else:
                self.record(work, attempt, may_retry=False)
        # A case that the last try does not report keeps the result that it had.
        for attempt in () if is_retried else earlier.values():
            if attempt.name not in latest:
                self._conclude(attempt, attempt.has_failed and self._policy.is_new(attempt, ""))
        self._journal.collected(work.file, "", names, 0, "")
        self._progress.expect(self._job, 0 if is_retried else len(names) - 1, self.queue.files_left)

    def give_up(self, work: FileWork, why: str) -> None:
        for name in work.pending:
            self.record(work, Attempt(work.file, name, "not-run", message=why))
        work.pending.clear()
        work.retries.clear()


def _attempt_of(file: str, problem: LoadProblem, output: str = "") -> Attempt:
    return Attempt(
        file, "", problem.outcome, message=problem.message, details=problem.details, output=output
    )


def blame_suspects(past: JobRecord, journal: Journal) -> None:
    """What was running all alone when the run died has now done so twice."""
    for (file, name), was_alone in list(past.suspects.items()):
        if was_alone:
            record = past.files.setdefault(file, FileRecord())
            message = f"the machine or the run went down twice during {join_id(file, name)}"
            attempt = Attempt(file, name, "crashed", message=message, reason_code="went-down")
            journal.attempted(attempt)
            record.attempts.setdefault(name, []).append(attempt)
            if not name:
                record.tests = [*filter(None, record.tests or ()), ""]
                journal.collected(file, record.path or file, record.tests, 0, "")
            del past.suspects[file, name]
