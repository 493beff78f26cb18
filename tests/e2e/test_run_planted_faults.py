"""Exit 0 against the plain tools, on suites, faults, rules and baselines that a seed makes.

PLANTED_SEEDS=100-300 runs other seeds than CI does.
"""

import os
import random
import re
import subprocess
import sys

import pytest

from support.planted.oracle import Log, exits_with_other_output, left_out, unexcused
from support.planted.suites import WORKLOAD, generate
from support.project import THIS_PYTHON, absent

FIRST, LAST = map(int, os.environ.get("PLANTED_SEEDS", "1-2").split("-"))
RUNNERS = ["pytest", "gtest", "command"] * 4
PLAIN = {
    "pytest": [sys.executable, "-m", "pytest", "--continue-on-collection-errors"],
    "gtest": ["./program"],
    "command": ["sh", str(WORKLOAD / "script.sh")],
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("planted") / "program"
    build = ["g++", WORKLOAD / "program.cc", "-lgtest", "-pthread", "-o", path]
    try:
        subprocess.run(build, check=True)
    except (OSError, subprocess.CalledProcessError):
        absent("g++ or gtest is not installed")
    return path


def night(project, suites, log, *arguments):
    for suite in suites:
        suite.plant(project, suite.earlier_faults if log == "earlier.log" else suite.faults)
    keys = {suite.name: suite.keys(log) for suite in suites}
    project.write("m.yaml", {"environments": {"e": THIS_PYTHON}, "suites": keys})
    return project.run(*arguments)


def states(ran):
    found = re.findall(r"(?m)^(ok|failed|incomplete) +e +(\w+)", ran.stdout)
    states = {suite: state for state, suite in found}
    assert (ran.code == 0) == (set(states.values()) == {"ok"}), ran
    return states


def check(project, suite, is_green):
    folder = project.path / suite.name
    variables = project.variables | {"PLANTED_LOG": "plain.log", "PLANTED_PLAIN": "1"}
    code = subprocess.run(
        PLAIN[suite.runner], cwd=folder, env=variables, capture_output=True
    ).returncode
    plain, ours, earlier = (
        Log.read(folder / f"{each}.log") for each in ("plain", "run", "earlier")
    )
    assert plain.fired or not code, "the plain tool failed, and no planted fault did"
    wrong = unexcused(suite, ours, earlier)
    if not is_green:
        # On a busy machine, a short timeout can also catch a test that does not hang.
        may_be_red = suite.hangs or exits_with_other_output(ours, earlier)
        assert wrong or may_be_red, "it is red, and every failure has its excuse"
        return
    assert not wrong, "it is green, with a failure that nothing excuses"
    assert not left_out(suite, ours), "it is green, and tests did not run"
    if code and not any(fault.kind in ("abort", "hang") for fault in suite.faults):
        assert plain.fired <= ours.fired, "it is green, and never met a failure of the plain tool"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_suite_is_green_only_if_all_ran_and_each_failure_has_its_own_excuse(
    project, program, seed
):
    chance = random.Random(seed)
    suites = [generate(chance, f"s{number}", runner) for number, runner in enumerate(RUNNERS)]
    for suite in suites:
        suite.write(project, program)
    earlier = night(project, suites, "earlier.log", "--workers", "3")
    workers = str(chance.choice([1, 2, 4]))
    ran = night(project, suites, "run.log", "--workers", workers, "--baseline", earlier.folder)
    found = states(ran)
    faults = []
    for suite in suites:
        try:
            check(project, suite, found[suite.name] == "ok")
        except AssertionError as error:
            notable = [
                each for each in ran.results if each["suite"] == suite.name and each["cause"]
            ]
            shown = [[each.get(key) for key in ("id", "verdict", "signatures")] for each in notable]
            faults.append(f"{str(error).splitlines()[0]}\n{suite}\n{shown}")
    assert not faults, "\n\n".join(faults)

    project.call("report", ran.folder, "--write-expectations", "written.yaml")
    again = project.call("report", ran.folder, "--expectations", "written.yaml")
    assert "failed" not in states(again).values(), again
