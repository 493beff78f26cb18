"""The nox sessions of a matrix."""

import json

import pytest

from support.project import read_results

NOXFILE = "import nox\nfrom orchestrator.sessions import add_sessions\n"


@pytest.fixture
def nox(project):
    project.write("t/test_a.py", "import os\ndef test_it():\n    assert os.environ['A'] == '1'")
    project.matrix(axes={"env.A": [1, 2]})
    project.write("noxfile.py", f"{NOXFILE}add_sessions('.')")
    return lambda *arguments: project.finish(project.start(*arguments, program=("-m", "nox")))


def verdicts(folder):
    return {each["cell"]: each["verdict"] for each in read_results(folder)}


def test_a_cells_session_writes_to_out(project, nox):
    ran = nox("-s", "m/e+A=1", "--", "--out", "out")
    assert (ran.code, verdicts(project.path / "out")) == (0, {"e+A=1": "ok"}), ran


@pytest.mark.parametrize("words", ["-t m -- --out out", "-k m -- --out=out"])
def test_several_sessions_run_each_cell_once_in_a_folder_of_its_own(project, nox, words):
    ran, out = nox(*words.split()), project.path / "out"
    runs = {each.parent: verdicts(each.parent) for each in project.path.rglob("run.json")}
    assert runs == {out / "m/e+A=1": {"e+A=1": "ok"}, out / "m/e+A=2": {"e+A=2": "new"}}, ran
    assert ran.code == 1


def test_the_session_of_a_matrix_is_one_run(project, nox):
    ran = nox("-s", "m", "--", "--out", "out")
    assert (ran.code, verdicts(project.path / "out")) == (1, {"e+A=1": "ok", "e+A=2": "new"}), ran
    assert (project.path / "out" / "report.html").exists()


def test_only_matrices_become_sessions_and_a_broken_one_says_why(project, nox):
    for name, text in {
        "known.yaml": "version: 1\nrules: []",
        "bad-rules.yaml": "rules: [",
        "base.yml": "version: 1\nbackend: cpu\nenv: {A: 1}\nsuites: [s]",
        "list.yaml": "- a",
        "empty.yaml": "",
        "typo.yaml": "enviroments: {e: {}}",
        "half.yaml": "suites: {s: {}}",
        "cut.yaml": "environments: {",
    }.items():
        project.write(name, text)
    listed = {
        each["name"]: each["tags"] for each in json.loads(nox("-l", "--json", "-k", "1").stdout)
    }
    broken = {name: [name] for name in ("typo", "half", "cut")}
    assert listed == {"m": [], "m/e+A=1": ["m"], "m/e+A=2": ["m"], **broken}
    ran = nox("-s", "typo")
    assert (ran.code, "Did you mean 'environments'?" in ran.stderr) == (1, True), ran


def test_a_noxfile_keeps_its_own_session_and_gets_the_names_of_the_cells(project, nox):
    own = "@nox.session(python=False)\ndef m(session):\n    print(names)\n"
    project.write("noxfile.py", f"{NOXFILE}{own}names = add_sessions('m.yaml')")
    assert nox("-s", "m").stdout == "['m/e+A=1', 'm/e+A=2']\n"
