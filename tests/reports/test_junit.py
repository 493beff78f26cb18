"""The JUnit files of a run."""

from xml.etree import ElementTree

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.system.text import one_line, printable
from support.hostile import CELL, TEXTS
from support.journals import failed, write_run


def junit_of(folder):
    (file,) = (folder / "junit").iterdir()
    return ElementTree.parse(file).getroot()


def test_hostile_names_stay_text_in_junit(hostile, tmp_path):
    root = junit_of(tmp_path)
    assert root.get("name") == CELL
    cases = {case.get("name"): case for case in root.iter("testcase")}
    for text in TEXTS:
        case = cases[printable(f"test_it[{text}]")]
        assert case.findtext("error") == printable(text)
        assert case.findtext("system-out") == printable(text) + r"\x00\udc80"
        assert cases[printable(f"test_skip[{text}]")][0].get("message") == one_line(text)


def test_junit_is_red_exactly_where_the_run_is(tmp_path):
    attempts = [
        Attempt("a.py", "A::test_passes", "passed", duration=0.25),
        failed("test_fails", "no"),
        failed("test_flaky", "once"),
        Attempt("a.py", "test_flaky", "passed"),
        Attempt("a.py", "test_crashes", "crashed", message="SIGSEGV"),
        Attempt("a.py", "test_skips", "skipped"),
        Attempt("a.py", "test_left", "not-run", message="stopped"),
    ]
    write_reports(write_run(tmp_path, {("e", "s"): attempts, ("e", "empty"): []}))
    root = junit_of(tmp_path)
    assert root.attrib == {
        "name": "e",
        "tests": "7",
        "failures": "1",
        "errors": "3",
        "skipped": "1",
    }
    assert root[0][0].attrib == {"classname": "a.A", "name": "test_passes", "time": "0.250"}
    assert {case.get("name"): [each.tag for each in case] for case in root.iter("testcase")} == {
        "test_passes": [],
        "test_fails": ["failure"],
        "test_flaky": [],
        "test_crashes": ["error"],
        "test_skips": ["skipped"],
        "test_left": ["error"],
        "incomplete": ["error"],
    }


def test_junit_is_red_for_a_fault_that_no_suite_shows(tmp_path):
    jobs = {(cell, "s"): [Attempt("test_a.py", "test_it", "passed")] for cell in "ab"}
    write_reports(write_run(tmp_path, jobs, merge_problems=["a: shard 1/2 is duplicated"]))
    files = [ElementTree.parse(tmp_path / "junit" / f"{cell}.xml").getroot() for cell in "ab"]
    assert [(each.get("tests"), each.get("errors")) for each in files] == [("1", "0"), ("2", "1")]
    assert files[1].find(".//error").get("message") == "a: shard 1/2 is duplicated"
