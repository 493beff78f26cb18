"""`plan`, and the lock that it hands to the jobs."""

import json

import pytest

from orchestrator.model.base import digest
from support.changes import BREAKING, Package
from support.packages import make_wheel
from support.project import THIS_PYTHON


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
    assert (merged.code, "broken: the cell is in the plan" in merged.stdout) == (3, True)


@pytest.mark.slow
def test_overrides_are_resolved_once_for_all_jobs(project, repo):
    repo.commit({"t/test_a.py": "def test_it(): pass\ndef test_old(): assert 0"})
    repo.git("checkout", "-qb", "change")
    planned = repo.commit({"t/test_a.py": "def test_it(): assert 0\ndef test_old(): assert 0"})
    source = {"url": str(repo.path), "commit": "main"}
    project.matrix(THIS_PYTHON | {"sources": {"p": source}}, {"dir": "{workspace}/p/t"})

    def plan(*arguments):
        (job,) = project.call("plan", "m.yaml", *arguments).lines[0]["include"]
        return job, json.loads((project.path / "plan.lock").read_text())

    compared, _ = plan("--commit", "p=change", "--compare-base")
    repo.commit({"t/test_a.py": "def test_it(): pass"})
    ran = project.run("--lock", "plan.lock")
    assert ran.by_name("verdict") == {"test_it": "new", "test_old": "known"}, ran
    assert ran.record["locks"]["e"]["commits"] == {"p": planned}
    assert ran.record["plan_pins"] == compared["pins"]
    moved, _ = plan("--commit", "p=change", "--compare-base")
    plain, lock = plan()
    assert len({compared["pins"], moved["pins"], plain["pins"]}) == 3
    ((platform, entry),) = lock["cells"]["e"].items()
    assert ("overrides" in lock, set(entry)) == (False, {"made", "inputs", "lock"})
    # The keys and the digest of the first release.
    assert set(plain) == {"cell", "shard", "runs_on", "artifact", "lock", "pins"}
    assert plain["pins"] == digest({"e": {platform: entry["lock"]}})


def test_a_passed_secret_in_an_override_stays_out_of_the_lock(project):
    project.write("t/test_a.py", "import os\ndef test_it(): assert len(os.environ['AUTH']) == 13")
    project.matrix(THIS_PYTHON | {"pass_env": ["TOKEN"]})
    project.variables["TOKEN"] = "open-sesame"
    assert project.call("plan", "m.yaml", "--env", "AUTH=a:open-sesame").code == 0
    assert "sesame" not in (project.path / "plan.lock").read_text()
    assert project.run("--lock", "plan.lock").code == 0


def test_cells_that_share_a_wheel_share_its_build_job(project, repo, wheels):
    (package := Package(repo)).propose(BREAKING)
    matrix = package.matrix(runs_on=["card"], build_runs_on=["big"])
    matrix["environments"]["plain"] = {}
    matrix["suites"]["s"] = {"dir": "."}
    project.write("m.yaml", matrix | {"axes": {"env.USE_X": [0, 1], "env.SEED": [0, 1]}})
    flags = ["--commit", "project=refs/pull/7/head", "--compare-base", "--builds", "builds.json"]
    planned = project.call("plan", "m.yaml", *flags)
    builds = json.loads((project.path / "builds.json").read_text())["include"]
    assert [(each["cells"], each["runs_on"]) for each in builds] == [
        ([f"e+USE_X={x}+SEED={seed}" for seed in "01"], ["big"]) for x in "01"
    ], planned
    needed = {job["cell"]: job["wheels"] for job in planned.lines[0]["include"] if "wheels" in job}
    assert needed == {cell: each["artifact"] for each in builds for cell in each["cells"]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--shards", "129"], "a plan can have at most 256\nUse --shards 128"),
        (["--lock", "m.yaml"], "m.yaml exists, and is not a lock file"),
        (["--lock", "m.lock", "--env", "A=1"], "m.lock is the matrix's own lock"),
        (["--builds", "m.yaml"], "--builds would overwrite m.yaml"),
        (["--compare-base"], "Add an override, such as --commit"),
        (["--commit", "absent=main"], "no selected cell has the source 'absent'"),
    ],
)
def test_a_plan_that_cannot_be_made(lab, arguments, words):
    ran = lab.call("plan", "m.yaml", *arguments)
    assert (ran.code, ran.stdout, words in ran.stderr) == (2, "", True), ran
    assert [each.name for each in lab.path.iterdir()] == ["m.yaml"]
