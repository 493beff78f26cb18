"""Suites with `runner: command`."""

import sys

import pytest

from support.reproducers import run_plain_steps


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        ("true", "passed"),
        ("echo why; exit 4", "failed"),
        ("kill -SEGV $$", "crashed"),
        ("sleep 600", "timeout"),
        (["no-such-program"], "failed"),
    ],
)
def test_a_command_is_judged_by_how_it_ends(project, command, outcome):
    project.matrix(suite={"runner": "command", "command": command, "dir": ".", "timeout": 3})
    assert project.run().by_id("outcome") == {"s": outcome}


def test_a_command_runs_once_for_each_entry_with_its_own_variables(project):
    for name in ("a", "b; c"):
        project.write(f"t/{name}.py", "import os, sys\nsys.exit(os.environ.get('WHY'))")
    project.matrix(
        suite={
            "runner": "command",
            "command": "python {test}",
            "tests": ["*.py"],
            "files": {"a.py": {"env": {"WHY": "set"}}},
        }
    )
    assert project.run().by_id("outcome") == {"a.py": "failed", "b; c.py": "passed"}


@pytest.mark.parametrize(
    ("script", "code", "expected"),
    [
        (
            f"{sys.executable} -m pytest --junitxml=out/r.xml",
            1,
            {"s::test_a::test_ok": "passed", "s::test_a::test_bad": "failed"},
        ),
        (
            f"{sys.executable} -m pytest -k ok --junitxml=r.xml; exit 9",
            1,
            {"s::test_a::test_ok": "passed", "s": "failed"},
        ),
        ("echo '<testsuites><testsuite/></testsuites>' > r.xml", 3, {"s": "not-run"}),
        ("echo '<testsuite><testc' > r.xml", 1, {"s": "failed"}),
        (": > r.xml", 1, {"s": "failed"}),
        ("echo '<other/>' > r.xml", 0, {"s": "passed"}),
    ],
)
def test_a_command_is_judged_by_the_junit_files_that_it_writes(project, script, code, expected):
    project.write("t/test_a.py", "def test_ok(): pass\ndef test_bad():\n    assert 0")
    project.write(
        "t/stale.xml", "<testsuite><testcase name='old'><failure/></testcase></testsuite>"
    )
    project.matrix(suite={"runner": "command", "command": script})
    ran = project.run()
    assert (ran.code, ran.by_id("outcome")) == (code, expected)


@pytest.mark.parametrize("junit", ["*.xml", "{test}.xml"])
def test_commands_side_by_side_keep_their_own_junit_files(project, junit):
    for name in "abc":
        project.write(f"t/{name}", f"<testsuite><testcase name='of_{name}'/></testsuite>")
    command = "sleep 0.3; cp {test} {test}.xml; sleep 0.3"
    project.matrix(
        suite={"runner": "command", "command": command, "tests": list("abc"), "junit": junit}
    )
    ran = project.run("--workers", "3")
    assert (ran.code, set(ran.by_id())) == (0, {f"{name}::of_{name}" for name in "abc"})
    assert junit == "*.xml" or "one at a time" not in ran.said


def reports(case):
    return f"echo '<testsuite>{case}</testsuite>' > r.xml"


GOOD = reports('<testcase name="good"/>')


@pytest.mark.parametrize(
    ("first", "code", "expected"),
    [
        (reports('<testcase name="bad"><failure/></testcase>'), 1, {"s::bad": "new"}),
        ("exit 1", 0, {"s": "flaky"}),
    ],
)
def test_a_retried_command_loses_no_failure_of_its_first_try(project, first, code, expected):
    project.write("t/run.sh", f"if mkdir tried; then {first}; else {GOOD}; fi")
    project.matrix(suite={"runner": "command", "command": "sh run.sh", "retries": 1})
    ran = project.run()
    assert (ran.code, ran.by_id("verdict")) == (code, {"s::good": "ok", **expected})


def test_a_known_case_explains_only_the_exit_codes_that_mean_a_failed_case(project):
    project.write("known.yaml", {"rules": [{"tests": "*bad", "expect": "fail"}]})
    bad, of_ctest = 'name="bad"', 'name="bad" classname="bad" status="fail"'
    suites = {
        "usual": (bad, 1, {}),
        "other": (bad, 70, {}),
        "given": (bad, 2, {"failure_codes": [2]}),
        "ctest": (of_ctest, 8, {}),
    }
    for name, (case, code, keys) in suites.items():
        (project.path / name).mkdir()
        command = f"{reports(f'<testcase {case}><failure/></testcase>')}; exit {code}"
        keys |= {"runner": "command", "command": command, "dir": name, "expectations": "known.yaml"}
    project.matrix(suites={name: keys for name, (_, _, keys) in suites.items()})
    ran = project.run()
    assert [each["id"] for each in ran.results if each["verdict"] != "known"] == ["other"]
    assert (ran.code, "status 70" in ran.stdout) == (1, True)


def test_a_baseline_tells_the_failures_of_a_command_apart_by_its_output(project):
    project.matrix(suite={"runner": "command", "command": ["sh"], "tests": ["same", "other"]})
    for name in ("same", "other"):
        project.write(f"t/{name}", "echo ValueError: old; echo took 3 s; exit 1")
    first = project.run()
    project.write("t/other", "echo KeyError: another; echo ValueError: old; exit 1")
    verdicts = project.run("--baseline", first.folder).by_id("verdict")
    assert verdicts == {"same": "known", "other": "new"}


def test_a_command_must_write_the_junit_file_that_the_suite_names(project):
    keys = {"runner": "command", "command": "echo Segmentation fault > r.xml", "junit": "r.xml"}
    project.matrix(suite={"dir": ".", **keys})
    assert project.run().by_id("outcome") == {"s": "not-run"}


def test_no_baseline_excuses_what_keeps_the_tests_of_a_command_from_running(project):
    project.write("t/test_a.py", "def setup_module(): assert 0\ndef test_it(): pass")
    project.write("t/test_b.py", "import absent_module")
    command = f"{sys.executable} -m pytest --continue-on-collection-errors --junitxml=r.xml"
    project.matrix(suite={"runner": "command", "command": command})
    ran = project.run("--baseline", project.run().folder)
    assert ran.by_id("verdict") == {"s::test_a::test_it": "new", "s::test_b": "new"}


@pytest.mark.parametrize(("test", "code"), [("s::good", 0), ("s::typo", 3)])
def test_an_id_that_a_command_does_not_report_is_not_run(project, test, code):
    project.matrix(suite={"runner": "command", "command": GOOD, "dir": "."})
    assert project.run("--test", test).code == code


@pytest.mark.parametrize("command", ["cat {test}; exit 7", ["sh"]])
def test_the_plain_steps_of_an_issue_run_the_command_that_failed(project, command):
    project.write("t/a b.sh", "echo from the script; exit 7")
    project.matrix(suite={"runner": "command", "command": command, "tests": ["a b.sh"]})
    ran = project.run()
    by_hand = run_plain_steps(project, project.call("issue", ran.folder).stdout)
    assert (ran.code, by_hand.returncode, "from the script" in by_hand.stdout) == (1, 7, True)
