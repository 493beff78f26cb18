"""Keeps the base's results in the run folder, and says how the run differs from its base."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from orchestrator.execution.runners import runner_of
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.ids import covers, scope_of, split_id
from orchestrator.model.lock import pin_changes
from orchestrator.model.run import RunRecord
from orchestrator.model.summary import AddedTest, BaseComparison, JobSummary, RunSummary
from orchestrator.runs.compressed_records import read_compressed, write_compressed
from orchestrator.runs.folder import RunFolder
from orchestrator.system.files import file_name
from orchestrator.system.text import first_names
from orchestrator.verdicts.base_results import BaseResults, BaseSuite
from orchestrator.verdicts.cross_cell import facts_of


def base_results_file(folder: RunFolder, cell: str) -> Path:
    return folder.path / "base-results" / f"{file_name(cell)}.json.gz"


def keep_base_results(folder: RunFolder, cell: str, suites: Mapping[str, BaseSuite]) -> None:
    results = BaseResults(version=FORMAT_VERSION, suites=dict(suites))
    write_compressed(base_results_file(folder, cell), results)


def kept_base_results(folder: RunFolder, cell: str) -> dict[str, BaseSuite]:
    kept = read_compressed(base_results_file(folder, cell), BaseResults, "the base's results")
    return kept.suites if kept else {}


def on_base(run: RunRecord) -> RunRecord:
    """The same run, with the base's cells and locks."""
    cells = {name: each.cell for name, each in run.base.items()}
    locks = {name: each.lock for name, each in run.base.items()}
    return run.model_copy(update={"cells": cells, "locks": locks, "base": {}})


def add_base_comparison(folder: RunFolder, summary: RunSummary) -> None:
    if not (run := folder.record).base:
        return
    summary.base = comparison = BaseComparison()
    # The version of a torch that is built from source is known only for this side.
    before, after = (each.model_copy(update={"built_torch": {}}) for each in (on_base(run), run))
    for cell in (cell for cell in run.base if cell in run.cells and cell not in run.problems):
        comparison.changes[cell] = pin_changes(facts_of(before, cell), facts_of(after, cell))
        suites = kept_base_results(folder, cell)
        jobs = [job for job in summary.jobs if job.cell == cell]
        for job in jobs:
            if (base := suites.get(job.suite)) is None:
                comparison.gaps.append(f"{cell} {job.suite}: the base has not run")
            elif base.problem:
                comparison.gaps.append(f"{cell} {job.suite}: on the base, {base.problem}")
            # A shard holds another part of each side.
            if base and not run.selection.shard and not run.merge_gaps:
                _compare_tests(run, job, base, comparison)
        if not run.selection.narrows and not run.merge_gaps:
            _add_unselected_files(run, jobs, suites, comparison)


def _compare_tests(
    run: RunRecord, job: JobSummary, base: BaseSuite, comparison: BaseComparison
) -> None:
    if base.tests is None:
        return
    if base.unloaded:
        files = first_names(base.unloaded, 5)
        comparison.gaps.append(f"{job.cell} {job.suite}: on the base, {files} did not load")
    suite = run.cells[job.cell].suites[job.suite]
    lists_tests = runner_of(suite).lists_tests
    earlier, present, unloaded = set(base.tests), set(), set()
    for test_id, outcome, verdict, _ in job.tests():
        file, name = suite.split_id(test_id)
        present.add(key := test_id if lists_tests else file)
        if lists_tests and not name:
            unloaded |= set() if outcome == "skipped" else {file}
        elif not (key in earlier or scope_of(name) or any(covers(f, file) for f in base.unloaded)):
            comparison.added.append(AddedTest(job.cell, job.suite, test_id, outcome, verdict))
    comparison.removed += [
        (job.cell, test_id)
        for test_id in base.tests
        if test_id not in present and not any(covers(f, split_id(test_id)[0]) for f in unloaded)
    ]


def _add_unselected_files(
    run: RunRecord, jobs: list[JobSummary], suites: dict[str, BaseSuite], comparison: BaseComparison
) -> None:
    if not (new := dict.fromkeys(file for each in suites.values() for file in each.new_files)):
        return
    cell = run.cells[jobs[0].cell]
    selected = {
        posixpath.normpath(f"{cell.suites[job.suite].dir}/{file}").removeprefix(f"{WORKSPACE}/")
        for job in jobs
        for file in {split_id(test[0])[0] for test in job.tests()}
    }
    comparison.unselected += [(cell.name, file) for file in new if file not in selected]
