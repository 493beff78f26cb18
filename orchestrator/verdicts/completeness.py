"""Every way in which a run can have left something out."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from orchestrator.execution.runners import runner_of
from orchestrator.model.ids import spellings, split_id
from orchestrator.model.job import JobRecord
from orchestrator.model.run import RunRecord
from orchestrator.model.summary import STATES, JobSummary
from orchestrator.system.text import counted, first_names

_NAMED_FILES = 500


def job_problems(run: RunRecord, job: JobSummary, record: JobRecord) -> list[str]:
    if job.cell in run.problems and record.stop_reason:
        return []  # said once, for the cell
    problems = list(record.problems)
    ids = list(job.rows) if job.outcomes["not-run"] else []
    missing = Counter[str]()
    for reason, rows in job.reasons.items():
        rows = [row for row in rows if STATES[job.codes[row]][0] == "not-run"]
        if 0 < len(rows) <= 3:
            problems += [f"{ids[row]} did not run: {reason}" for row in rows]
        elif rows:
            missing[reason] = len(rows)
    noun = f"tests or {job.unit}s" if job.uncollected else "tests"
    problems += [f"{count:,} {noun} did not run: {reason}" for reason, count in missing.items()]
    if not record.is_listed and record.stop_reason and not problems:
        reason_given = record.stop_reason if record.is_opened else run.stop_reason
        problems.append(": ".join(filter(None, ["the suite did not start", reason_given])))
    if not problems:
        problems = [
            f"{name} may have more tests: it was collected on a device that passed no health check afterwards"
            for name, file in record.files.items()
            if file.is_doubted
        ]
    problems += _unfinished_tries(run, job, record) if not problems else []
    problems += _unmeasured(run, job, record) if not problems else []
    if problems or run.selection.of_job(job.cell, job.suite).narrows:
        return problems
    least = run.cells[job.cell].suites[job.suite].min_tests
    if least and not job.executed:
        why = (
            f"all {job.outcomes['skipped']:,} tests were skipped"
            if job.outcomes
            else "no test was found or selected"
        )
        problems.append(f"no test ran: {why}")
    elif (
        least > 1
        and (ran := job.executed - sum(len(f.scopes) for f in record.files.values())) < least
    ):
        problems.append(f"only {counted(ran, 'test')} ran, but `min_tests` is {least:,}")
    return problems


def _unfinished_tries(run: RunRecord, job: JobSummary, record: JobRecord) -> list[str]:
    """Tests that have a result, but have not had all the tries that were asked for."""
    repeat, why = run.selection.repeat, f": {record.stop_reason}" if record.stop_reason else ""
    lists_tests = runner_of(run.cells[job.cell].suites[job.suite]).lists_tests
    short = sum(len(file.owed_repeats(repeat, lists_tests)) for file in record.files.values())
    problems = [f"{counted(short, 'test')} ran fewer than {repeat:,} times{why}"] if short else []
    for test_id, polluters in run.selection.after(job.cell, job.suite).items():
        file, name = split_id(test_id)
        if job.state(test_id) == ("passed", "ok") and name not in record.files[file].polluters:
            problems.append(f"{test_id} has not run after {first_names(polluters, 3)}")
    return problems


def _unmeasured(run: RunRecord, job: JobSummary, record: JobRecord) -> Iterator[str]:
    """Numbers that the suite judges, and that could not be judged."""
    suite = run.cells[job.cell].suites[job.suite]
    if drops := [each for each in job.measurements if each.state == "unconfirmed"]:
        names = first_names([f"{each.name} of {each.id}, {each.change}" for each in drops], 3)
        can_go_on = any(each.needs_another_run for each in drops)
        step = "must be measured again" if can_go_on else "could not be measured often enough"
        yield f"{counted(len(drops), 'metric')} looked worse, and {step}: {names}"
    if lost := [f"{', '.join(names)} of {test}" for test, names in job.lost_metrics.items()]:
        yield f"some tests passed, but no longer report a metric that they reported before: {first_names(lost, 5)}"
    if job.cell in run.base:
        places = {suite.split_id(each.id) for each in job.measurements}
        if count := sum(name not in record.files[file].remeasured for file, name in places):
            yield f"{counted(count, 'test')} with metrics could not be measured on the base"
    if job.outcomes["passed"] and not run.selection.of_job(job.cell, job.suite).narrows:
        for name in sorted(suite.metrics.keys() - {each.name for each in job.measurements}):
            what = "`pattern`" if suite.metrics[name].pattern else "spelling"
            yield f"no test reported the metric '{name}'; check its {what}"


def note_unused_files(job: JobSummary, record: JobRecord) -> None:
    """Files that were found, and of which some or all tests have no line in the results."""
    files = {name: file for name, file in record.files.items() if file.dropped is not None}
    empty = [name for name, file in files.items() if not file.dropped and not file.tests]
    thinned = [
        f"{name} ({f'{file.dropped:,} of its tests' if file.tests else 'all its tests'})"
        for name, file in files.items()
        if file.dropped
    ]
    job.files_without_tests = sum(not file.tests for file in files.values())
    notes = [
        (empty, "these files contain no test; if that is expected, list them in `may_be_empty`"),
        (thinned, "a conftest.py, a plugin or pytest's options deselected tests of these files"),
    ]
    job.notes[:0] = [
        f"{text}: {first_names(names, _NAMED_FILES)}" for names, text in notes if names
    ]


def run_problems(run: RunRecord, jobs: list[JobSummary]) -> list[str]:
    problems = [*run.merge_problems, *run.merge_gaps]
    for cell in run.cells:
        ours = [job for job in jobs if job.cell == cell]
        found = [f"{cell}: {run.problems[cell]}"] if cell in run.problems else []
        found += [f"{cell} {job.suite}: {problem}" for job in ours for problem in job.problems]
        # A filter may empty some suites, and a shard may be empty. Merging checks the whole.
        if not found and not run.selection.shard:
            found += _unmatched(run, cell, ours)
            if not found and not any(job.executed for job in ours):
                found.append(
                    f"{cell}: no test ran: the filter selects no test, or only skipped tests"
                )
        problems += found
    return problems


def _unmatched(run: RunRecord, cell: str, jobs: list[JobSummary]) -> list[str]:
    problems = []
    asked = {job.suite: run.selection.of_job(cell, job.suite).tests for job in jobs}
    if not any(asked.values()):
        return []
    suites = run.cells[cell].suites
    found = {
        job.suite: {suites[job.suite].split_id(test[0])[0] for test in job.tests()} for job in jobs
    }

    @cache
    def is_found(suite: str, file: str) -> bool:
        names = spellings(file, run.cells[cell].suites[suite].dir)
        return any(suites[suite].covers(name, each) for name in names for each in found[suite])

    for suite, tests in asked.items():
        for test_id in tests:
            file = split_id(test_id)[0]
            if not any(is_found(each, file) for each in ([suite] if run.selection.jobs else found)):
                problems.append(f"{cell}: no suite has the test {test_id}")
    return list(dict.fromkeys(problems))
