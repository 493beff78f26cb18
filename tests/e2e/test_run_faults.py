"""`run` on tests that crash, hang or spoil their process."""

import resource
import uuid
from collections import Counter
from functools import partial
from xml.etree import ElementTree

import pytest

from support.faults import processes_with, wrong_outcomes
from support.project import FAULTS, THIS_PYTHON


@pytest.mark.parametrize("restart", ["auto", "spawn"])
def test_every_fault_gets_the_outcome_in_its_name(project, restart):
    mark = uuid.uuid4().hex
    project.matrix(
        THIS_PYTHON | {"env": {"MARK": mark}},
        {"dir": str(FAULTS), "timeout": 4, "restart": restart},
    )
    ran = project.run("--workers", "4")
    assert (ran.code, len(ran.by_id()), wrong_outcomes(ran.results)) == (1, 35, {})
    assert processes_with(mark) == []
    messages = ran.by_name("message")
    assert "SIGSEGV" in messages["test_crashed__segfault"]
    for name in ("test_crashed__segfault", "test_timeout__holds_the_gil_and_ignores_signals"):
        assert f"in {name}" in messages[name]
    assert len(ElementTree.parse(ran.folder / "junit" / "e.xml").findall(".//testcase")) == 35
    assert sum(file.stat().st_size for file in ran.folder.rglob("*")) < 1_000_000


def test_hostile_tests_cost_only_themselves(project):
    mark = uuid.uuid4().hex
    project.matrix(
        THIS_PYTHON | {"env": {"MARK": mark}}, {"dir": str(FAULTS.parent / "hostile"), "timeout": 3}
    )
    ran = project.run("--workers", "3")
    assert (ran.code, len(ran.by_id()), wrong_outcomes(ran.results)) == (1, 25, {})
    assert processes_with(mark) == []
    assert (
        "in hangs_afterwards" in ran.by_name("message")["test_timeout__in_teardown_after_a_failure"]
    )


def test_a_crash_keeps_the_head_and_the_tail_of_its_own_output(project):
    project.write(
        "t/test_a.py",
        """
        import os
        def test_before():
            print("not mine")
        def test_it():
            print("first words", "x" * 5_000_000, "last words")
            os.abort()
        """,
    )
    project.matrix()
    result = project.run("--workers", "1").by_name()["test_it"]
    assert result["output"].startswith("first words")
    assert "last words" in result["message"]
    assert len(result["output"]) < 40_000


@pytest.mark.parametrize("mark", ["", "@pytest.mark.xfail"])
def test_a_sticky_error_replaces_the_process_even_if_it_was_expected(project, mark):
    project.write(
        "t/test_a.py",
        f"""
        import pytest
        spoilt = []
        {mark}
        def test_spoils():
            spoilt.append(1)
            raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")
        def test_next():
            assert not spoilt
        """,
    )
    project.matrix()
    assert project.run("--workers", "1").by_name("outcome")["test_next"] == "passed"


def test_a_retry_runs_alone_in_a_fresh_process(project):
    project.write(
        "t/test_a.py",
        """
        import os
        ran = []
        def test_first():
            ran.append(1)
        def test_needs_a_fresh_process():
            assert not ran
        def test_crashes_once():
            if not os.path.exists("crashed"):
                open("crashed", "w").close()
                os.abort()
        def test_always_fails():
            ran.append(1)
            raise Exception(len(ran))
        """,
    )
    project.matrix(suite={"retries": 2})
    results = project.run("--workers", "1", "--polluter-budget", "0").by_name()
    assert {
        name: (each["outcome"], each["verdict"], each["attempts"]) for name, each in results.items()
    } == {
        "test_first": ("passed", "ok", 1),
        "test_needs_a_fresh_process": ("passed", "flaky", 2),
        "test_crashes_once": ("passed", "flaky", 2),
        "test_always_fails": ("failed", "new", 3),
    }
    assert results["test_always_fails"]["message"] == "Exception: 1"


def test_a_test_whose_id_changes_between_processes_is_not_run_and_says_so(project):
    project.write(
        "t/test_a.py",
        """
        import os, pytest
        def test_crashes():
            os.abort()
        @pytest.mark.parametrize("pid", [os.getpid()])
        def test_unstable(pid):
            pass
        """,
    )
    project.matrix(suite={"restart": "spawn"})
    ran = project.run("--workers", "1")
    assert (ran.code, "give the test the same id" in ran.stdout) == (3, True)


def test_the_death_of_the_supervisor_is_incomplete_and_can_be_resumed(project):
    project.write(
        "t/test_a.py",
        """
        import os, psutil, time
        def test_it():
            if not os.path.exists("done"):
                open("done", "w").close()
                next(each for each in psutil.Process().parents() if "supervisor" in each.cmdline()).kill()
                time.sleep(600)
        """,
    )
    mark = uuid.uuid4().hex
    project.matrix(THIS_PYTHON | {"env": {"MARK": mark}})
    ran = project.run()
    assert (ran.code, ran.by_name("outcome")) == (3, {"test_it": "not-run"})
    assert project.resume(ran.folder).code == 0
    assert processes_with(mark) == []


