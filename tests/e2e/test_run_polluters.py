"""Tests that fail only after other tests, and tests that leave torch's global state changed.

ALL_POLLUTERS=1 plants all ten polluters. CI plants three, since each takes a dozen runs to find.
"""

import os
import random

import pytest

from support.project import TORCH
from support.pull_requests import matrix_of

# What a polluter does, and what its victim asserts.
PLANTED = {
    "variable": ("os.environ['MODE'] = 'fast'", "'MODE' not in os.environ"),
    "folder": ("os.chdir('..')", "os.path.basename(os.getcwd()) == 't'"),
    "patch": ("math.tau = 6", "math.tau > 6"),
    "module": ("sys.modules['colorsys'] = None", "__import__('colorsys')"),
    "limit": ("sys.setrecursionlimit(900)", "sys.getrecursionlimit() > 900"),
    "context": ("decimal.getcontext().prec = 3", "decimal.Decimal(1234) + 0 == 1234"),
    "cache": ("SCALE.append(2); scale(); SCALE.pop()", "scale() == 1"),
    "umask": ("os.umask(0o177)", "os.umask(0o22) != 0o177"),
    "crash": ("FREED.append(1)", "not FREED or os.abort()"),
}
if not os.environ.get("ALL_POLLUTERS"):
    PLANTED = {name: PLANTED[name] for name in ("cache", "crash")}
HEAD = """
import decimal, functools, math, os, sys
SCALE, FREED, HALVES = [1], [], []
scale = functools.cache(lambda: SCALE[-1])
"""
ONE_POLLUTER = """
    import os
    def test_innocent(): pass
    def test_polluter(): os.environ["DIRTY"] = "1"
    def test_victim(): assert "DIRTY" not in os.environ
    """


def polluters(ran):
    failed = {name: each for name, each in ran.by_name().items() if each["cause"]}
    return {
        name: (each["verdict"], [id.partition("::")[2] for id in each["polluted_by"]])
        for name, each in failed.items()
    }


@pytest.mark.slow
def test_planted_polluters_are_named_and_a_flaky_test_stays_flaky(project):
    chance = random.Random(16)
    early = [f"def test_sets_{name}(): {code}" for name, (code, _) in PLANTED.items()]
    early += [f"def test_half_{n}(): HALVES.append({n})" for n in "12"]
    early += [f"def test_innocent_{n}(): pass" for n in range(5)]
    chance.shuffle(early)
    late = [
        "def test_flaky(): assert os.path.exists(__file__ + '~') or not open(__file__ + '~', 'w')"
    ]
    late += ["def test_needs_halves(): assert len(HALVES) < 2"]
    late += [f"def test_needs_{name}(): assert {check}" for name, (_, check) in PLANTED.items()]
    project.write("t/test_a.py", "\n".join([HEAD, *early, *late]))
    project.matrix(suite={"retries": 1, "workers": 1})
    found = polluters(ran := project.run())
    assert sorted(found.pop("test_needs_halves")[1]) == ["test_half_1", "test_half_2"]
    expected = {f"test_needs_{name}": ("new", [f"test_sets_{name}"]) for name in PLANTED}
    assert (ran.code, found) == (1, expected | {"test_flaky": ("flaky", [])}), ran


@pytest.mark.slow
def test_the_reports_name_the_polluter_and_repro_and_failed_run_it_first(project):
    project.write("t/test_a.py", ONE_POLLUTER)
    project.matrix(suite={"retries": 1, "workers": 1})
    expected = {"test_victim": ("new", ["test_polluter"])}
    ran = project.run()
    assert polluters(ran) == expected, ran
    reports = [ran.folder / name for name in ("summary.md", "junit/e.xml")]
    for text in (ran.stdout, *(each.read_text(encoding="utf-8") for each in reports)):
        assert "fails after test_a.py::test_polluter" in text
    again = project.call("repro", ran.folder, "--out", "r", folder="r")
    assert (again.code, list(again.by_name())) == (1, ["test_polluter", "test_victim"]), again
    failed = project.run("--failed", ran.folder)
    assert polluters(failed) == expected, failed
    project.write("t/test_a.py", ONE_POLLUTER.replace("test_polluter", "test_renamed"))
    assert project.run("--failed", failed.folder).code == 3
    project.write("t/test_a.py", ONE_POLLUTER.replace('["DIRTY"]', '["CLEAN"]'))
    assert project.run("--failed", failed.folder).code == 0


@pytest.mark.parametrize(("budget", "has_note"), [("0", False), ("0.001", True)])
def test_without_time_to_search_it_counts_as_flaky(project, budget, has_note):
    project.write("t/test_a.py", ONE_POLLUTER)
    project.matrix(suite={"retries": 1, "workers": 1})
    ran = project.run("--polluter-budget", budget)
    assert polluters(ran) == {"test_victim": ("flaky", [])}, ran
    assert ("ended early (--polluter-budget)" in ran.stdout) == has_note


@pytest.mark.slow
@pytest.mark.usefixtures("torch_python")
def test_each_test_that_leaves_torchs_global_state_changed_is_named(project):
    tests = """
        import pytest, torch, unittest
        class TestWithItsOwnDtype(unittest.TestCase):
            setUpClass = classmethod(lambda cls: torch.set_default_dtype(torch.float16))
            tearDownClass = classmethod(lambda cls: torch.set_default_dtype(torch.float32))
            def test_first(self): pass
            def test_last(self): pass
        def test_tidy():
            with torch.no_grad(), torch.device("meta"):
                torch.ones(1)
        def test_dtype(): torch.set_default_dtype(torch.float64)
        def test_puts_it_back(): torch.set_default_dtype(torch.float32)
        def test_grad(): torch.set_grad_enabled(False)
        def test_determinism(): torch.use_deterministic_algorithms(True)
        def test_matmul(): torch.set_float32_matmul_precision("medium")
        def test_threads(): torch.set_num_threads(2)
        def test_device(): torch.set_default_device("meta")
        def test_after_all(): pass
        """
    project.write("t/test_a.py", tests)
    project.matrix(TORCH | {"env": {"OMP_NUM_THREADS": 1}}, {"workers": 1})
    ran = project.run()
    left = {
        name: each["left_state"] for name, each in ran.by_name().items() if "left_state" in each
    }
    assert left == {
        "test_dtype": ["default dtype: torch.float32 -> torch.float64"],
        "test_grad": ["grad mode: on -> off"],
        "test_determinism": ["determinism: off -> on"],
        "test_matmul": ["matmul precision: highest -> medium"],
        "test_threads": ["threads: 1 -> 2"],
        "test_device": ["default device: cpu -> meta"],
    }
    assert (ran.code, "6 tests left torch's global state changed" in ran.stdout) == (0, True)


@pytest.mark.slow
def test_bisect_runs_the_polluter_first(project, repo):
    repo.commit({"test_a.py": ONE_POLLUTER.replace("def test_polluter", "def not_yet")})
    matrix_of(project, repo, retries=1, workers=1)
    good = project.run()
    culprit = repo.commit({"test_a.py": ONE_POLLUTER})
    runs = good.folder, project.run().folder
    found = project.call("bisect", *runs, "--test", "test_a.py::test_victim", "--json")
    assert found.lines[-1] == {"pin": "ops", "culprit": culprit}, found
