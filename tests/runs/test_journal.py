"""A journal whose writer dies at any point."""

import os
import random
import tracemalloc
from dataclasses import astuple

import pytest

from orchestrator.model.attempt import Attempt
from orchestrator.model.job import FileRecord
from orchestrator.runs.journal import JournalWriter, read_journal, records_in
from orchestrator.runs.journal_merge import ShardJournal, read_outline, write_merged


@pytest.mark.parametrize("seed", range(30))
def test_a_journal_keeps_every_whole_record_through_any_series_of_deaths(seed, tmp_path):
    chance, path = random.Random(seed), tmp_path / "journal"
    texts = ["", "é\U0001f525", "a\nb\r", '"},{"t":"closed"', "\0\u2028\udc80"]
    names = [f"test_{number}[{chance.choice(texts)}]" for number in range(40)]
    kept = {}
    while due := [name for name in names if name not in kept]:
        batch = chance.sample(due, chance.randint(1, len(due)))
        journal, ends = JournalWriter(path), {}
        journal.claimed(1, "f.py", batch, alone=False)
        least = path.stat().st_size
        for name in batch:
            outcome, message = chance.choice(["passed", "failed"]), chance.choice(texts)
            journal.attempted(attempt := Attempt("f.py", name, outcome, message=message))
            journal.flush()
            ends[path.stat().st_size - 1] = attempt
        journal.close(None)
        os.truncate(path, cut := chance.randint(least, max(ends)))
        kept |= {each.name: [each] for end, each in ends.items() if end <= cut}
        job = read_journal(path)
        assert job.files.get("f.py", FileRecord()).attempts == kept
        assert {name for _, name in job.suspects} == set(batch) - set(kept)


def test_a_reason_code_outlasts_any_wording_and_a_merge_and_adds_no_key_to_its_attempt(tmp_path):
    attempt = Attempt("a.sh", "", "failed", message="reworded", reason_code="exit-status")
    (journal := JournalWriter(tmp_path / "shard")).attempted(attempt)
    journal.attempted(Attempt("a.sh", "", "not-run", reason_code="no-such-file"))
    journal.close(None)
    outline = read_outline(tmp_path / "shard")
    write_merged(tmp_path / "whole", outline, [ShardJournal(tmp_path / "shard", ())])
    for path in (tmp_path / "shard", tmp_path / "whole"):
        assert read_journal(path).files["a.sh"].attempts[""] == [attempt]
        stored = next(each for each in records_in(path) if each["t"] == "attempt")
        assert stored.keys() == {"t", "file", "name", "outcome", "message"}


def test_long_texts_are_read_from_the_disk_when_they_are_used(tmp_path):
    attempts = [
        Attempt("a.py", f"t{n}", "failed", details=f"ü{n}" * 1000, output=f"{n}" * 50_000)
        for n in range(200)
    ]
    journal = JournalWriter(path := tmp_path / "journal.jsonl")
    for attempt in attempts:
        journal.attempted(attempt)
    journal.close(None)
    tracemalloc.start()
    read = [
        tries[0] for tries in read_journal(path, text_bytes=100_000).files["a.py"].attempts.values()
    ]
    assert tracemalloc.get_traced_memory()[1] < 2_000_000
    tracemalloc.stop()
    assert list(map(astuple, read)) == list(map(astuple, attempts))
    read[-1].output = "changed"
    path.unlink()
    assert (read[-1].details, read[-1].output) == (attempts[-1].details, "changed")
