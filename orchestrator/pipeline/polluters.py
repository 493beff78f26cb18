"""After a run's tests: finds the tests that break others, and adds them to the journals."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Result
from orchestrator.model.ids import join_id, scope_of, split_id
from orchestrator.model.job import FileRecord, JobRecord, JobTests, Selection
from orchestrator.model.ports import Say
from orchestrator.pipeline.inner_runs import InnerRuns
from orchestrator.pipeline.judge import judge_for
from orchestrator.reproduce.order_dependence import predecessors
from orchestrator.reproduce.polluter_search import Finding, OutOfTime, PolluterSearch
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import JournalWriter, read_journal
from orchestrator.system.text import counted, first_names

TestKey = tuple[str, str, str]
"""Cell, suite and id."""


@dataclass
class _Job:
    """Runs trials of one job, and records what they show."""

    folder: RunFolder
    cell: str
    suite: str
    record: JobRecord
    inner: InnerRuns
    deadline: float = math.inf
    last_trial_seconds: float = 0

    def ran(self, tests: Sequence[str], repeat: int = 1, in_order: bool = True) -> JobRecord:
        jobs = {self.cell: {self.suite: JobTests(tests=list(tests))}}
        selection = Selection(jobs=jobs, in_order=in_order, repeat=repeat)
        return self.inner.trial(self.folder, selection, self.deadline)[self.cell, self.suite]

    def run(self, tests: Sequence[str], repeat: int) -> FileRecord:
        began = time.monotonic()
        if began >= self.deadline or (trial := self.ran(tests, repeat)).stop_reason:
            raise OutOfTime
        self.last_trial_seconds = (time.monotonic() - began) / repeat
        return trial.files.get(split_id(tests[-1])[0], FileRecord())

    def has_time_for(self, trials: int) -> bool:
        return time.monotonic() + trials * self.last_trial_seconds < self.deadline

    def keep(self, file: str, finding: Finding) -> None:
        journal = JournalWriter(self.folder.journal(self.cell, self.suite))
        attempts = self.record.files[file].attempts[finding.name]
        deciding = attempts if self.folder.record.selection.repeat > 1 else attempts[-1:]
        if finding.failure and not any(each.has_failed for each in deciding):
            self.record.last_process += 1
            journal.claimed(self.record.last_process, "", [], alone=False)
            journal.attempted(replace(finding.failure, process=self.record.last_process))
        journal.polluted(file, finding.name, finding.polluters)
        journal.close(self.record.stop_reason)

    def note(self, text: str) -> None:
        journal = JournalWriter(self.folder.journal(self.cell, self.suite))
        journal.remarked(text, is_problem=False)
        journal.close(self.record.stop_reason)


def run_after_known_polluters(folder: RunFolder, inner: InnerRuns) -> None:
    """A test that `--failed` or the base has run alone must also pass after what broke it."""
    selection = folder.record.selection
    for cell, suite in folder.jobs():
        if not (after := selection.after(cell, suite)):
            continue
        job = _Job(folder, cell, suite, read_journal(folder.journal(cell, suite)), inner)
        victims: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for test_id, polluters in after.items():
            file, name = split_id(test_id)
            record = job.record.files.get(file, FileRecord())
            has_passed = record.is_settled(name) and not any(
                each.has_failed for each in record.attempts[name]
            )
            if has_passed and name not in record.polluters:
                victims[tuple(polluters)].append(test_id)
        for earlier, tests in victims.items():
            trial = job.ran([*earlier, *tests], selection.repeat)
            files = ((trial.files.get(file), name) for file, name in map(split_id, earlier))
            if trial.stop_reason or not all(each and each.is_settled(name) for each, name in files):
                continue  # which makes the run incomplete
            for file, name in map(split_id, tests):
                attempts = trial.files.get(file, FileRecord()).attempts.get(name, ())
                failure = next((each for each in attempts if each.has_failed), None)
                job.keep(file, Finding(name, list(earlier) if failure else [], failure))


def find_polluters(folder: RunFolder, inner: InnerRuns, say: Say) -> set[TestKey]:
    """Returns the tests that passed alone, and for which no time was left."""
    run, left = folder.record, set[TestKey]()
    if not run.base and (run.selection.repeat > 1 or not run.options.polluter_budget):
        return left
    deadline = min(time.monotonic() + run.options.polluter_budget, inner.deadline)
    for cell, name in folder.jobs():
        suite = run.cells[cell].suites[name]
        if (suite.retries or run.base) and runner_of(suite).lists_tests:
            job = _Job(folder, cell, name, read_journal(folder.journal(cell, name)), inner)
            if tests := _passing_alone(job, say):
                job.deadline = deadline
                left.update((cell, name, each) for each in _search(job, tests, say))
    return left


def _passing_alone(job: _Job, say: Say) -> list[Result]:
    judge = judge_for(job.folder, job.cell, job.suite)
    failed = [
        result
        for file, record in job.record.files.items()
        if any(each.has_failed for tries in record.attempts.values() for each in tries)
        for result in judge.results(file, record, "")
        if result.cause and result.polluted_by is None
        if result.last.name and not scope_of(result.last.name)
    ]
    open_ = [each for each in failed if _passed_on_retry(each)]
    open_ = [
        each for each in open_ if predecessors(job.record.files[each.last.file], each.last.name)
    ]
    return open_ + (_passing_again(job, failed, say) if job.folder.record.base else [])


def _search(job: _Job, open_: Sequence[Result], say: Say) -> list[str]:
    subject = f"{job.cell} {job.suite}"
    say(
        subject,
        f"{counted(len(open_), 'test')} failed, and then passed alone; looking for the cause",
    )
    left, told = dict.fromkeys(each.last.id for each in open_), list[str]()
    for file in dict.fromkeys(each.last.file for each in open_):
        search = PolluterSearch(file, job.record.files[file], job)
        try:
            for finding in search.findings([r.last.name for r in open_ if r.last.file == file]):
                job.keep(file, finding)
                del left[test_id := join_id(file, finding.name)]
                if finding.polluters and finding.polluters != told:  # one can break thousands
                    told = finding.polluters
                    say(subject, f"{test_id} fails after {first_names(finding.polluters, 3)}")
        except OutOfTime:
            break
    if left:
        job.note(
            f"the search for polluters ended early (--polluter-budget), so it is not known whether"
            f" these tests are flaky or broken by earlier tests: {first_names(list(left), 10)}"
        )
    return list(left)


def _passed_on_retry(result: Result) -> bool:
    """pytest-rerunfailures tries again in the same process, which says nothing about other tests."""
    is_alone = result.attempts[0].process != result.last.process
    return result.verdict == "flaky" and not result.last.has_failed and is_alone


def _passing_again(job: _Job, failed: Sequence[Result], say: Say) -> list[Result]:
    """On the base they will run without the tests around them, so they must do that here too."""
    once = [
        each
        for each in failed
        if each.verdict == "new" and each.last.outcome != "timeout"
        if each.last.reason_code is None
        if each.failures or each.attempts[0].process == each.last.process
    ]
    if not once:
        return []
    say(
        f"{job.cell} {job.suite}",
        f"running {counted(len(once), 'failed test')} again, to see if an earlier test caused the failure",
    )
    files = job.ran([each.last.id for each in once], in_order=False).files
    return [
        each
        for each in once
        if (attempts := files.get(each.last.file, FileRecord()).attempts.get(each.last.name))
        and attempts[-1].outcome == "passed"
    ]
