"""A device that dies during a run."""

import ctypes
import os
import sys
from collections import Counter

import pytest

from support.cards import TOY
from support.project import THIS_PYTHON, absent, wait_until


@pytest.mark.parametrize(("mask", "code"), [("0,1", 1), ("0", 3)])
def test_a_dead_device_is_retired_and_its_work_moves(project, cards, mask, code):
    project.write(
        "t/test_a.py",
        """
        import os, time, pytest
        @pytest.mark.parametrize("n", range(12))
        def test_it(n):
            time.sleep(0.1)
            if os.environ["TOY_MASK"] == "0":
                os.remove("../cards/0")
                raise RuntimeError("CUDA error: device-side assert triggered")
        """,
    )
    cards()
    ran = project.run(env={"TOY_MASK": mask})
    assert (ran.code, "device 0 was retired" in ran.stdout) == (code, True), ran
    assert sorted(ran.by_id("outcome").values()) == [
        "failed",
        *["passed" if code == 1 else "not-run"] * 11,
    ]


def test_an_integrated_gpu_that_takes_the_number_of_a_lost_card_gets_no_test(project):
    names = project.write("names", "Arc\nUHD\n")
    project.write(
        "t/test_a.py",
        """
        def test_first():
            open("../names", "w").write("UHD")
            raise RuntimeError("UR_RESULT_ERROR_DEVICE_LOST")
        def test_second(): pass
        """,
    )
    listing = {"command": ["cat", str(names)], "pattern": "(?P<name>.+)"}
    toy = {"mask": "TOY_MASK", "devices": [listing], "integrated": "UHD"}
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends={"toy": toy})
    ran = project.run()
    assert ran.by_name("outcome") == {"test_first": "failed", "test_second": "not-run"}, ran


def test_a_card_that_is_listed_but_fails_its_health_command_is_retired(project, cards):
    project.write(
        "t/test_a.py",
        """
        def test_first():
            open("../cards/0", "w").write("ECC errors")
            raise RuntimeError("CUDA error: device-side assert triggered")
        def test_second(): pass
        """,
    )
    health = ["sh", "-c", f"! grep . '{project.path}/cards/'$TOY_MASK >&2"]
    backends = {"toy": TOY["toy"] | {"health": health}}
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends=backends)
    ran = project.run(env={"TOY_MASK": "0"})
    assert (ran.code, "its health command failed: ECC errors" in ran.stdout) == (3, True), ran
    assert ran.by_name("outcome") == {"test_first": "failed", "test_second": "not-run"}


DIES_AT_ITS_FIFTH_TEST = """
    import os, time, pytest
    CARD = f"../cards/{os.environ['TOY_MASK']}"
    @pytest.mark.parametrize("n", range(40))
    def test_it(n):
        if CARD.endswith("1"):
            open("count", "a").write("x")
            if os.path.getsize("count") == 5:
                os.remove(CARD)
        if not os.path.exists(CARD):
            SYMPTOM
        time.sleep(0.05)
    """


@pytest.mark.parametrize(
    ("symptom", "blamed"),
    [("pytest.skip()", 0), ("pytest.xfail()", 0), ("os.abort()", 1), ("raise Exception", 1)],
)
def test_nothing_from_a_dead_card_stands_but_the_failure_under_which_it_died(
    project, cards, symptom, blamed
):
    project.write("t/test_a.py", DIES_AT_ITS_FIFTH_TEST.replace("SYMPTOM", symptom))
    cards({"tests": "test_a.py"})
    ran = project.run(env={"TOY_MASK": "0,1"})
    verdicts = Counter((each["verdict"], each["outcome"] == "passed") for each in ran.results)
    assert +verdicts == +Counter({("ok", True): 40 - blamed, ("new", False): blamed})
    assert (ran.code, "device 1 was retired" in ran.stdout) == (blamed, True), ran
    assert set(ran.by_id("attempts").values()) == {1}


def test_skips_of_the_last_card_are_not_run_and_resume_runs_them(project, cards):
    project.write("t/test_a.py", DIES_AT_ITS_FIFTH_TEST.replace("SYMPTOM", "pytest.skip()"))
    cards({"tests": "test_a.py"})
    ran = project.run(env={"TOY_MASK": "1"})
    outcomes = Counter(ran.by_id("outcome").values())
    assert (ran.code, outcomes) == (3, {"passed": 4, "not-run": 36})
    assert "no device is left" in ran.by_name("message")["test_it[39]"]
    assert Counter(project.resume(ran.folder).by_id("outcome").values()) == {"passed": 40}


