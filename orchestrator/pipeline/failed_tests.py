"""Chooses the tests of some results again, for `--failed` and for the base of `--compare-base`."""

from collections.abc import Sequence

from orchestrator.model.attempt import Result, references_of_drops
from orchestrator.model.ids import split_id
from orchestrator.model.job import JobTests, Selection
from orchestrator.model.metrics import Numbers
from orchestrator.pipeline.judge import judged
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal

_MOST_IDS_OF_A_WHOLE_FILE = 100


def polluters_of(results: Sequence[Result]) -> dict[str, list[str]]:
    return {each.last.id: list(each.polluted_by) for each in results if each.polluted_by}


def _is_open(result: Result) -> bool:
    is_unconfirmed = any(each.state == "unconfirmed" for each in result.measurements)
    return result.verdict in ("new", "missing") or is_unconfirmed or bool(result.lost_metrics)


def failed_or_missing(folder: RunFolder) -> Selection:
    """A suite whose files were never listed is chosen whole."""
    jobs: dict[str, dict[str, JobTests]] = {}
    references: dict[str, dict[str, dict[str, Numbers]]] = {}
    for cell, suite in folder.jobs():
        record = read_journal(folder.journal(cell, suite))
        asked = folder.record.selection.of_job(cell, suite)
        tests, after = list[str](), dict[str, list[str]]()
        for results in judged(folder, cell, suite, record) if record.is_listed else ():
            chosen = [each for each in results if _is_open(each)]
            after |= polluters_of(chosen)
            if numbers := references_of_drops(chosen):
                references.setdefault(cell, {}).setdefault(suite, {}).update(numbers)
            is_whole = _MOST_IDS_OF_A_WHOLE_FILE < len(chosen) == len(results) and not asked.shard
            if chosen and (is_whole or not all(each.last.name for each in chosen)):
                file = chosen[0].last.file
                tests += [each for each in asked.tests if split_id(each)[0] == file] or [file]
            else:
                tests += [each.last.id for each in chosen]
        if tests or not record.is_listed:
            jobs.setdefault(cell, {})[suite] = JobTests(tests=tests or asked.tests, after=after)
    return Selection(jobs=jobs, references=references)
