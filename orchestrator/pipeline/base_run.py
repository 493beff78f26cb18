"""`--compare-base`: lists the base's tests, and runs the new failures there."""

import contextlib
import posixpath
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from orchestrator.errors import SetupError
from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Result
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.ids import covers, scope_of, split_id
from orchestrator.model.job import JobRecord, JobTests, Selection
from orchestrator.model.run import RunRecord
from orchestrator.model.suite import Suite
from orchestrator.pipeline.base_results import keep_base_results, on_base
from orchestrator.pipeline.failed_tests import polluters_of
from orchestrator.pipeline.inner_runs import InnerRuns, Jobs, journals_of
from orchestrator.pipeline.judge import judge_for, judged
from orchestrator.pipeline.polluters import TestKey, run_after_known_polluters
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import BASE_RUN, RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system.files import remove
from orchestrator.system.git import Repository
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.text import counted
from orchestrator.verdicts.base_results import BaseResult, BaseSuite, result_in, unloaded_in

_TEST_FILES = ("test_*.py", "*_test.py")


def run_base(folder: RunFolder, inner: InnerRuns, unexplained: Collection[TestKey]) -> None:
    """The `unexplained` passed alone, so it says nothing if they do that on the base too."""
    run, display = folder.record, Display(is_quiet=True, side="base")
    usable = {name: each for name, each in run.base.items() if name not in run.problems}
    if not (base := on_base(run.model_copy(update={"base": usable}))).cells:
        return
    display.print("Listing the tests of the base.")
    selection = run.selection.model_copy(update={"lists_only": True, "repeat": 1})
    with scratch_folder() as scratch, display.showing():
        record = inner.record(base, selection, expectations=[])
        listed = journals_of(inner.run(record, scratch / "run", display))
    failures = {job: _new_failures(folder, *job) for job in listed}
    due = {job: _due_on_base(run, job, each, listed[job]) for job, each in failures.items()}
    there = _run_there(folder, base, due, listed, inner)
    ran = journals_of(there) if there else {}
    for name, cell in base.cells.items():
        suites = {}
        for suite in (suite for suite in cell.suites if (name, suite) in listed):
            job, classifier = (name, suite), judge_for(folder, name, suite).classifier
            rerun, listing = {each.last.id for each in due[job]}, listed[job]
            lists_tests, results = runner_of(cell.suites[suite]).lists_tests, {}
            excused = _excused(there, *job, ran[job]) if there and rerun else set()
            for test in (each.last.id for each in failures[job]):
                journal = ran[job] if test in rerun else listing
                results[test] = result_in(
                    journal, *cell.suites[suite].split_id(test), classifier, test in excused
                )
                if results[test].outcome == "passed" and (*job, test) in unexplained:
                    results[test] = BaseResult(outcome="unknown")
            suites[suite] = BaseSuite(
                results=results,
                tests=None if listing.stop_reason else list(listing.listed(lists_tests)),
                unloaded=unloaded_in(listing),
                new_files=_new_test_files(run, name, suite),
                problem=listing.stop_reason or ran.get(job, listing).stop_reason or "",
            )
        keep_base_results(folder, name, suites)


def _new_failures(folder: RunFolder, cell: str, suite: str) -> list[Result]:
    by_file = judged(folder, cell, suite, read_journal(folder.journal(cell, suite)))
    new = (each for results in by_file for each in results if each.verdict == "new")
    return [each for each in new if each.cause != "performance"]  # those are measured there


def _excused(folder: RunFolder, cell: str, suite: str, record: JobRecord) -> set[str]:
    results = (each for of_file in judged(folder, cell, suite, record) for each in of_file)
    return {each.last.id for each in results if each.rule and each.verdict in ("known", "flaky")}


def _due_on_base(
    run: RunRecord, job: tuple[str, str], failures: Sequence[Result], listing: JobRecord
) -> list[Result]:
    """Those for which the list of the base's tests is not the answer."""
    if listing.stop_reason:
        return []
    suite = run.cells[job[0]].suites[job[1]]
    lists_tests = runner_of(suite).lists_tests
    known = set(listing.listed(lists_tests))
    files = {suite.split_id(test)[0] for test in known}

    def is_due(result: Result) -> bool:
        if run.selection.shard:  # it has listed another part of the base
            return True
        if not lists_tests or scope_of(result.last.name):
            return result.last.file in files
        return result.last.id in known

    return list(filter(is_due, failures))


def _with_ordered_files(suite: Suite, tests: list[str], listing: JobRecord) -> list[str]:
    """Where `workers: 1` keeps the order, a test may need the earlier tests of its file."""
    patterns = [pattern for pattern, each in suite.files.items() if each.workers == 1]
    ordered = {
        file
        for file, _ in map(split_id, tests)
        if suite.workers == 1 or any(covers(each, file) for each in patterns)
    }
    listed = listing.listed(runner_of(suite).lists_tests) if ordered else ()
    return list(dict.fromkeys([*(each for each in listed if split_id(each)[0] in ordered), *tests]))


def _run_there(
    folder: RunFolder,
    base: RunRecord,
    due: dict[tuple[str, str], list[Result]],
    listed: Jobs,
    inner: InnerRuns,
) -> RunFolder | None:
    jobs: dict[str, dict[str, JobTests]] = {}
    for (cell, suite), results in due.items():
        if tests := [each.last.id for each in results]:
            tests = _with_ordered_files(base.cells[cell].suites[suite], tests, listed[cell, suite])
            jobs.setdefault(cell, {})[suite] = JobTests(tests=tests, after=polluters_of(results))
    remove(path := folder.path / BASE_RUN)
    if not jobs:
        return None
    display = Display(is_quiet=True, side="base")
    display.print(f"Running {counted(sum(map(len, due.values())), 'new failure')} on the base.")
    record = inner.record(base, Selection(jobs=jobs, repeat=base.selection.repeat), retries=0)
    with display.showing():
        ran = inner.run(record, path, display)
    run_after_known_polluters(ran, inner)
    write_reports(ran)
    return ran


def _new_test_files(run: RunRecord, name: str, suite: str) -> list[str]:
    cell, base = run.cells[name], run.base[name]
    folder, found = cell.suites[suite].dir, []
    if not folder.startswith(WORKSPACE) or not runner_of(cell.suites[suite]).imports_tests:
        return []
    source, inner = cell.source_holding(folder)
    with contextlib.suppress(SetupError):  # the suite's own problem says why
        now, before = (
            Repository(side.spec.sources[source].url, run.options.offline).files(
                lock.commits[source]
            )
            for side, lock in ((cell, run.locks[name]), (base.cell, base.lock))
        )
        found = [
            f"{cell.source_path(source)}/{path}"
            for path in sorted({*now} - {*before})
            if path.startswith(f"{inner}/".lstrip("/"))
            and any(fnmatchcase(posixpath.basename(path), each) for each in _TEST_FILES)
        ]
    return found