@pytest.mark.parametrize("fault", ["raise RuntimeError('no more')", "os._exit(1)"])
def test_a_file_that_loads_only_once_leaves_its_other_tests_not_run(project, fault):
    project.write(
        "t/test_a.py",
        f"""
        import os
        if os.path.exists("crashed"):
            {fault}
        def test_first():
            open("crashed", "w").close()
            os.abort()
        def test_second(): pass
        """,
    )
    project.matrix(suite={"restart": "spawn"})
    ran = project.run("--workers", "1")
    assert ran.by_name("outcome") == {"test_first": "crashed", "test_second": "not-run"}
    assert ran.code == 3
    assert "could not be loaded again" in ran.by_name("message")["test_second"]


def test_a_test_that_pytest_only_sets_up_has_not_run(project):
    project.write("t/test_a.py", "def test_it(): assert 0")
    project.write("t/conftest.py", "def pytest_configure(config): config.option.setuponly = True")
    project.matrix()
    ran = project.run()
    assert (ran.code, ran.by_name("outcome")) == (3, {"test_it": "not-run"})


@pytest.mark.slow
def test_a_stopped_supervisor_is_woken_and_its_pause_is_no_timeout(project):
    project.write(
        "t/test_a.py",
        """
        import psutil
        def test_stops_it():
            next(each for each in psutil.Process().parents() if "supervisor" in each.cmdline()).suspend()
        def test_next(): pass
        """,
    )
    project.matrix(suite={"timeout": 2})
    ran = project.run("--workers", "1")
    assert (ran.code, list(ran.by_id("outcome").values())) == (0, ["passed"] * 2), ran


def test_a_file_whose_tests_all_hang_is_given_up(project):
    project.write(
        "t/test_a.py",
        """
        import pytest
        @pytest.mark.parametrize("n", range(30))
        def test_it(n):
            if n == 15: pytest.skip()
            if n != 9: pytest.fail("Timeout >600.0s")  # as pytest-timeout does
        """,
    )
    project.matrix()
    ran = project.run("--workers", "1")
    assert (ran.code, Counter(ran.by_id("outcome").values())) == (
        3,
        {"timeout": 19, "passed": 1, "skipped": 1, "not-run": 9},
    )
    assert "`max_timeouts`" in ran.by_name("message")["test_it[21]"]
    project.matrix(suite={"max_timeouts": 0})
    assert project.run("--workers", "1").code == 1


@pytest.mark.parametrize(("hard", "code"), [(4096, 0), (32, 3)])
def test_a_host_that_runs_out_of_descriptors_blames_no_test(project, hard, code):
    project.write(
        "t/test_a.py",
        """
        import os, resource, time, pytest
        @pytest.mark.parametrize("n", range(10))
        def test_needs_ten_workers(n):
            assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 32
            os.makedirs(f"met/{n}")
            while len(os.listdir("met")) < 10:
                time.sleep(0.05)
        """,
    )
    project.matrix(suite={"timeout": 60})
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (32, hard))
    process = project.start("run", "m.yaml", "--out", "out", "--workers", "10", preexec_fn=limit)
    ran = project.finish(process, "out")
    assert (ran.code, set(ran.by_id("verdict").values())) == (code, {"missing" if code else "ok"})
    assert ("Too many open files" in ran.stdout) == bool(code)


def test_a_test_is_not_blamed_for_the_descriptors_that_earlier_ones_leaked(project):
    project.write(
        "t/test_a.py",
        """
        import os, resource, pytest
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        def test_greedy():
            files = [open(os.devnull) for _ in range(200)]
        @pytest.mark.parametrize("n", range(10))
        def test_leaks(n):
            for _ in range(30):
                os.open(os.devnull, os.O_RDONLY)
        """,
    )
    project.matrix()
    ran = project.run("--workers", "1")
    assert list(ran.by_id("outcome").values()) == ["failed", *["passed"] * 10]
    assert "leak file descriptors" in ran.stdout


@pytest.mark.slow
def test_a_supervisor_that_never_answers_ends_its_suite_with_its_workers(project):
    project.write(
        "t/test_a.py",
        """
        import psutil, time
        def test_stops_it():
            next(each for each in psutil.Process().parents() if "supervisor" in each.cmdline()).suspend()
            time.sleep(600)
        """,
    )
    mark = uuid.uuid4().hex
    project.matrix(THIS_PYTHON | {"env": {"MARK": mark}})
    ran = project.run_after(
        "from orchestrator.execution import agent_connection as c;"
        " c.WAKE_SECONDS, c.GIVE_UP_SECONDS = 99, 4"
    )
    assert (ran.code, "has not answered" in ran.stdout, processes_with(mark)) == (3, True, [])
