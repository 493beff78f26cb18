"""The title of a group of failures."""

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.summary import summarise
from orchestrator.reports.phrases import group_title, tally, verdict_sentence
from orchestrator.reports.terminal import closing_lines
from orchestrator.runs.journal import JournalWriter
from support.journals import failed, write_run
from support.project import THIS_PYTHON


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


def test_a_command_that_did_not_run_is_not_counted_as_one_test(project):
    cases = (
        '<testcase classname="c" name="a"><failure/></testcase><testcase classname="c" name="b"/>'
    )
    project.write("t/write.py", f"open('r.xml', 'w').write('<testsuite>{cases}</testsuite>')")
    command = [THIS_PYTHON["interpreter"], "write.py", "{test}"]
    project.matrix(suite={"runner": "command", "command": command, "tests": list("xyz")})
    ran = project.run("--max-failures", "1", "--workers", "1")
    assert "Incomplete: 2 commands did not run, so there are results for only 2 tests" in ran.stdout


def test_an_interrupted_run_with_every_result_says_why_to_resume(tmp_path):
    passed = [Attempt("a.py", "test_a", "passed")]
    summary = summarise(write_run(tmp_path, {("e", "s"): passed}, state="interrupted"))
    *_, last = closing_lines(summary, "run")
    assert last == "This run was interrupted. Finish it with: orchestrate resume run"
