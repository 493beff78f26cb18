"""The title of a group of failures."""

from orchestrator.pipeline.summary import summarise
from orchestrator.reports.phrases import group_title, tally, verdict_sentence
from orchestrator.runs.journal import JournalWriter
from support.journals import failed, write_run


def test_a_group_is_titled_by_its_message_only_if_all_share_it(tmp_path):
    messages = ["waited for 3 s", "waited for 4 s", "exit code 7", "exit code 7"]
    attempts = [failed(f"test_{n}", message) for n, message in enumerate(messages)]
    summary = summarise(write_run(tmp_path, {("e", "s"): attempts}))
    assert [group_title(group) for group in summary.groups] == ["waited for N s", "exit code 7"]


def test_the_headline_counts_suites_and_files_whose_tests_are_unknown(tmp_path):
    folder = write_run(tmp_path, {("e", "begun"): [failed("test_a", "wrong")], ("e", "later"): []})
    folder.journal("e", "later").unlink()
    journal = JournalWriter(folder.journal("e", "begun"))
    journal.listed(["a.py", "b.py", "c.py", "d.py"])
    journal.collected("b.py", "b.py", ["test_1", "test_2", "test_3"], 0, "")
    journal.close("the time was up")
    summary = summarise(folder)
    assert verdict_sentence(summary) == (
        "Incomplete: 1 suite, 2 files and 3 tests did not run, so there are results for only"
        " 1 test; 1 new failure in 1 group."
    )
    assert list(map(tally, summary.jobs)) == ["1 new, 3 not run, 2 files not run", "did not start"]
    assert summary.can_resume
