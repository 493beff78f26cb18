import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.brackets import write_bracketed
from support.project import THIS_PYTHON

PASSES = "def test_it():\n    pass\n"


def junit_cases(path):
    cases = ElementTree.parse(path).findall(".//testcase")
    return {
        (case.get("classname"), case.get("name")): [child.tag for child in case] for case in cases
    }


def test_settings_and_conftest_files_apply_as_under_plain_pytest(project):
    project.write(
        "pytest.ini",
        "[pytest]\npython_files = check_*.py\nnorecursedirs = old\naddopts = -m 'not slow'\nmarkers = slow\nxfail_strict = true\nfilterwarnings = error",
    )
    project.write(
        "t/conftest.py",
        "import pytest\ncollect_ignore = ['check_ignored.py']\n@pytest.fixture\ndef answer():\n    return 42",
    )
    project.write(
        "t/sub/check_a.py",
        """
        import logging, sys, warnings, pytest
        class TestOuter:
            class TestInner:
                @pytest.mark.parametrize("text", ["a::b", "c.d/e"])
                def test_it(self, text, answer):
                    assert answer == 42
        def test_fixtures(capsys, caplog, tmp_path, cache):
            print("out")
            logging.error("logged")
            assert (capsys.readouterr().out, caplog.messages) == ("out\\n", ["logged"])
        def test_descriptors(capfd):
            sys.stdout.write("out")
            assert capfd.readouterr().out == "out"
        def test_warns():
            warnings.warn("no")
        @pytest.mark.slow
        def test_slow(): pass
        @pytest.mark.xfail
        def test_passes_unexpectedly(): pass
        def test_skips():
            pytest.skip("why")
        """,
    )
    for name in ("t/check_ignored.py", "t/old/check_b.py", "t/test_other.py"):
        project.write(name, "raise SystemError")
    project.matrix()
    ran = project.run()
    subprocess.run(
        [sys.executable, "-m", "pytest", "--junitxml=../plain.xml"],
        cwd=project.path / "t",
        env=project.variables,
        capture_output=True,
    )
    assert junit_cases(ran.folder / "junit" / "e.xml") == junit_cases(project.path / "plain.xml")
    assert ran.by_id("outcome")["sub/check_a.py::TestOuter::TestInner::test_it[a::b]"] == "passed"
    assert len(ran.results) == 7


@pytest.mark.parametrize("restart", ["auto", "spawn"])
def test_wide_fixtures_and_session_hooks_run_once_in_one_worker(project, restart):
    log = "open('log', 'a').write"
    project.write("t/conftest.py", f"def pytest_sessionfinish():\n    {log}('end ')")
    project.write(
        "t/test_a.py",
        f"""
        import pytest
        @pytest.fixture(scope="module")
        def wide():
            {log}("up ")
            yield
            {log}("down ")
        @pytest.mark.parametrize("number", range(50))
        def test_it(wide, number):
            assert number != 20
        """,
    )
    project.matrix(suite={"tests": ["test_a.py"], "restart": restart})
    assert project.run("--workers", "1").code == 1
    assert (project.path / "t" / "log").read_text() == "up down end "


def test_options_that_would_stop_or_spread_the_tests_are_set_aside(project):
    project.write("t/pytest.ini", "[pytest]\naddopts = -x -n 2 --junitxml=own.xml")
    project.write(
        "t/test_a.py", "def test_a():\n    assert 0\ndef test_b():\n    assert 0\n" + PASSES
    )
    project.matrix()
    assert list(project.run("--workers", "1").by_name("outcome").values()) == [
        "failed",
        "failed",
        "passed",
    ]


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
        ({"tests": ["test_a.py", "test_empty.py"]}, [], 3, "holds no test"),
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
        ({"files": {"test_typo.py": {"timeout": 1}}}, [], 0, "test_typo.py, which fits no file"),
        ({}, ["--time-budget", "0"], 3, "time budget"),
        ({"tests": ["test_skipped.py"]}, [], 3, "executed nothing"),
        ({"select": "nothing"}, [], 3, "executed nothing"),
        ({}, ["-k", "nothing"], 3, "executed nothing"),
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


def test_a_broken_conftest_fails_its_folder_and_no_other(project):
    project.write("t/bad/conftest.py", "import absent")
    project.write("t/bad/test_b.py", PASSES)
    project.write("t/test_a.py", PASSES)
    project.matrix()
    ran = project.run()
    assert (ran.code, ran.by_id("outcome")) == (
        1,
        {"bad": "failed", "test_a.py::test_it": "passed"},
    )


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