def test_a_file_that_skips_itself_on_a_dead_card_runs_elsewhere(project, cards):
    project.write(
        "t/test_a.py",
        """
        import os, pytest
        if not os.path.exists("died"):
            os.rename(f"../cards/{os.environ['TOY_MASK']}", "died")
            pytest.skip("no card", allow_module_level=True)
        def test_it(): pass
        """,
    )
    cards()
    ran = project.run("--workers", "1")
    assert (ran.code, ran.by_name("outcome")) == (0, {"test_it": "passed"})


def test_a_healthy_card_with_many_skips_is_seldom_probed(project, cards):
    project.write(
        "t/test_a.py",
        """
        import pytest
        @pytest.mark.parametrize("n", range(500))
        def test_it(n):
            if n: pytest.skip()
        """,
    )
    health = ["sh", "-c", f"echo >> '{project.path}/probes'"]
    project.matrix(
        THIS_PYTHON | {"backend": "toy"}, backends={"toy": TOY["toy"] | {"health": health}}
    )
    ran = project.run(env={"TOY_MASK": "0"})
    assert (ran.code, Counter(ran.by_id("outcome").values())) == (0, {"passed": 1, "skipped": 499})
    assert 2 <= (project.path / "probes").stat().st_size <= 10


def test_an_exception_in_a_probe_ends_the_job_and_retires_nothing(project, cards):
    project.write("t/test_a.py", "def test_it(): pass")
    cards({"tests": "test_a.py"})
    ran = project.run_after("from orchestrator.hardware import health; health.inside_mask = None")
    assert (ran.code, "a device could not be probed" in ran.stdout) == (3, True), ran
    assert "retired" not in ran.stdout


@pytest.mark.slow
def test_a_worker_that_survives_sigkill_is_reported_and_its_card_is_not_used_again(project, cards):
    project.write(
        "t/test_a.py",
        """
        import os, time, pytest
        def test_stuck():
            open("pid.new", "w").write(str(os.getpid()))
            os.rename("pid.new", "pid")
            time.sleep(600)
        def test_next(): pass
        """,
    )
    cards({"timeout": 2, "restart": "spawn"})
    process = project.start("run", "m.yaml", "--out", "out", "--workers", "1")
    wait_until((project.path / "t/pid").exists)
    # Its parent cannot see the end of a traced process before its tracer has, as with a driver.
    pid, seize = int((project.path / "t/pid").read_text()), 0x4206
    if ctypes.CDLL(None).ptrace(seize, pid, 0, 0):
        process.kill()
        absent("a process cannot be traced here")
    try:
        ran = project.finish(process, "out")
    finally:
        os.waitpid(pid, 0)
    stuck, following = ran.by_name().values()
    assert (stuck["outcome"], "could not be killed" in stuck["message"]) == ("timeout", True)
    assert (following["outcome"], stuck["device"], following["device"]) == ("passed", "0", "1")
    assert "device 0 was retired" in ran.stdout


def test_the_report_of_a_command_on_a_dead_card_does_not_stand(project, cards):
    project.write(
        "t/report.py",
        """
        import os
        cases = '<testcase name="cpu"/><testcase name="device"><failure/></testcase>'
        if os.environ["TOY_MASK"] == "0":
            os.remove("../cards/0")
            cases = '<testcase name="cpu"/>'
        open("out.xml", "w").write(f"<testsuite>{cases}</testsuite>")
        """,
    )
    cards({"runner": "command", "command": [sys.executable, "report.py"]})
    ran = project.run("--workers", "1")
    assert (ran.code, ran.by_name("device")) == (1, {"cpu": "1", "device": "1"}), ran


def test_a_list_of_tests_that_only_a_dead_card_gave_is_never_complete(project, cards):
    project.write(
        "t/test_a.py",
        """
        import os
        def test_cpu(): pass
        if os.environ["TOY_MASK"] == "0":
            os.remove("../cards/0")
        else:
            def test_device(): pass
        """,
    )
    cards({"tests": "test_a.py"})
    ran = project.run(env={"TOY_MASK": "0"})
    assert (ran.code, "test_a.py may have more tests" in ran.stdout) == (3, True), ran
    resumed = project.resume(ran.folder, "--workers", "1")
    assert (resumed.code, resumed.by_name("device")) == (0, {"test_cpu": "0", "test_device": "1"})
