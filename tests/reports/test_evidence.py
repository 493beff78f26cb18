"""Which failures keep their stack and output in report.html."""

from string import ascii_lowercase

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.reports import evidence
from support.journals import failed, write_run
from support.project import read_results


def test_a_flood_of_one_failure_leaves_room_for_a_rare_one(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_RESULTS", 10)
    flood = [failed(f"test_{n}", "common", details="stack") for n in range(50)]
    jobs = {("e", "s"): flood, ("f", "s"): [*flood, failed("test_last", "rare", details="stack")]}
    summary = write_reports(write_run(tmp_path, jobs))
    kept = [result.last.name for result in summary.failures if result.last.details]
    assert (len(kept), kept[-1]) == (10, "test_last")
    assert [line["details"] for line in read_results(tmp_path)] == ["stack"] * 101


def test_new_failures_keep_their_texts_before_any_flaky_one(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_RESULTS", 30)
    flaky = [
        attempt
        for word in ascii_lowercase
        for attempt in (failed(word, f"no {word}", details="s"), Attempt("a.py", word, "passed"))
    ]
    new = [failed(f"test_{n}", "common", details="stack") for n in range(30)]
    summary = write_reports(write_run(tmp_path, {("e", "s"): flaky, ("f", "s"): new}))
    assert [result.last.details for result in summary.failures] == ["stack"] * 30
