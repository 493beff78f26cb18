"""`expect`: a failure of a run becomes a rule in a file that is otherwise kept."""

import shutil

import pytest
import yaml

from support.project import Project

TESTS = """
    import os, pytest

    def test_ok(): pass
    def test_everywhere(): raise KeyError("a: b # c")
    def test_in_one(): assert os.environ["A"] == "1"
    @pytest.fixture
    def leaky():
        yield
        raise OSError("leak")
    def test_twice(leaky): raise NotImplementedError("no kernel")
    @pytest.mark.parametrize("shape", ["2*3", "2x3"])
    def test_star(shape): assert shape == "2x3"
"""
KNOWN = "# Ours.\r\nrules:\r\n  - {tests: other.py, expect: skip}  # why\r\n\r\n# The end."
LINK = "https://example.invalid/issues/1#issuecomment-2"


@pytest.fixture(scope="module")
def first(tmp_path_factory, shared_cache):
    project = Project(tmp_path_factory.mktemp("expect") / "project", shared_cache)
    project.write("t/test_a.py", TESTS)
    project.write("known.yaml", KNOWN.encode())
    project.write("skips.txt", "other.py::test_b")
    project.matrix(suite={"expectations": ["known.yaml", "skips.txt"]}, axes={"env.A": [1, 2]})
    project.run()
    return project.path


@pytest.fixture
def expect(first, project):
    """In a copy of the project, which has moved as one does from CI to a laptop."""
    shutil.copytree(first, project.path, dirs_exist_ok=True)
    record = project.path / "run1" / "run.json"
    record.write_text(record.read_text().replace(str(first), "/ci/gone"))
    return lambda name, *flags: project.call("expect", "run1", "--test", f"test_a.py{name}", *flags)


def added(project):
    return yaml.safe_load((project.path / "known.yaml").read_bytes())["rules"][1:]


def test_failures_become_known_where_they_failed_and_the_file_keeps_its_text(project, expect):
    (known := project.path / "known.yaml").chmod(0o640)
    ran = expect("::test_everywhere", "--issue", LINK.replace("//", "//me:password@"))
    rule = {"tests": ["test_a.py::test_everywhere"], "expect": "fail", "cause": "other"}
    assert added(project) == [rule | {"signature": "KeyError: 'a: b # c'", "issue": LINK}], ran
    assert (ran.code, yaml.safe_load(ran.stdout), "warning" in ran.stderr) == (0, added(project), 0)
    assert (
        known.read_bytes().replace(ran.stdout.replace("\n", "\r\n").encode(), b"") == KNOWN.encode()
    )
    assert known.stat().st_mode & 0o777 == 0o640

    assert "test_a.py::test_star[2x3]" in expect("").stderr
    text = known.read_bytes()
    assert (expect("").code, known.read_bytes()) == (0, text)
    assert [each["tests"] for each in added(project)].count(["test_a.py::test_twice"]) == 2
    again = project.call("run", "m.yaml", "--out", "again", folder="again")
    assert again.code == 0, again
    verdicts = {each["cell"]: each["verdict"] for each in again.results if "in_one" in each["id"]}
    assert verdicts == {"e+A=1": "ok", "e+A=2": "known"}


def test_flaky_and_skip_and_a_file_that_the_suite_does_not_read(project, expect):
    assert expect("::test_everywhere", "--skip", "--cell", "e+A=1", "--reason", "no").code == 0
    rule = {"tests": ["test_a.py::test_everywhere"], "expect": "skip", "reason": "no"}
    assert added(project) == [rule | {"when": {"cell": ["e+A=1"]}}]
    (link := project.path / "link.yaml").symlink_to(other := project.write("other.yaml", ""))
    assert "does not read this file" in expect("::test_in_one", "--flaky", "--to", link).stderr
    assert yaml.safe_load(other.read_text())["rules"][0]["expect"] == "flaky"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("::test_ok", "did not fail"),
        ("::test_star[2*3] --skip", "would be skipped too"),
        ("::test_in_one --to skips.txt", "not a rules file"),
        ("::test_in_one --to m.yaml", "unknown key"),
        ("::test_in_one --to absent.yaml", "there is no file"),
        ("::test_in_one --to all.yaml", "would be lost"),
    ],
)
def test_a_mistake_changes_no_file(project, expect, words, said):
    project.write("all.yaml", "# Written by `orchestrate report --write-expectations`\nrules: []")
    before = {path: path.read_bytes() for path in project.path.glob("*.*")}
    ran = expect(*words.split())
    assert (ran.code, said in ran.stderr) == (2, True), ran
    assert {path: path.read_bytes() for path in project.path.glob("*.*")} == before
