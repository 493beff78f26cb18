"""Suites with `runner: pytest` behave as under plain pytest."""

import subprocess
import sys

import pytest

from support.brackets import write_bracketed
from support.suites import PASSES, junit_cases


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
