"""`plan`, and the lock that it hands to the jobs."""

import pytest

from support.packages import make_wheel


@pytest.fixture
def lab(project):
    """Two cells."""
    project.matrix(axes={"env.X": ["a", "b"]})
    return project


def test_jobs_get_the_versions_of_the_plan_and_not_newer_ones(project, wheels):
    make_wheel(wheels, "kernels", "1.0")
    project.write(
        "t/test_a.py", "import kernels\ndef test_it(): assert kernels.__version__ == '1.0'"
    )
    environments = {
        "here": {"packages": ["kernels"]},
        "arm": {"packages": ["kernels"], "runs_on": ["ubuntu-24.04-arm"]},
        "broken": {"packages": ["absent"]},
    }
    project.write("m.yaml", {"environments": environments, "suites": {"s": {"dir": "t"}}})
    planned = project.call("plan", "m.yaml")
    assert (planned.code, "broken cannot be locked" in planned.stderr) == (3, True), planned
    assert "arm: locked for linux-aarch64" in planned.stderr
    here, arm = planned.lines[0]["include"]
    assert (here["runs_on"][0], arm["runs_on"]) == ("self-hosted", ["ubuntu-24.04-arm"])
    make_wheel(wheels, "kernels", "2.0")
    assert project.run("--cell", "here", "--shard", here["shard"], "--lock", here["lock"]).code == 0
    merged = project.call("merge", "run1", "--out", "all")
    assert (merged.code, "broken: it is in the plan" in merged.stdout) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--shards", "129"], "a plan holds at most 256\nUse --shards 128"),
        (["--lock", "m.yaml"], "m.yaml exists, and is not a lock file"),
    ],
)
def test_a_plan_that_cannot_be_made(lab, arguments, words):
    ran = lab.call("plan", "m.yaml", *arguments)
    assert (ran.code, ran.stdout, words in ran.stderr) == (2, "", True), ran
