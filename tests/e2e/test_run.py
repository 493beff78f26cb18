"""`run`: what it selects, and when it is green."""

import sys
from pathlib import Path

import pytest

from support.project import THIS_PYTHON
from support.suites import PASSES, junit_cases


@pytest.mark.parametrize(
    ("suite", "flags", "expected"),
    [
        ({"tests": ["test_a.py::TestA", "./sub\\test_b.py"]}, [], "A1 A2 b"),
        ({"tests": ["sub", "sub/test_b.py", "test_*.py"], "ignore": ["test_a.py"]}, [], "b"),
        ({"tests": ["test_a.py::test_p"]}, [], "p1 p2"),
        ({"select": "TestA or test_p"}, ["-k", "not 2"], "A1 p1"),
        ({}, ["--test", "test_a.py::test_p[2]", "--test", "sub/test_b.py"], "b p2"),
        ({"dir": "t/sub", "tests": ["../test_a.py::TestA::test_1"]}, [], "A1"),
    ],
)
def test_selection(project, suite, flags, expected):
    project.write(
        "t/test_a.py",
        "import pytest\nclass TestA:\n    def test_1(self): pass\n    def test_2(self): pass\n@pytest.mark.parametrize('n', [1, 2])\ndef test_p(n): pass",
    )
    project.write("t/sub/test_b.py", "def test_b(): pass")
    project.matrix(suite=suite)
    ran = project.run(*flags)
    short = {
        "TestA::test_1": "A1",
        "TestA::test_2": "A2",
        "test_p[1]": "p1",
        "test_p[2]": "p2",
        "test_b": "b",
    }
    assert (ran.code, sorted(map(short.get, ran.by_name()))) == (0, expected.split())


@pytest.mark.parametrize(
    ("suite", "flags", "code", "said"),
    [
        ({"tests": ["test_a.py", "test_gone.py"]}, [], 3, "test_gone.py did not run"),
        ({"tests": ["test_a.py", "test_empty.py"]}, [], 3, "contains no test"),
        ({"tests": ["test_a.py", "test_skips_itself.py"]}, [], 3, "skips itself"),
        (
            {
                "tests": ["test_a.py", "test_empty.py", "test_gone.py"],
                "may_be_empty": ["test_[eg]*"],
            },
            [],
            0,
            "1 passed",
        ),
        ({}, [], 0, "1 passed, 2 skipped"),
        ({"tests": ["test_a.py", "test_a.py::test_typo"]}, [], 3, "no test has this id"),
        (
            {"tests": ["test_a.py", "test_skipped.py::test_typo"], "select": "not skipped"},
            [],
            3,
            "test_typo did not run",
        ),
        (
            {"tests": ["test_a.py", "test_skipped.py::test_skipped"], "select": "test_it"},
            [],
            0,
            "1 passed",
        ),
        ({"files": {"test_typo.py": {"timeout": 1}}}, [], 0, "test_typo.py, which matches no file"),
        ({}, ["--time-budget", "0"], 3, "time budget"),
        ({"tests": ["test_skipped.py"]}, [], 3, "no test ran"),
        ({"select": "nothing"}, [], 3, "no test ran"),
        ({}, ["-k", "nothing"], 3, "no test ran"),
        ({}, ["-k", "a and"], 2, "not a -k expression"),
        ({"min_tests": 2}, [], 3, "`min_tests` is 2"),
        ({"dir": "absent"}, [], 3, "there is no folder"),
        ({"args": ["--no-such-option"]}, [], 1, "unrecognized arguments"),
        ({"preload": ["absent"]}, [], 1, "No module named 'absent'"),
    ],
    ids=str,
)
def test_a_green_run_ran_everything(project, suite, flags, code, said):
    project.write("t/test_a.py", PASSES)
    project.write("t/test_empty.py", "")
    project.write("t/test_skipped.py", "import pytest\ndef test_skipped():\n    pytest.skip()")
    project.write("t/test_skips_itself.py", "import pytest\npytest.importorskip('absent')")
    project.matrix(suite=suite)
    ran = project.run(*flags)
    assert (ran.code, said in ran.said) == (code, True), ran


def test_one_broken_cell_does_not_stop_the_others(project):
    project.write("t/test_a.py", PASSES)
    project.matrix(
        axes={"interpreter": {"gone": "/no/python", "here": sys.executable}},
        suite={"tests": ["test_a.py"]},
    )
    ran = project.run()
    assert ran.code == 3
    assert [(each["id"], each["verdict"]) for each in ran.results] == [
        ("test_a.py", "missing"),
        ("test_a.py::test_it", "ok"),
    ]
    assert list(junit_cases(ran.folder / "junit" / "e+interpreter=gone.xml").values()) == [
        ["error"]
    ]


def test_a_folder_that_holds_a_run_is_not_overwritten(project):
    project.write("t/test_a.py", PASSES)
    project.matrix()
    assert [project.call("run", "m.yaml", "--out", "out").code for _ in range(2)] == [0, 2]


def test_a_passed_value_is_blanked_in_a_tests_parameters(project):
    project.write(
        "t/test_a.py",
        """
        import os, pytest
        @pytest.mark.parametrize("token", [os.environ["TOKEN_A"], os.environ["TOKEN_B"]])
        def test_it(token):
            assert token.endswith("a")
        """,
    )
    project.matrix(THIS_PYTHON | {"pass_env": ["TOKEN_*"]})
    ran = project.run(env={"TOKEN_A": "s3cret-a", "TOKEN_B": "s3cret-b"})
    assert ran.by_name("outcome") == {"test_it[***]": "passed", "test_it[***] #2": "failed"}
    files = filter(Path.is_file, ran.folder.rglob("*"))
    assert [file for file in files if b"s3cret" in file.read_bytes()] == []


@pytest.mark.slow
def test_the_time_budget_ends_the_run(project):
    project.write("t/test_a.py", "import time\ndef test_it():\n    time.sleep(600)")
    project.matrix()
    ran = project.run("--time-budget", "3s")
    assert (ran.code, "time budget of 3 s" in ran.stdout) == (3, True), ran
