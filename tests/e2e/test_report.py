"""`report`, and the expectations that it reads and writes."""

import shutil

import pytest


@pytest.fixture
def moved(judged, project):
    """The run, away from its matrix and its expectations."""
    return shutil.copytree(judged.folder, project.path / "moved")


def test_report_derives_the_same_results_elsewhere(judged, project, moved):
    (moved / "results.jsonl").unlink()
    again = project.call("report", moved, folder=moved)
    assert (again.code, again.results) == (1, judged.results)


def test_written_expectations_excuse_exactly_the_runs_failures(judged, project, moved):
    assert project.call("report", moved, "--write-expectations", "all.yaml").code == 1
    project.write("mine.yaml", {"extends": "all.yaml"})
    again = project.call(
        "report",
        moved,
        "--expectations",
        "mine.yaml",
        "--write-expectations",
        "all.yaml",
        folder=moved,
    )
    changed = {"new": "known", "fixed": "ok"}
    assert again.code == 0
    assert again.by_id("verdict") == {
        id: changed.get(was, was) for id, was in judged.by_id("verdict").items()
    }
    assert again.by_id("outcome") == judged.by_id("outcome")


def test_report_loses_nothing_to_a_mistake(project, moved):
    before, mine = (
        (moved / "results.jsonl").read_bytes(),
        project.write("mine.yaml", "rules: [{tests: a}]"),
    )
    for flag in ("--expectations", "--write-expectations"):
        ran = project.call("report", moved, flag, mine)
        assert ran.code == 2 and "mine.yaml" in ran.stderr
    assert mine.read_text() == "rules: [{tests: a}]"
    assert (moved / "results.jsonl").read_bytes() == before


def test_written_rules_name_the_cells_where_a_test_fails(crossed, project):
    moved = shutil.copytree(crossed.folder, project.path / "moved")
    project.call("report", moved, "--write-expectations", "all.yaml")
    again = project.call("report", moved, "--expectations", "all.yaml", folder=moved)
    assert again.code == 0
    assert {(each["outcome"], each["verdict"]) for each in again.results} == {
        ("passed", "ok"),
        ("failed", "known"),
    }
