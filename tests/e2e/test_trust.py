"""Whose code runs from a stored file: the user's own, a stranger's, and what cannot be told."""

import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

from orchestrator.reproduce.issue_block import as_block, blocks_in
from support.packages import Repo
from support.project import THIS_PYTHON, Project
from support.reproducers import reproducer

ASK = {"ORCHESTRATOR_UNKNOWN_ORIGIN": "ask"}
COMMAND = "echo ran >> $TRACE; exit 1"


class Desk(Project):
    """A project with a key of its own, and a suite that leaves a trace whenever it runs."""

    def __init__(self, path, cache, trace):
        super().__init__(path, cache)
        self.trace = trace
        self.variables["ORCHESTRATOR_KEY_FILE"] = str(path.parent / "key")

    def tried(self, *arguments, **options):
        """With whether the suite ran."""
        self.trace.unlink(missing_ok=True)
        return self.call(*arguments, **options), self.trace.exists()

    def check_refuses(self, *arguments, **options):
        ran, has_run = self.tried(*arguments, **options)
        assert (ran.code, has_run) == (2, False), ran
        assert COMMAND in ran.stderr and "--trust" in ran.stderr, ran

    def check_runs(self, *arguments, is_told, **options):
        ran, has_run = self.tried(*arguments, **options)
        assert (ran.code, has_run) == (1, True), ran
        assert (COMMAND in ran.stderr, "setup.sh" in ran.stderr) == (is_told, is_told), ran


@pytest.fixture(scope="module")
def author(tmp_path_factory, shared_cache):
    """Has a run. `theirs` and theirs.json were made from a report of it."""
    top = tmp_path_factory.mktemp("author")
    desk = Desk(top / "project", shared_cache, top / "trace")
    desk.write("t/empty", "")
    desk.write("setup.sh", f"export TRACE='{desk.trace}'")
    desk.matrix(THIS_PYTHON | {"activate": "setup.sh"}, {"runner": "command", "command": COMMAND})
    assert desk.run().code == 1
    text = desk.call("issue", "run1").stdout
    flags = ("--trust", "--out", "theirs", "--save", "theirs.json")
    assert desk.call("repro", "-", *flags, stdin=text).code == 1
    return desk


@pytest.fixture
def reader(author, tmp_path, shared_cache):
    """Another user, or the same one on another machine."""
    return Desk(tmp_path / "project", shared_cache, author.trace)


@pytest.mark.slow
def test_the_users_own_runs_silently_under_any_name_and_in_any_place(author, reader):
    reader.variables |= ASK | {"ORCHESTRATOR_KEY_FILE": author.variables["ORCHESTRATOR_KEY_FILE"]}
    reader.call("merge", author.path / "run1", "--out", "merged")
    shutil.rmtree(reader.path / "merged" / "journal")
    reader.check_runs("resume", "merged", is_told=False)
    shutil.copy(author.path / "theirs.json", reader.path / "a.txt")  # this user has consented to it
    assert reader.call("repro", "a.txt", "--write-matrix", "a.yaml").code == 0


def test_what_cannot_be_told_runs_after_it_is_listed_and_stays_so(author, reader):
    reader.check_runs(
        "repro", author.path / "run1", "--out", "again", "--save", "a.json", is_told=True
    )
    assert "provenance" not in json.loads((reader.path / "a.json").read_bytes())
    assert "provenance" not in json.loads((reader.path / "again" / "run.json").read_bytes())
    reader.check_refuses("resume", "again", env=ASK)


@pytest.mark.parametrize(
    "command",
    [
        "repro {}.json",
        "repro {} --no-run --save x.json",
        "issue {} --verify",
        "bisect {0} {0} --test s",
    ],
)
def test_what_was_made_from_a_report_needs_the_consent_of_each_user(author, reader, command):
    reader.check_refuses(*(word.format(author.path / "theirs") for word in command.split()))


def test_a_merge_says_that_a_run_came_from_a_report_and_trust_lets_it_go_on(author, reader):
    merged = reader.call("merge", author.path / "theirs", "--out", "merged", folder="merged")
    assert merged.record["provenance"] == {"from_stranger": True}
    shutil.rmtree(merged.folder / "journal")
    reader.check_runs("resume", "merged", "--trust", is_told=False)


def test_an_issue_says_so_too_and_publishes_no_file_that_a_stranger_chose(author, reader):
    (block,) = map(json.loads, blocks_in(reader.call("issue", author.path / "theirs").stdout))
    assert (block["provenance"], "files" in block) == ({"from_stranger": True}, False)


def test_a_strangers_file_can_be_read_without_consent(reader):
    suite = {"runner": "command", "command": COMMAND, "dir": ".", "tests": []}
    tree = reproducer({"environment": {"sources": {}, "torch": None}, "suite": suite}).stored()
    reader.write("x.json", json.dumps(tree))
    read = reader.call("repro", "x.json", "--no-run")
    assert (read.code, COMMAND in read.stderr) == (0, True), read


@pytest.fixture
def unmerged(project, tmp_path):
    """A commit of a pull request, which PyTorch's bot has tagged."""
    pytorch = Repo(tmp_path / "gh/pytorch/pytorch")
    pytorch.commit({"test/test_a.py": ""})
    pytorch.git("checkout", "-q", "--detach")
    commit = pytorch.commit({"test/test_a.py": "def test_a(): pass"})
    pytorch.git("tag", "ciflow/trunk/1")
    project.variables |= {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": f"url.{pytorch.path.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/pytorch/pytorch",
        "GIT_CONFIG_KEY_1": f"url.{pytorch.path.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_1": "https://github.com/pytorch/pytorch.git",
        "PIP_NO_INDEX": "1",
    }
    project.use_empty_cache()
    return commit


def test_a_check_that_could_not_be_made_is_made_before_the_saved_file_runs(project, unmerged):
    steps = f"git clone https://github.com/pytorch/pytorch\ncd pytorch\ngit checkout {unmerged}"
    project.write("report.md", f"test_a.py::test_a fails\n\n```\n{steps}\n```\n")
    saved = project.call("repro", "report.md", "--no-run", "--save", "x.json", "--offline")
    assert saved.code == 0, saved
    ran = project.call("repro", "x.json")
    assert (ran.code, "--trust" in ran.stderr) == (2, True), ran
    assert unmerged in ran.stderr.partition("error:")[2]


def test_one_yes_does_not_cover_what_is_found_after_it(project, unmerged):
    changes = {"environment": {"packages": ["unheard-of"]}, "source": {"commit": unmerged}}
    project.write("report.md", as_block(reproducer(changes)))
    ours, theirs = pty.openpty()
    os.write(ours, b"y\nn\n")
    argv = [sys.executable, "-m", "orchestrator", "repro", "report.md", "--no-run"]
    ran = subprocess.run(argv, cwd=project.path, env=project.variables, stdin=theirs, stderr=theirs)
    first, second, _ = os.read(ours, 99999).decode().split("[y/N]")
    os.close(ours)
    os.close(theirs)
    assert (ran.returncode, "unheard-of" in first) == (2, True)
    assert (unmerged in second, "unheard-of" in second) == (True, False)
