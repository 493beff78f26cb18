"""Counting the attempts in journals that are still being written."""

from orchestrator.model.attempt import Attempt
from orchestrator.runs.attempt_counter import AttemptCounter
from orchestrator.runs.journal import JournalWriter


def test_each_attempt_counts_once_however_the_bytes_arrive(tmp_path):
    writer = JournalWriter(tmp_path / "whole")
    for name in ("test_a", "test_é", '{"t":"attempt",'):
        writer.attempted(Attempt("a.py", name, "failed", message='\n{"t":"attempt",'))
    writer.close(None)
    whole, growing = (tmp_path / "whole").read_bytes(), tmp_path / "growing"
    counter, counts = AttemptCounter([growing, tmp_path / "absent"]), []
    for size in range(len(whole) + 1):
        growing.write_bytes(whole[:size])
        counts.append(counter.count())
    assert (counts == sorted(counts), set(counts)) == (True, {0, 1, 2, 3})
