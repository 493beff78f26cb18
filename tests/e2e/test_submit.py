"""`submit` on a real Slurm cluster of two nodes."""

import contextlib
import os
import signal
import sys
import uuid
from collections import Counter

import pytest

from support.changes import BREAKING, UNBUILDABLE, Package
from support.faults import processes_with
from support.project import THIS_PYTHON, wait_until
from support.slurm import running_cluster

# While the file `hold` exists, each process waits in its second test.
SUITE = """
    import os, time, pytest
    begun = []
    @pytest.mark.parametrize("n", range(12))
    def test_it(n):
        job, node = os.environ.get("SLURM_JOB_ID"), os.environ.get("SLURMD_NODENAME")
        begun.append(n)
        with open(os.path.join(os.environ["NOTES"], "log"), "a") as log:
            log.write(f"{os.environ.get('SIDE')}:{n} {node}\\n")
        while len(begun) == 2 and os.path.exists(os.path.join(os.environ["NOTES"], "hold")):
            open(os.path.join(os.environ["NOTES"], f"waiting-{job}"), "w").close()
            time.sleep(0.05)
        assert (n, os.environ.get("SIDE")) != (7, "b")
    """
OTHERS = """
    import os, pytest
    def test_crashes(): os.abort()
    @pytest.mark.skip
    def test_skipped(): pass
    """
COMPARED = ("cell", "suite", "id", "outcome", "verdict", "cause", "attempts")


@pytest.fixture(scope="module")
def slurm():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(slurm, project):
    project.variables |= slurm.variables
    yield slurm
    slurm.clear()


def write_suite(project, environment=THIS_PYTHON, env=None, **top):
    project.write("t/test_a.py", SUITE)
    project.write("hold", "")
    variables = {"NOTES": str(project.path), **(env or {})}
    passed = ["SLURM_JOB_ID", "SLURMD_NODENAME"]
    project.matrix(environment | {"env": variables, "pass_env": passed}, **top)


@pytest.fixture
def submit(project, cluster):
    with contextlib.ExitStack() as stack:

        def start(*arguments, env=None):
            process = project.start("submit", "m.yaml", "--out", "out", *arguments, env=env)
            stack.callback(process.kill)
            return process

        yield start


def waiting_jobs(project, process, count):
    def waiting():
        assert process.poll() is None, project.finish(process)
        jobs = sorted(path.name.partition("-")[2] for path in project.path.glob("waiting-*"))
        return len(jobs) >= count and jobs

    return wait_until(waiting, 90)


def starts(project):
    return [line.split() for line in (project.path / "log").read_text().splitlines()]


def essence(ran):
    return sorted([str(each[field]) for field in COMPARED] for each in ran.results)


@pytest.mark.slow
@pytest.mark.parametrize("how", [[], ["--full", "--signal=KILL"]], ids=["cancelled", "killed"])
def test_a_job_killed_midway_changes_no_result(project, cluster, submit, wheels, how):
    project.use_empty_cache()
    write_suite(project, {"kind": "venv"}, axes={"env.SIDE": ["a", "b"]})
    project.write("t/test_b.py", OTHERS)
    project.write("t/test_c.py", "import absent")
    process = submit("--shards", "2")
    victim = waiting_jobs(project, process, 4)[0]
    cluster.ask("scancel", *how, victim)
    wait_until(lambda: victim not in cluster.jobs())
    (project.path / "hold").unlink()
    merged = project.finish(process, "out")
    assert (merged.code, merged.stderr.count("did not finish; submitted again")) == (1, 1), merged
    assert {node for _, node in starts(project)} == {"n1", "n2"}
    # Only the test that was under way began twice.
    assert Counter(Counter(test for test, _ in starts(project)).values()) == {1: 23, 2: 1}
    alone = project.run()
    assert (alone.code, len(alone.results)) == (1, 30)
    assert essence(merged) == essence(alone)


@pytest.mark.slow
def test_each_job_stays_inside_the_devices_that_it_was_granted(project, cluster, submit):
    toy = {"mask": "TOY_MASK", "devices": [sys.executable, "-c", "print(0); print(1)"]}
    settings = {"gres": "gpu:toy:1", "constraint": "cards", "time": "10:00"}
    write_suite(project, THIS_PYTHON | {"backend": "toy", "slurm": settings}, backends={"toy": toy})
    # The login node's mask says nothing about a compute node.
    process = submit("--shards", "2", env={"TOY_MASK": "7"})
    waiting_jobs(project, process, 2)
    assert cluster.jobs("%N/%l") == ["n2/10:00"] * 2
    (project.path / "hold").unlink()
    merged = project.finish(process, "out")
    assert (merged.code, Counter(merged.by_id("device").values())) == (0, {"0": 6, "1": 6}), merged
    for journal in project.path.glob("out/shards/*/results.jsonl"):
        assert {journal.read_text().count(f'"device": "{card}"') for card in "01"} == {0, 6}


