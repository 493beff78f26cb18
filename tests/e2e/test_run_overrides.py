"""The flags that override a matrix's pins, on `run`, `list`, `shell` and `repro`."""

import pytest

from support.packages import Repo, make_wheel
from support.project import THIS_PYTHON
from support.pull_requests import matrix_of, open_pull_request

PASSING = {"test_a.py": "def test_old(): pass"}
WITH_A_FAILURE = {"test_a.py": "def test_old(): pass\ndef test_added(): assert 0"}


def test_every_report_names_the_pull_requests_commit_and_the_lock_stays(project, repo):
    base = repo.commit(PASSING)
    head = open_pull_request(repo, {"test_b.py": "def test_new(): pass"})
    matrix_of(project, repo)
    assert project.call("lock", "m.yaml").code == 0
    locked = (project.path / "m.lock").read_bytes()
    ran = project.run("--commit", "ops=refs/pull/7/head")
    assert (ran.code, list(ran.by_name())) == (0, ["test_old", "test_new"]), ran
    assert (project.path / "m.lock").read_bytes() == locked
    reports = [ran.folder / name for name in ("summary.md", "report.html", "junit/e.xml")]
    for text in (ran.stdout, *(each.read_text(encoding="utf-8") for each in reports)):
        assert f"{head[:12]} (refs/pull/7/head)" in text
        assert base[:12] not in text


def test_list_and_shell_take_a_fork_and_a_variable(project, repo, tmp_path):
    repo.commit(PASSING)
    (fork := Repo(tmp_path / "fork")).commit(WITH_A_FAILURE)
    matrix_of(project, repo, env={"MODE": "the suite's"})
    flags = "--source", f"ops={fork.path}", "--env", "MODE=a b=c"
    listed = project.call("list", "m.yaml", "--tests", "--json", *flags)
    assert listed.lines == [
        {"cell": "e", "suite": "s", "id": f"test_a.py::{name}"}
        for name in ("test_old", "test_added")
    ]
    code = "import os; print(os.environ['MODE'], 'test_added' in open('test_a.py').read())"
    shell = project.call("shell", "m.yaml", *flags, "--", "python", "-c", code)
    assert shell.stdout == "a b=c True\n", shell


def test_edits_that_are_not_committed_get_a_note(project, repo):
    repo.commit(PASSING)
    (repo.path / "test_a.py").write_text(WITH_A_FAILURE["test_a.py"])
    matrix_of(project, repo)
    ran = project.run()
    assert (ran.code, list(ran.by_name())) == (0, ["test_old"])
    for text in (ran.stdout, (ran.folder / "summary.md").read_text(encoding="utf-8")):
        assert "not committed, and so are not tested: test_a.py" in text


def test_the_matrix_and_its_lock_get_no_note_since_their_edits_take_effect(project, repo):
    repo.commit(PASSING)
    matrix_of(project, repo)
    matrix = (project.path / "m.yaml").rename(repo.path / "m.yaml")
    assert project.call("lock", matrix).code == 0
    (repo.path / "test_b.py").write_text(PASSING["test_a.py"])
    ran = project.run(matrix=matrix)
    assert ran.code == 0, ran
    assert "not committed, and so are not tested: test_b.py\n" in ran.stdout


def test_a_link_that_points_to_itself_is_an_edit_like_any_other(project, repo):
    repo.commit(PASSING)
    (repo.path / "loop").symlink_to("loop")
    matrix_of(project, repo)
    ran = project.run()
    assert ran.code == 0, ran
    assert "not committed, and so are not tested: loop\n" in ran.stdout


