import subprocess
import sys

import pytest

from support.faults import wrong_outcomes
from support.project import absent

PROGRAM = r"""
#include <gtest/gtest.h>
#include <unistd.h>
TEST(A, test_passed__first) { printf("[  FAILED  ] Other.name\nno newline"); }
TEST(A, test_crashed__segfault) { *(volatile int*)0 = 1; }
TEST(A, test_failed__compares) { EXPECT_EQ(1, 2) << "why"; }
TEST(A, test_crashed__exits_with_zero) { exit(0); }
TEST(A, test_timeout__sleeps) { sleep(600); }
TEST(A, test_skipped__by_itself) { GTEST_SKIP() << "not here"; }
TEST(A, DISABLED_test_skipped__disabled) {}
TEST(A, test_passed__leaves_a_child) { if (!fork()) { sleep(600); _exit(0); } }
struct Broken : testing::Test { static void SetUpTestSuite() { abort(); } };
TEST_F(Broken, test_crashed__in_suite_setup) {}
template <class T> struct Typed : testing::Test {};
using Both = testing::Types<int, float>;
TYPED_TEST_SUITE(Typed, Both);
TYPED_TEST(Typed, test_passed__typed) {}
struct Valued : testing::TestWithParam<int> {};
TEST_P(Valued, test_passed__valued) {}
INSTANTIATE_TEST_SUITE_P(Some, Valued, testing::Range(0, 20));
int main(int argc, char** argv) { puts("A banner."); testing::InitGoogleTest(&argc, argv); return RUN_ALL_TESTS(); }
"""


@pytest.fixture(scope="module")
def gtest_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gtest")
    (folder / "a.cc").write_text(PROGRAM)
    if subprocess.run(
        "g++ a.cc -lgtest -pthread -o program", shell=True, cwd=folder, capture_output=True
    ).returncode:
        absent("g++ or gtest is not installed")
    return str(folder)


@pytest.mark.parametrize("workers", ["1", "3"])
def test_gtest_survives_each_fault_test_by_test(project, gtest_folder, workers):
    project.matrix(suite={"runner": "gtest", "dir": gtest_folder, "timeout": 3})
    ran = project.run("--workers", workers)
    assert (ran.code, len(ran.by_id()), wrong_outcomes(ran.results)) == (1, 31, {})
    messages = ran.by_id("message")
    assert "SIGSEGV" in messages["program::A::test_crashed__segfault"]
    assert "why" in messages["program::A::test_failed__compares"]


def test_gtest_is_filtered_like_pytest(project, gtest_folder):
    project.matrix(
        suite={
            "runner": "gtest",
            "dir": gtest_folder,
            "tests": ["program::Typed/1", "program::A"],
            "select": "passed",
        }
    )
    assert set(project.run("-k", "not child").by_name()) == {
        "A::test_passed__first",
        "Typed/1::test_passed__typed",
    }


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


@pytest.mark.parametrize(("test", "code"), [("s::good", 0), ("s::typo", 3)])
def test_an_id_that_a_command_does_not_report_is_not_run(project, test, code):
    project.matrix(suite={"runner": "command", "command": GOOD, "dir": "."})
    assert project.run("--test", test).code == code
