"""Lists the files and the selected tests of a job, and puts those that are due into its queue."""

from collections.abc import Collection, Mapping, Sequence

from orchestrator.agent.protocol import Found, LoadProblem
from orchestrator.execution.dispatcher.events import JobSetup
from orchestrator.execution.dispatcher.result_tracker import ResultTracker, no_such_test
from orchestrator.execution.dispatcher.work_queue import (
    FileWork,
    WorkerLimit,
)
from orchestrator.execution.dispatcher.worker_results import FileList, LoadFailure, LoadResult
from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Attempt
from orchestrator.model.base import digest
from orchestrator.model.ids import WHOLE_SUITE
from orchestrator.model.job import FileRecord

_IF_EXPECTED = "if that is expected, list it in `may_be_empty`"
_IN_ANOTHER_SHARD = (
    "cannot be collected here; another shard reports the result of this file,"
    " and `merge` checks that result"
)
_UNSTABLE = (
    "a new process did not collect this test again; if the device that collected it still works,"
    " give the test the same id in every process (no addresses, times or random values in parameters)"
)
_MAX_STARTUP_FAILURES = 3
_MAX_ID_CHANGES = 3


class Lister:
    """Turns what workers have found and collected into the journal's lists, and into work."""

    def __init__(
        self,
        setup: JobSetup,
        results: ResultTracker,
        *,
        only: Collection[tuple[str, str]] | None,
        is_parallel: bool,
        defers_serial: bool,
    ) -> None:
        self._setup, self._results = setup, results
        self._job, self._past, self._policy = setup.job, setup.past, setup.policy
        self._only, self._is_parallel, self._defers_serial = only, is_parallel, defers_serial
        self._lists_tests = runner_of(self._job.suite).lists_tests
        self._selector, self._queue = results.selector, results.queue
        if setup.plain_files:
            self._found(setup.plain_files, {})
        elif self._job.suite.tests and not self._selector.entries:
            results.list_files([])
        elif not self._past.files.get(WHOLE_SUITE, FileRecord()).is_settled(""):
            self._queue.add([FileWork(WHOLE_SUITE)], longest_first=False)

    def accept(self, work: FileWork, result: LoadResult) -> None:
        if not work.is_loaded:
            work.is_doubted = self._past.files.get(work.file, FileRecord()).is_doubted
        match result:
            case FileList():
                self._collected(work, result)
            case Found() if not work.is_loaded:
                work.is_loaded = True
                self._found(result.entries, result.problems)
            case LoadFailure():
                self._failed_to_load(work, result)

    def _found(
        self, entries: Mapping[str, Mapping[str, int]], problems: Mapping[str, LoadProblem]
    ) -> None:
        """`problems` are the folders that pytest could not enter, or that skip themselves."""
        sizes, absent = self._selector.files(entries)
        for pattern in filter(self._selector.fits_no_file, self._setup.absent_settings):
            self._results.remark(f"`files` has settings for {pattern}, which matches no file")
        results = {
            folder: _attempt_of(folder, problem)
            for folder, problem in problems.items()
            if self._selector.wants_folder(folder)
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
        fingerprint = digest(sorted(everything)) if share else ""
        self._results.list_files(list(mine), fingerprint)
        for file in self._past.files.keys() - {WHOLE_SUITE, *everything}:
            self._leave_out_vanished(file)
        for file in filter(mine.__contains__, results):
            self._whole_file(FileWork(file), results[file])
        due = (
            FileWork(file, size, self._job.times.get(file), self.limits_of(file))
            for file, size in sizes.items()
            if file in mine and self._is_due(file)
        )
        self._queue.add(due, self._is_parallel and self._job.suite.workers != 1)
        self._results.expect(0)

    def _leave_out_vanished(self, file: str) -> None:
        record = self._past.files[file]
        why = f"{file} was there when the run began, and is now gone; restore the file, and resume the run"
        for name in [""] if record.tests is None else record.tests:
            if not record.is_settled(name):
                self._results.write(Attempt(file, name, "not-run", message=why))

    def limits_of(self, file: str | None) -> tuple[WorkerLimit, ...]:
        """Without a file, those of the whole suite."""
        suite = self._job.suite
        own = {
            key: each.workers
            for key, each in suite.files.items()
            if file and suite.covers(key, file)
        }
        return tuple(
            WorkerLimit(self._job.suite_name, pattern, most)
            for pattern, most in [(None, suite.workers), *own.items()]
            if most
        )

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
        if record.is_doubted or self._owed_repeats(record):
            return True
        return any(
            not record.is_settled(name) or self._owes_retry(record, name) for name in record.tests
        )

    def _owed_repeats(self, record: FileRecord) -> dict[str, int]:
        return record.owed_repeats(self._job.selection.repeat, self._lists_tests)

    def _owes_retry(self, record: FileRecord, name: str) -> bool:
        if self._job.selection.repeat > 1 or record.polluters.get(name):
            return False
        attempts = record.attempts[name]
        may_retry = name and len(attempts) <= self._job.suite.retries and self._lists_tests
        may_retry = may_retry and attempts[-1].reason_code != "went-down"
        return bool(
            may_retry and attempts[-1].has_failed and self._policy.is_new(attempts[-1], record.path)
        )

    def _collected(self, work: FileWork, listed: FileList) -> None:
        event = listed.event
        names, unmatched = self._selector.tests(work.file, event.tests, event.deselected)
        collected = frozenset(names)
        if not work.is_loaded or not listed.is_doubtful:
            self._results.doubt(work, listed.is_doubtful)
        if not work.is_loaded:
            work.is_loaded, work.known = True, collected
            self._first_list(work, listed, names, unmatched)
        elif collected != work.known:
            self._other_list(work, listed, names)
        if collected != work.lists.get(listed.devices):
            work.lists[listed.devices] = work.known if collected == work.known else collected
        work.must_reload = False

    def _first_list(
        self, work: FileWork, listed: FileList, names: list[str], unmatched: list[str]
    ) -> None:
        file, share, event = work.file, self._job.share, listed.event
        work.path = event.path or (file if self._lists_tests else "")
        settled = [no_such_test(file, name) for name in unmatched]
        if problem := event.problem:
            settled = [_attempt_of(file, problem, event.output)]
            if problem.outcome == "skipped" and self._selector.must_hold_tests(file):
                why = f"it skips itself ({problem.message}); {_IF_EXPECTED}"
                self._results.remark(f"{file} contains no test, because {why}", is_problem=True)
        elif not event.tests and not event.deselected and self._selector.must_hold_tests(file):
            settled = [
                Attempt(file, "", "not-run", message=f"the file contains no test; {_IF_EXPECTED}")
            ]
        is_empty = not (event.tests or event.deselected or settled)
        is_empty &= not file.endswith(("conftest.py", "__init__.py"))  # found by --doctest-modules
        if event.dropped or (is_empty and not self._selector.may_be_empty(file)):
            self._results.note_dropped(work, event.dropped)
        tests = [*names, *(attempt.name for attempt in settled)]
        mine = share.tests(file, tests) if share else tests
        if problem and problem.outcome == "failed" and "" not in mine:
            self._results.remark(f"{file} {_IN_ANOTHER_SHARD}", is_for_shard=True)
        # A test that was selected before an interruption stays selected.
        earlier = filter(None, self._past.files.get(file, FileRecord()).tests or ())
        self._results.list_tests(
            work, [*mine, *earlier], listed.seconds, digest(sorted(tests)) if share else ""
        )
        self._enqueue(work, work.tests, event.serial, settled)
        work.is_uneven = not work.known.issuperset([*work.pending, *work.retries, *work.serial])

    def _other_list(self, work: FileWork, listed: FileList, names: list[str]) -> None:
        """A worker has collected other tests than the first, as when only one card has fp64."""
        file, listed_before = work.file, set(work.tests)
        new = [name for name in names if name not in work.known]
        work.is_uneven, work.known = True, work.known.union(new)
        # Those that an interrupted run had listed are in the queue already.
        for name in set(listed.event.serial).intersection(new) if self._defers_serial else ():
            for queue in filter(lambda each: name in each, (work.pending, work.retries)):
                queue.remove(name)
                work.serial.append(name)
        earlier = set(self._past.files.get(file, FileRecord()).tests or ())
        if not (new := [name for name in new if name not in earlier]):
            return
        if self._job.share:
            if not listed_before.issuperset(new):
                why = "so the shards cannot divide the file's tests; run the file without --shard"
                self._results.remark(f"workers collected different tests from {file}, {why}", True)
            return
        self._results.remark(
            f"workers collected different tests from {file}; all of them were selected"
        )
        work.id_changes += listed.devices in work.lists
        work.path = work.path or listed.event.path
        self._results.list_tests(work, [*work.tests, *new])
        # Otherwise each crash could bring new ids, and the file would never end.
        lost = new if work.id_changes > _MAX_ID_CHANGES else ()
        settled = [Attempt(file, name, "not-run", message=_UNSTABLE) for name in lost]
        self._enqueue(work, new, listed.event.serial, settled)

    def _enqueue(
        self, work: FileWork, tests: list[str], serial: Sequence[str], settled: list[Attempt]
    ) -> None:
        file, record = work.file, self._past.files.get(work.file, FileRecord())
        decisions = self._policy.decisions(file, work.path, tests)
        work.decisions |= decisions
        owed = self._owed_repeats(record)
        work.repeats.update({name: owed[name] for name in owed.keys() & tests})
        due = [name for name in tests if not record.is_settled(name) or name in owed]
        due = [name for name in due if self._only is None or (file, name) in self._only]
        self._results.expect(len(due))
        ready = {attempt.name: attempt for attempt in settled}
        for name, decision in decisions.items():
            if decision.skip_reason is not None:
                ready[name] = Attempt(
                    file, name, "skipped", message=decision.skip_reason, rule=decision.rule
                )
        for name in filter(ready.__contains__, due):
            self._results.record(work, ready[name], may_retry=False)
        if self._job.selection.lists_only:
            return
        later = set(serial) if self._defers_serial else set()
        work.serial += [name for name in due if name in later and name not in ready]
        is_shared = self._is_parallel and all(limit.most > 1 for limit in work.limits)
        work.add((name for name in due if name not in ready and name not in later), is_shared)
        for name in filter(record.is_settled, tests if self._only is None else ()):
            if self._owes_retry(record, name):
                (work.serial if name in later else work.retries).append(name)
                work.failures[name] = len(record.attempts[name])

    def _failed_to_load(self, work: FileWork, failure: LoadFailure) -> None:
        if not work.is_loaded:
            work.is_loaded = True
            attempt = Attempt(
                work.file, "", failure.outcome, message=failure.message, output=failure.output
            )
            self._whole_file(work, attempt)
            return
        work.startup_failures += 1
        if work.startup_failures >= _MAX_STARTUP_FAILURES:
            work.given_up = f"its file could not be loaded again: {failure.message}"

    def _whole_file(self, work: FileWork, attempt: Attempt) -> None:
        file, share = attempt.file, self._job.share
        record = self._past.files.get(file, FileRecord())
        work.path, work.tests = record.path or file, list(record.tests or ())
        for name in filter(None, work.tests):  # an interrupted run had collected them
            if not record.is_settled(name):
                why = f"its file could not be loaded again: {attempt.message}"
                self._results.write(Attempt(file, name, "not-run", message=why))
        if record.is_settled(""):
            return
        is_mine = not share or file == WHOLE_SUITE or bool(share.tests(file, [""]))
        tests = [*filter(None, work.tests), *([""] if is_mine else [])]
        self._results.list_tests(work, tests, fingerprint=digest([""]) if share else "")
        decision = self._policy.decisions(file, file, [""]).get("")
        if decision and decision.skip_reason is not None:
            attempt = Attempt(file, "", "skipped", message=decision.skip_reason, rule=decision.rule)
        if is_mine:
            self._results.expect(1)
            self._results.record(work, attempt, may_retry=False)
        elif attempt.has_failed:
            self._results.remark(f"{file} {_IN_ANOTHER_SHARD}", is_for_shard=True)

    def leave_out_unknown(self, work: FileWork, runnable: Collection[str]) -> None:
        self._results.leave_out(work, _UNSTABLE, runnable)


def _attempt_of(file: str, problem: LoadProblem, output: str = "") -> Attempt:
    return Attempt(
        file, "", problem.outcome, message=problem.message, details=problem.details, output=output
    )
