"""`run`: a rule or a baseline excuses one failure, and nothing that happens near it."""

import gzip
import json
import re
import sys

import pytest

from support.project import read_results

# Before 3.11, unittest reports errors when the test ends, so a crash hides them (docs/green.md).
REPORTS_AT_ONCE = sys.version_info >= (3, 11)
PASSES = "def test_ok(): pass"


def known(project, *tests, suite=None, **keys):
    project.write("known.yaml", {"rules": [{"tests": list(tests), "expect": "fail", **keys}]})
    project.matrix(suite={"expectations": ["known.yaml"], **(suite or {})})


def not_ok(ran):
    return {name: verdict for name, verdict in ran.by_name("verdict").items() if verdict != "ok"}


def test_a_failure_around_a_known_one_has_its_own_result_and_needs_its_own_rule(project):
    project.write(
        "t/conftest.py",
        """
        import pytest
        @pytest.fixture(scope="session", autouse=True)
        def server():
            yield
            raise OSError("of the session")
        """,
    )
    project.write(
        "t/test_a.py",
        """
        import atexit, os, unittest
        def tearDownModule():
            raise RuntimeError("of the module")
        class TestA(unittest.TestCase):
            @classmethod
            def tearDownClass(cls):
                raise RuntimeError("of the class")
            def test_known(self):
                atexit.register(os.abort)
                raise ValueError("known")
        """,
    )
    known(project, "test_a.py")
    ran = project.run()
    around = ["TestA::(teardown)", "(teardown)", "(session teardown)", "(exit)"]
    assert (ran.code, not_ok(ran)) == (
        1,
        {"TestA::test_known": "known", **dict.fromkeys(around, "new")},
    )
    messages = ran.by_name("message")
    assert messages["(teardown)"] == "RuntimeError: of the module"
    assert "SIGABRT" in messages["(exit)"]

    known(project, "test_a.py::TestA::test_known", *(f"*.py::{name}" for name in around))
    assert project.call("report", ran.folder, "--expectations", "known.yaml").code == 0
    again = project.call("repro", ran.folder, "--test", "test_a.py::TestA::(teardown)")
    assert (again.code, "Reproduced: the test fails here too" in again.stdout) == (1, True), again


def test_a_crash_or_a_leak_in_a_teardown_is_no_fault_of_the_last_test(project):
    project.write("t/test_crash.py", f"import os\ndef teardown_module(): os.abort()\n{PASSES}")
    project.write(
        "t/test_leak.py",
        """
        leaked = []
        def teardown_module(): assert not leaked
        def test_leaks(): leaked.append(1)
        def test_innocent(): pass
        """,
    )
    project.write(
        "t/test_parameter.py",
        """
        import pytest
        @pytest.fixture(scope="module", params="ab")
        def card(request):
            yield
            assert request.param == "b"
        def test_it(card): pass
        """,
    )
    project.matrix(suite={"retries": 1})
    ran = project.run("--workers", "1")
    assert {id: (each["outcome"], each["verdict"]) for id, each in ran.by_id().items()} == {
        "test_crash.py::test_ok": ("passed", "ok"),
        "test_crash.py::(teardown)": ("crashed", "new"),
        "test_leak.py::test_leaks": ("passed", "ok"),
        "test_leak.py::test_innocent": ("passed", "ok"),
        "test_leak.py::(teardown)": ("failed", "new"),
        "test_parameter.py::test_it[a]": ("passed", "ok"),
        "test_parameter.py::test_it[b]": ("passed", "ok"),
        "test_parameter.py::(teardown)": ("failed", "new"),
    }


def test_a_session_hook_sees_what_the_tests_did_and_can_fail_the_run(project):
    project.write(
        "t/conftest.py",
        """
        import sys
        def pytest_sessionfinish(session):
            if hasattr(sys, "leak"):
                session.exitstatus = 1
        """,
    )
    project.write("t/test_a.py", "import sys\ndef test_known():\n    sys.leak = 1\n    assert 0")
    known(project, "test_a.py::test_known")
    ran = project.run()
    assert not_ok(ran) == {"test_known": "known", "(session teardown)": "new"}
    assert "status 1" in ran.by_name("message")["(session teardown)"]


def test_a_preloaded_module_that_crashes_at_the_exit_fails_the_run(project):
    project.write("t/driver.py", "import atexit, os\natexit.register(os.abort)")
    project.write("t/test_a.py", PASSES)
    environment = {"PYTHONPATH": str(project.path / "t")}
    project.matrix(suite={"preload": ["driver"], "env": environment, "tests": ["test_a.py"]})
    ran = project.run()
    assert (ran.code, ran.by_id("outcome")) == (
        1,
        {"test_a.py::test_ok": "passed", ".::(exit)": "crashed"},
    )


def test_every_failure_of_a_test_must_fit_its_rule(project):
    project.write(
        "t/test_a.py",
        """
        import os, unittest
        class T(unittest.TestCase):
            def test_twice(self):
                for number in range(2):
                    with self.subTest():
                        raise ValueError(f"known {number}")
            def test_subtest(self):
                with self.subTest():
                    raise ValueError("known")
                raise KeyError("another")
            def test_cleanup(self):
                self.addCleanup({}.pop, "another")
                raise ValueError("known")
            def test_crash(self):
                with self.subTest():
                    raise KeyError("another")
                os.abort()
            def test_retry(self):
                if os.path.exists("tried"):
                    raise ValueError("known")
                os.mkdir("tried")
                raise KeyError("another")
        """,
    )
    known(project, "test_a.py", message="known|SIGABRT", suite={"retries": 1})
    results = project.run().by_name()
    assert results.pop("T::test_twice")["verdict"] == "known"
    if not REPORTS_AT_ONCE:
        assert results.pop("T::test_crash")["verdict"] == "known"
    assert {(each["verdict"], each["message"]) for each in results.values()} == {
        ("new", "KeyError: 'another'")
    }