def test_each_cell_is_a_nox_session(project):
    project.write("t/test_a.py", "import os\ndef test_it():\n    assert os.environ['A'] == '1'")
    project.matrix(axes={"env.A": [1, 2]})
    project.write(
        "noxfile.py", "from orchestrator.sessions import add_sessions\nadd_sessions('m.yaml')"
    )
    for session, code in (("m/e+A=1", 0), ("m/e+A=2", 1)):
        nox = subprocess.run(
            [sys.executable, "-m", "nox", "-s", session],
            cwd=project.path,
            env=project.variables,
            capture_output=True,
            text=True,
        )
        assert (nox.returncode, "among 1 test in 1 cell" in nox.stdout) == (code, True), nox.stderr


def test_paths_in_addopts_double_no_result(project):
    project.write("t/pytest.ini", "[pytest]\naddopts = unit")
    project.write("t/unit/test_a.py", "def test_a(): pass")
    project.write("t/unit/test_b.py", "def test_b(): pass")
    project.matrix()
    assert sorted(project.run().by_id()) == ["unit/test_a.py::test_a", "unit/test_b.py::test_b"]


@pytest.mark.parametrize(
    "args", ["-p no:cacheprovider --strict-config", "-p no:terminal", "--basetemp=../shared"]
)
def test_unusual_options_work_in_a_folder_with_brackets(project, args):
    project.write(
        "[old]/t/test_a.py", "def test_it(tmp_path):\n    assert 'shared' not in tmp_path.parts"
    )
    project.matrix(suite={"dir": "[old]/t", "args": args})
    assert project.run().by_id("outcome") == {"test_a.py::test_it": "passed"}


@pytest.mark.parametrize("restart", ["fork", "spawn"])
def test_files_and_folders_may_have_brackets(project, restart):
    expected = write_bracketed(project, "t")
    project.matrix(suite={"restart": restart})
    assert project.run().by_id("outcome") == expected


def test_one_test_of_a_file_with_brackets_is_run_alone(project):
    write_bracketed(project, "t")
    project.matrix()
    asked = "old[1]/test_b[2].py::test_it[x]"
    assert project.run("--test", asked).by_id("outcome") == {asked: "passed"}


@pytest.mark.parametrize(
    ("suite", "flags", "expected"),
    [
        ({}, [], {"bad": "failed", "optional": "skipped"}),
        ({"ignore": ["bad"]}, [], {"optional": "skipped"}),
        ({}, ["--test", "test_a.py"], {}),
    ],
)
def test_a_folder_that_is_not_entered_has_a_result_if_it_was_selected(
    project, suite, flags, expected
):
    project.write("t/bad/conftest.py", "import absent")
    project.write("t/optional/conftest.py", "import pytest\npytest.importorskip('absent')")
    for folder in ("bad", "optional", "."):
        project.write(f"t/{folder}/test_a.py", PASSES)
    project.matrix(suite=suite)
    assert project.run(*flags).by_id("outcome") == {"test_a.py::test_it": "passed", **expected}


@pytest.mark.parametrize(
    ("suite", "conftest", "headline"),
    [
        ({"preload": ["absent"]}, "", "ModuleNotFoundError: No module named 'absent'"),
        ({}, "def pytest_collection_modifyitems():\n    raise KeyError(1)", "KeyError: 1"),
        ({}, "import pytest\npytest.skip('no card', allow_module_level=True)", "Skipped: no card"),
        ({"tests": ["notes.md"]}, "", "not found"),
    ],
)
def test_a_file_that_never_starts_has_the_cause_in_its_first_line(
    project, suite, conftest, headline
):
    project.write("t/conftest.py", conftest)
    project.write("t/test_a.py", PASSES)
    project.write("t/notes.md", "")
    project.matrix(suite={"tests": ["test_a.py"], **suite})
    (result,) = project.run().results
    assert (result["outcome"], result["message"][: len(headline)]) == ("failed", headline)


def test_code_around_pytests_main_outlasts_the_tests(project):
    project.write(
        "t/conftest.py",
        """
        import os, pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_cmdline_main():
            os.mkdir("served")
            yield
            os.rmdir("served")
        """,
    )
    project.write("t/test_a.py", "import os\ndef test_it():\n    assert os.path.isdir('served')")
    project.matrix()
    assert project.run().by_name("outcome") == {"test_it": "passed"}
    assert not (project.path / "t" / "served").exists()


def test_a_hook_that_fails_the_session_is_noted(project):
    project.write("t/conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 7")
    project.write("t/test_a.py", PASSES)
    project.matrix()
    assert "a worker of test_a.py exited with status 7" in project.run().stdout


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
