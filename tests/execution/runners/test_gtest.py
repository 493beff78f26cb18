"""Suites with `runner: gtest`, on a real gtest program."""

import subprocess

import pytest

from support.faults import wrong_outcomes
from support.project import absent
from support.reproducers import run_plain_steps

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
struct Unready : testing::Test { static void SetUpTestSuite() { FAIL() << "no server"; } };
TEST_F(Unready, test_skipped__by_gtest) {}
struct Leaky : testing::Test { static void TearDownTestSuite() { FAIL() << "a leak"; } };
TEST_F(Leaky, test_failed__before_the_teardown) { FAIL(); }
TEST_F(Leaky, test_passed__before_the_teardown) {}
int main(int argc, char** argv) { puts("A banner."); testing::InitGoogleTest(&argc, argv); return RUN_ALL_TESTS(); }
"""


def compiled(folder, source):
    (folder / "a.cc").write_text(source)
    if subprocess.run(
        "g++ a.cc -lgtest -pthread -o program", shell=True, cwd=folder, capture_output=True
    ).returncode:
        absent("g++ or gtest is not installed")
    return str(folder)


@pytest.fixture(scope="module")
def gtest_folder(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("gtest"), PROGRAM)


@pytest.mark.parametrize("workers", ["1", "3"])
def test_gtest_survives_each_fault_test_by_test(project, gtest_folder, workers):
    project.matrix(suite={"runner": "gtest", "dir": gtest_folder, "timeout": 3})
    ran = project.run("--workers", workers)
    tests = [each for each in ran.results if "test_" in each["id"]]
    assert (ran.code, len(tests), len(ran.by_id()), wrong_outcomes(tests)) == (1, 34, 36, {})
    messages = ran.by_id("message")
    assert "no server" in messages["program::Unready::(setup)"]
    assert "a leak" in messages["program::Leaky::(teardown)"]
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


FAULTY_MAIN = r"""
#include <gtest/gtest.h>
TEST(A, it) { EXPECT_STRNE(getenv("FAULT"), "leaks"); }
int main(int argc, char** argv) {
  std::string fault = getenv("FAULT");
  testing::InitGoogleTest(&argc, argv);
  bool lists = testing::GTEST_FLAG(list_tests);
  if (lists && fault == "aborts-while-listing") abort();
  if (lists && fault == "fails-while-listing") return 2;
  if (!lists && fault == "runs-nothing") return 0;
  int code = RUN_ALL_TESTS();
  fflush(stdout);
  if (!lists && fault == "aborts-at-the-end") abort();
  if (!lists && fault == "leaks") puts("SUMMARY: AddressSanitizer: 40 byte(s) leaked in 1 allocation(s).");
  return !lists && fault == "fails-at-the-end" ? 1 : code;
}
"""


def test_a_program_whose_main_goes_wrong_is_never_green(project, tmp_path):
    expected = {
        "none": {"program::A::it": "passed"},
        "aborts-while-listing": {"program": "crashed"},
        "fails-while-listing": {"program": "failed"},
        "leaks": {"program::A::it": "failed", "program::(exit)": "failed"},
        "runs-nothing": {"program::A::it": "not-run"},
        "aborts-at-the-end": {"program::A::it": "passed", "program::(exit)": "crashed"},
        "fails-at-the-end": {"program::A::it": "passed", "program::(exit)": "failed"},
    }
    project.matrix(
        suite={"runner": "gtest", "dir": compiled(tmp_path, FAULTY_MAIN), "tests": ["program"]},
        axes={"env.FAULT": list(expected)},
    )
    ran = project.run()
    assert {each: ran.by_id("outcome", f"e+FAULT={each}") for each in expected} == expected
    assert ran.code == 3


def test_the_plain_steps_of_an_issue_run_the_failing_test_alone(project, gtest_folder):
    tests = ["program::A::test_failed__compares", "program::A::test_passed__first"]
    project.matrix(suite={"runner": "gtest", "dir": gtest_folder, "tests": tests})
    ran = project.run()
    by_hand = run_plain_steps(project, project.call("issue", ran.folder).stdout)
    assert (by_hand.returncode, "[  FAILED  ] A.test_failed__compares" in by_hand.stdout) == (
        1,
        True,
    )
    assert "1 test from 1 test suite" in by_hand.stdout


@pytest.mark.slow
def test_only_the_test_that_changes_a_global_is_named_as_the_polluter(project, tmp_path):
    source = """
        #include <gtest/gtest.h>
        static int dirty;
        TEST(A, First) {}
        TEST(A, Second) {}
        TEST(A, Polluter) { dirty = 1; }
        TEST(A, Victim) { EXPECT_EQ(dirty, 0); }
        TEST(A, Fifth) {}
        TEST(A, Sixth) {}
        TEST(A, Seventh) {}
        TEST(A, Eighth) {}
        int main(int n, char** words) { testing::InitGoogleTest(&n, words); return RUN_ALL_TESTS(); }
        """
    project.matrix(suite={"runner": "gtest", "dir": compiled(tmp_path, source), "retries": 1})
    victim = project.run("--workers", "1").by_name()["A::Victim"]
    assert (victim["verdict"], victim["polluted_by"]) == ("new", ["program::A::Polluter"])
