"""Joins the journals of shards into one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.model.job import JobRecord
from orchestrator.runs.journal import ATTEMPT_PARTS, JournalWriter, job_of, records_in

_OF_A_TEST = ("attempt", *ATTEMPT_PARTS, "remeasured", "polluted", "voided")


@dataclass(frozen=True)
class ShardJournal:
    """One shard's journal, and the tests whose attempts are not to be taken from it."""

    path: Path
    left_out: Collection[tuple[str, str]]


def read_outline(path: Path) -> JobRecord:
    """What a journal says, without its attempts."""
    return job_of(each for each in records_in(path) if each["t"] not in (*_OF_A_TEST, "claimed"))


def write_merged(path: Path, whole: JobRecord, shards: Sequence[ShardJournal]) -> None:
    """Each shard's processes and workers get numbers of their own."""
    journal = JournalWriter(path)
    if whole.is_listed:
        journal.listed(list(whole.files))
    for name, file in whole.files.items():
        journal.collected(name, file.path, file.tests or [], file.load, "")
        if file.dropped is not None:
            journal.dropped(name, file.dropped)
    for texts, is_problem in ((whole.problems, True), (whole.notes, False)):
        for text in dict.fromkeys(texts):
            journal.remarked(text, is_problem)
    processes: dict[tuple[int, int], int] = {}
    workers: dict[tuple[int, int], int] = {}
    for number, shard in enumerate(shards):
        for record in records_in(shard.path):
            is_kept = record["t"] in _OF_A_TEST or "retired_device" in record
            if not is_kept or (record.get("file"), record.get("name")) in shard.left_out:
                continue
            if process := record.get("process"):
                record["process"] = processes.setdefault((number, process), len(processes) + 1)
                record["worker"] = workers.setdefault(
                    (number, record.get("worker", 0)), len(workers)
                )
            journal.copy(record)
    journal.claimed(len(processes), "", [], alone=False)  # a resumed run counts on from it
    journal.close(whole.stop_reason)