@pytest.mark.slow
def test_ctrl_c_cancels_running_and_waiting_jobs_and_submit_goes_on_later(project, cluster, submit):
    mark = uuid.uuid4().hex
    write_suite(project, THIS_PYTHON | {"slurm": {"exclusive": True}}, {"MARK": mark})
    process = submit("--shards", "3", "--workers", "1")
    waiting_jobs(project, process, 2)
    assert sorted(cluster.jobs("%T")) == ["PENDING", "RUNNING", "RUNNING"]
    assert project.call("submit", "out").code == 2
    process.send_signal(signal.SIGINT)
    stopped = project.finish(process)
    assert (stopped.code, "cancelled 3 jobs" in stopped.stderr) == (130, True), stopped
    assert "To resume: orchestrate submit out" in stopped.stderr
    wait_until(lambda: not cluster.jobs() and not processes_with(mark))
    (project.path / "hold").unlink()
    merged = project.call("submit", "out", folder="out")
    assert (merged.code, len(merged.by_id()), len(starts(project))) == (0, 12, 14), merged


@pytest.mark.slow
def test_a_shard_that_is_given_up_is_named(project, cluster, submit):
    write_suite(project)
    process = submit("--restarts", "0")
    cluster.ask("scancel", *waiting_jobs(project, process, 1))
    merged = project.finish(process, "out")
    assert (merged.code, "gave up after 1 job" in merged.stderr) == (3, True), merged
    assert "shard 1/1" in merged.stdout and "did not finish" in merged.stdout


def test_one_job_builds_for_shards_that_each_have_their_own_cache(
    project, cluster, submit, repo, wheels
):
    (package := Package(repo)).propose(BREAKING)
    matrix = package.matrix(slurm={"constraint": "cards"}, build_slurm={"constraint": "plain"})
    project.write("m.yaml", matrix)
    # Python reads this file in each job, before the orchestrator looks for its cache.
    own_cache = """
        import os
        if job := os.environ.get("SLURM_JOB_ID"):
            os.environ["ORCHESTRATOR_CACHE_DIR"] = os.path.join(os.environ["CACHES"], job)
        """
    site = project.write("site/sitecustomize.py", own_cache).parent
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    flags = ["--shards", "2", "--commit", "project=refs/pull/7/head", "--compare-base"]
    process = submit(*flags, env={"PYTHONPATH": path, "CACHES": str(project.path / "caches")})
    merged = project.finish(process, "out")
    assert (merged.code, package.builds) == (1, ["bad", "good"]), merged
    assert len(list(project.path.glob("caches/*/builds"))) == 3
    verdicts = merged.by_name("verdict")
    assert (verdicts["test_value"], verdicts["test_inherited"]) == ("new", "known")
    scripts = [each.read_text() for each in project.path.glob("out/slurm/*_submission.sh")]
    assert sorted("--constraint=plain" in each for each in scripts) == [False, False, True]


def test_a_killed_build_is_repeated_and_a_failed_one_is_the_result(
    project, cluster, submit, repo, wheels
):
    package = Package(repo)
    repo.commit(UNBUILDABLE)
    project.write("m.yaml", package.matrix())
    package.hold.touch()
    process = submit("--shards", "2")
    wait_until(lambda: package.builds or process.poll() is not None)
    (build,) = cluster.jobs()
    cluster.ask("scancel", build)
    wait_until(lambda: build not in cluster.jobs())
    package.hold.unlink()
    merged = project.finish(process, "out")
    assert (merged.code, package.builds, cluster.jobs()) == (3, ["unbuildable"] * 2, []), merged
    assert (merged.stderr.count(" as job "), merged.stderr.count("not submitted")) == (2, 2)
    assert "no such kernel" in merged.record["problems"]["e"]
    assert "its build job failed" in merged.stdout


@pytest.mark.slow
def test_refused_settings_leave_no_job_behind(project, cluster, submit):
    write_suite(project, axes={"slurm.partition": ["all", "absent"]})
    ran = project.finish(submit())
    assert (ran.code, "Slurm refused a job of e+slurm.partition=absent" in ran.stderr) == (3, True)
    wait_until(lambda: not cluster.jobs())


@pytest.mark.parametrize(
    ("environment", "code", "words"),
    [
        ({"slurm": {"comment": "a\nb"}}, 2, "slurm.comment must be one line"),
        ({"slurm": {"job_name": "mine"}}, 2, "slurm.job_name is reserved for `submit`"),
        ({"build_slurm": {"wait": True}}, 2, "build_slurm.wait is reserved for `submit`"),
        ({"os": "windows"}, 2, "e needs windows"),
        ({}, 3, "sbatch, squeue, scancel, srun cannot be found"),
    ],
)
def test_what_cannot_be_submitted_is_refused_before_anything_is_made(
    project, environment, code, words
):
    write_suite(project, THIS_PYTHON | environment)
    ran = project.call("submit", "m.yaml", "--out", "out", env={"PATH": str(project.path)})
    assert (ran.code, words in ran.stderr, (project.path / "out").exists()) == (code, True, False)


def test_a_users_file_in_the_out_folder_is_named_before_any_job_runs(project):
    project.write("t/test_a.py", "def test_it(): pass")
    project.write("night/summary.md", "mine")
    project.matrix()
    ran = project.call("submit", "m.yaml", "--out", "night")
    assert (ran.code, "the run would overwrite night" in ran.stderr) == (2, True), ran
    assert [each.name for each in (project.path / "night").iterdir()] == ["summary.md"]
