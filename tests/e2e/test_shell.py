"""`shell`, in a cell of a matrix and at a result of a run."""

import re
import shutil

import pytest

from support.packages import make_wheel
from support.project import THIS_PYTHON, Project, absent


def test_shell_runs_a_command_in_the_cell(project, wheels):
    make_wheel(wheels, "lib", "7")
    project.write("t/marker", "")
    project.matrix({"packages": ["lib"], "env": {"A": "b"}})
    code = "import lib, os, sys; print(lib.__version__, os.environ['A'], os.listdir()); sys.exit(5)"
    ran = project.call("shell", "m.yaml", "--", "python", "-c", code)
    assert (ran.code, ran.stdout) == (5, "7 b ['marker']\n")
    assert project.call("shell", "m.yaml", stdin="echo $A").stdout == "b\n"


TESTS = """
    import ctypes, os

    def test_passes(): print("card", os.environ["TOY_MASK"])
    def test_fails():
        answer = 6 * 7
        assert not answer, "PYTORCH_OPINFO_SAMPLE_INPUT_INDEX=3"
    def test_crashes(): ctypes.string_at(0)
"""
FAILS = "test_a.py::test_fails"


@pytest.fixture(scope="module")
def home(tmp_path_factory, shared_cache):
    """It has a run on card 2 of the cards 0 to 2, whose matrix has changed since."""
    project = Project(tmp_path_factory.mktemp("shell") / "my prüfung", shared_cache)
    project.write("t/test_a.py", TESTS)
    project.write("t/pytest.ini", "[pytest]\naddopts = -n 2")
    suite = {"env": {"A": "suite", "B": "suite"}, "files": {"test_a.py": {"env": {"B": "file"}}}}
    toy = {"mask": "TOY_MASK", "devices": ["printf", "0\\n1\\n2"]}
    project.matrix(THIS_PYTHON | {"backend": "toy"}, suite, backends={"toy": toy})
    assert project.run(env={"TOY_MASK": "2"}).code == 1
    project.matrix()
    return project


def test_a_results_shell_has_its_variables_and_its_card_and_shows_a_command_that_works(home):
    echo = "echo $A $B $TOY_MASK $PYTORCH_OPINFO_SAMPLE_INPUT_INDEX; pwd; exit 7"
    ran = home.call("shell", "run1", "--test", FAILS, stdin=echo)
    assert (ran.code, ran.stdout) == (7, f"suite file 2 3\n{home.path / 't'}\n"), ran
    line = re.search("run the test +(.*)", ran.stderr)[1]
    ran = home.call("shell", "run1", "--test", FAILS, "--", "sh", "-c", line)
    assert (ran.code, " 1 failed in " in ran.stdout) == (1, True), ran


def test_the_lease_lasts_as_long_as_the_shell_and_others_take_another_card_or_wait(home):
    words = "shell", "run1", "--test", "test_a.py::test_passes"
    holder = home.start(*words, "--", "sh", "-c", "echo $TOY_MASK; cat")
    try:
        assert holder.stdout.readline() == "2\n"
        assert home.call(*words, stdin="echo $TOY_MASK").stdout == "0\n"
        waiter = home.start(*words, "-s", env={"TOY_MASK": "2"})
        assert "waiting for a device" in waiter.stderr.readline()
    finally:
        home.finish(holder)
    ran = home.finish(waiter)
    assert (ran.code, "card 2" in ran.stdout) == (0, True), ran


def test_pdb_opens_where_the_test_fails_although_the_suite_uses_xdist(home):
    ran = home.call("shell", "run1", "--test", FAILS, "--pdb", stdin="p answer + 1\nc\n")
    assert (ran.code, "(Pdb) 43" in ran.stdout) == (1, True), ran


def test_gdb_stops_where_the_test_crashes(home):
    if not shutil.which("gdb"):
        absent("gdb is not installed")
    ran = home.call("shell", "run1", "--test", "test_a.py::test_crashes", "--gdb", stdin="bt 5\n")
    assert re.search(r"(?s)received signal SIGSEGV.*#0 ", ran.stdout), ran


def test_a_run_that_is_not_your_own_needs_consent(home, project):
    project.variables |= {"ORCHESTRATOR_UNKNOWN_ORIGIN": "ask"}
    project.variables |= {"ORCHESTRATOR_KEY_FILE": str(project.path / "key")}
    words = "shell", home.path / "run1", "--test", FAILS
    refused = project.call(*words, stdin="echo in")
    assert (refused.code, refused.stdout, "--trust" in refused.stderr) == (2, "", True), refused
    assert project.call(*words, "--trust", stdin="echo in").stdout == "in\n"


def test_a_command_runs_with_its_entry_and_refuses_a_debugger_that_cannot_take_it(project):
    project.write("t/marker", "")
    project.matrix(suite={"runner": "command", "command": "echo {test}; exit 4", "tests": ["a $b"]})
    project.run()
    ran = project.call("shell", "run1", "-s")
    assert (ran.code, ran.stdout) == (4, "a $b\n"), ran
    for words in ("run1 --gdb", "run1 -s -- ls", "run1 --update", "m.yaml --test a"):
        ran = project.call("shell", *words.split())
        assert (ran.code, ran.stdout) == (2, ""), ran
