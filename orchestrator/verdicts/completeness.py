"""Every way in which a run can have left something out."""

from collections import Counter

from orchestrator.model.ids import split_id
from orchestrator.model.job import JobRecord, covers
from orchestrator.model.run import RunRecord
from orchestrator.model.summary import STATES, JobSummary
from orchestrator.system.text import first_names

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
    problems += [
        f"{count:,} tests or files did not run: {reason}" for reason, count in missing.items()
    ]
    if not record.is_listed and record.stop_reason and not problems:
        problems.append(
            f"its tests were never listed: {record.stop_reason if record.is_opened else run.stop_reason or record.stop_reason}"
        )
    if not problems:
        problems = [
            f"{name} may hold more tests: no device that collected it was found alive afterwards"
            for name, file in record.files.items()
            if file.is_doubted
        ]
    if problems or run.selection.narrows:
        return problems
    least = run.cells[job.cell].suites[job.suite].min_tests
    if least and not job.executed:
        why = (
            f"all {job.outcomes['skipped']:,} tests were skipped"
            if job.outcomes
            else "no test was found or selected"
        )
        problems.append(f"it executed nothing: {why}")
    elif (
        least > 1
        and (ran := job.executed - sum(len(f.scopes) for f in record.files.values())) < least
    ):
        problems.append(f"only {ran:,} tests ran, and `min_tests` is {least:,}")
    return problems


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
        (empty, "these files hold no test; if that is expected, list them in `may_be_empty`"),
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
                found.append(f"{cell}: it executed nothing: the filter matches no test that runs")
        problems += found
    return problems


def _unmatched(run: RunRecord, cell: str, jobs: list[JobSummary]) -> list[str]:
    if not run.selection.tests:
        return []
    files = {split_id(test[0])[0] for job in jobs for test in job.tests()}
    return [
        f"{cell}: no suite has the test {test_id}"
        for test_id in run.selection.tests
        if not any(covers(split_id(test_id)[0], file) for file in files)
    ]