def test_no_error_of_a_test_is_lost_behind_another_or_behind_a_crash(project):
    project.write(
        "t/test_a.py",
        """
        import os, unittest, pytest
        def fail(text): raise ValueError(text)
        @pytest.fixture
        def leak(request): request.addfinalizer(lambda: fail("leak"))
        class Crashes:
            @classmethod
            def teardown_class(cls): os.abort()
        class Unit(unittest.TestCase):
            def tearDown(self): fail("tearDown")
        class TestFixture(Crashes):
            def test_fixture_then_crash(self, leak): fail("body")
        class TestTearDown(Crashes, Unit):
            def test_teardown_then_crash(self): fail("body")
        class TestSkip(Crashes, Unit):
            def test_skip_then_crash(self): self.skipTest("no")
        class TestOwnCrash(unittest.TestCase):
            def tearDown(self): os.abort()
            def test_own_crash(self): fail("body")
            def test_own_crash_after_skip(self): pytest.skip("no")
        class TestNoCrash(Unit):
            def test_three(self):
                self.addCleanup(fail, "cleanup")
                fail("body")
            @pytest.mark.usefixtures("leak")
            def test_fixture(self): fail("body")
            @pytest.mark.xfail
            def test_expected(self):
                self.addCleanup(fail, "cleanup")
                fail("body")
        def test_two_finalizers(request, leak): request.addfinalizer(lambda: fail("cleanup"))
        """,
    )
    project.matrix()
    results = {name.split("::")[-1]: each for name, each in project.run().by_name().items()}
    del results["(teardown)"]
    errors = {
        name: (each["outcome"], set(re.findall(r"ValueError: (\w+)", str(each.get("signatures")))))
        for name, each in results.items()
    }
    assert errors == {
        "test_fixture_then_crash": ("failed", {"body", "leak"}),
        "test_teardown_then_crash": ("failed", {"body", "tearDown"}),
        "test_skip_then_crash": ("failed", {"tearDown"}),
        "test_own_crash": ("crashed", {"body"} if REPORTS_AT_ONCE else set()),
        "test_own_crash_after_skip": ("crashed", set()),
        "test_three": ("failed", {"body", "tearDown", "cleanup"}),
        "test_fixture": ("failed", {"body", "tearDown", "leak"}),
        "test_expected": ("xfailed", set()),
        "test_two_finalizers": ("failed", {"leak", "cleanup"}),
    }
    assert len(results["test_own_crash_after_skip"]["signatures"]) == 1


@pytest.mark.slow
def test_tests_whose_class_cannot_be_set_up_need_a_rule_for_that_error(project):
    project.write(
        "t/test_a.py",
        """
        class TestA:
            def setup_class(cls): raise OSError("no server")
            def test_x(self): pass
            def test_y(self): pass
        """,
    )
    known(project, "test_a.py::TestA")
    first = project.run()
    assert "a rule needs a `message`" in first.stdout
    assert set(project.run("--baseline", first.folder).by_id("verdict").values()) == {"new"}
    known(project, "test_a.py::TestA", message="no server")
    assert project.call("report", first.folder, "--expectations", "known.yaml").code == 0


def as_the_first_release_wrote_it(folder):
    rows = [{k: v for k, v in row.items() if k != "signatures"} for row in read_results(folder)]
    (folder / "results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.slow
def test_a_baseline_and_written_rules_compare_the_errors(project):
    tests = "def test_same(): raise ValueError('after {} ms')\ndef test_other(): raise {}"
    project.write("t/test_a.py", tests.format(3, "ValueError('old')"))
    project.matrix()
    first = project.run()
    project.call("report", first.folder, "--write-expectations", "written.yaml")
    project.write("t/test_a.py", tests.format(40, "KeyError('another')"))
    expected = {"test_same": "known", "test_other": "new"}
    assert not_ok(project.run("--baseline", first.folder / "junit")) == expected
    as_the_first_release_wrote_it(first.folder)
    second = project.run("--baseline", first.folder)
    assert not_ok(second) == expected

    path = second.folder / "baseline" / "e.json.gz"
    stored = json.loads(gzip.decompress(path.read_bytes()))
    del stored["signatures"]
    path.write_bytes(gzip.compress(json.dumps(stored).encode()))
    assert "stored only the causes" in project.call("report", second.folder).stdout
    path.unlink()
    written = project.call(
        "report", second.folder, "--expectations", "written.yaml", folder=second.folder
    )
    assert not_ok(written) == expected


def test_only_an_entry_excuses_a_file_that_does_not_load_and_the_verdict_says_so(project):
    project.write("t/test_a.py", "import absent_module")
    project.write("t/test_b.py", PASSES)
    project.matrix()
    first = project.run()
    second = project.run("--baseline", first.folder)
    assert (second.code, not_ok(second)) == (1, {"test_a.py": "new"})
    known(project, "test_a.py")
    ran = project.call("report", second.folder, "--expectations", "known.yaml")
    assert (ran.code, "in 1 cell. 1 file did not load.\n" in ran.stdout) == (0, True), ran