def test_repro_at_another_commit_runs_the_tests_that_it_adds(project, repo):
    repo.commit(PASSING)
    open_pull_request(repo, WITH_A_FAILURE)
    matrix_of(project, repo)
    green = project.run()
    flags = "--commit", "ops=refs/pull/7/head", "--test"
    again = project.call("repro", green.folder, *flags, "test_a.py", "--out", "r", folder="r")
    assert (again.code, again.by_name("outcome")["test_added"]) == (1, "failed"), again
    shell = project.call("shell", green.folder, *flags, "test_a.py", "--", "cat", "test_a.py")
    assert "test_added" in shell.stdout


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--commit", "opz=main"], 2, "'ops'"),
        (["--commit", "main"], 2, "NAME=VALUE"),
        (["--commit", "ops=refs/pull/8/head"], 3, "refs/pull/8/head"),
        (["--compare-base"], 2, "--commit NAME=REF"),
        (["--base-commit", "ops=main"], 2, "--compare-base"),
        (["--torch", "2.8.0"], 3, "torch"),
    ],
)
def test_an_override_that_cannot_hold_is_never_passed_over(project, repo, flags, code, words):
    repo.commit(PASSING)
    matrix_of(project, repo)
    ran = project.run(*flags)
    assert (ran.code, words in ran.said) == (code, True), ran


def test_another_torch_moves_the_pins_that_follow_it_and_no_other(project, wheels, repo, tmp_path):
    ops = Repo(tmp_path / "ops")
    followed = {}
    for version, triton in (("2.8.0", "3.4"), ("2.9.0", "3.5")):
        kernels = ops.commit({"test_a.py": f"def test_it(): '{version}'"})
        commit = repo.commit({"xpu.txt": kernels})
        followed[version] = {"pytorch": commit, "ops": kernels}
        files = {"torch/version.py": f"git_version = '{commit}'"}
        make_wheel(wheels, "torch", version, files, requires=[f"triton=={triton}"])
        make_wheel(wheels, "triton", triton)
    make_wheel(wheels, "helper", "1")
    sources = {
        "pytorch": {"url": str(repo.path), "commit_from": "wheel"},
        "ops": {"url": str(ops.path), "commit_from": "pytorch/xpu.txt"},
    }
    environment = {"torch": "2.8.0", "packages": ["helper"], "sources": sources}
    project.matrix(environment, {"source": "ops", "dir": "."})
    assert project.call("lock", "m.yaml").code == 0
    make_wheel(wheels, "helper", "2")

    def pins(*flags):
        ran = project.run(*flags)
        assert ran.code == 0, ran
        lock = ran.record["locks"]["e"]
        versions = [lock["packages"][name]["version"] for name in ("torch", "triton", "helper")]
        assert f"torch {versions[0]}" in ran.stdout
        return versions, lock["commits"]

    assert pins("--torch", "2.9.0") == (["2.9.0", "3.5", "1"], followed["2.9.0"])
    mixed = followed["2.8.0"] | {"ops": followed["2.9.0"]["ops"]}
    flags = "--package", "helper==2", "--commit", "ops=main"
    assert pins(*flags) == (["2.8.0", "3.4", "2"], mixed)


def test_list_gives_the_tests_that_a_run_selects_and_runs_none(project):
    project.write("t/test_a.py", "def test_x(): open('ran', 'w')\ndef test_y(): pass")
    project.write("t/test_b.py", "import absent_module")
    project.matrix(THIS_PYTHON)
    listed = project.call("list", "m.yaml", "--tests", "-k", "test_x")
    assert (listed.code, listed.stdout) == (3, "e  s  test_a.py::test_x\n"), listed
    assert "absent_module" in listed.stderr
    assert {"ran", "runs"}.isdisjoint(each.name for each in project.path.rglob("*"))


def test_a_secret_that_is_given_with_env_reaches_no_file(project):
    project.write("t/test_a.py", "import os\ndef test_it(): assert not os.getenv('TOKEN')")
    project.matrix(THIS_PYTHON | {"pass_env": ["TOKEN"]})
    flags = "--env", "TOKEN=open-sesame"
    refused = project.run(*flags)
    assert (refused.code, "Set TOKEN in your shell" in refused.stderr) == (2, True)
    again = project.call("repro", project.run().folder, "--test", "test_a.py", *flags)
    assert again.code == 1, again
    files = filter(lambda path: path.is_file(), project.path.rglob("*"))
    assert [path for path in files if b"open-sesame" in path.read_bytes()] == []
