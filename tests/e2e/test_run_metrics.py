"""Numbers, against a baseline and against the base, and in `compare`, `history` and `bisect`."""

import pytest

from orchestrator.pipeline.failed_tests import failed_or_missing
from orchestrator.pipeline.judge import judged
from orchestrator.reproduce.from_results import reproducer_of
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from support import models
from support.models import LATENCY
from support.packages import make_wheel
from support.project import THIS_PYTHON


def test_a_drop_counts_only_when_it_is_measured_again(project):
    models.plan(project, Same=10, Slower=10, Outlier=10, Lucky=10)
    project.matrix(
        suite=models.suite(project, ["Same", "Slower", "Outlier", "Lucky"], metrics=LATENCY)
    )
    before = project.run()
    models.plan(project, Same=10.2, Slower=[13, 12, 30, 12.5], Outlier=[20, 10], Lucky=[5, 10])
    ran = project.run("--baseline", before.folder)
    assert (ran.code, ran.by_id("cause")) == (
        1,
        {"Same": None, "Slower": "performance", "Outlier": None, "Lucky": None},
    )
    assert (
        sorted(models.calls(project)) == ["Lucky"] * 2 + ["Outlier"] * 2 + ["Same"] + ["Slower"] * 4
    )
    numbers = {id: each["abs_latency"] for id, each in ran.by_id("metrics").items()}
    assert numbers == {"Same": 10.2, "Slower": 12.5, "Outlier": 10, "Lucky": 10}
    slower = ran.by_id()["Slower"]
    assert (slower["verdict"], slower["attempts"], slower["metrics_before"]) == (
        "new",
        1,
        {"abs_latency": 10},
    )
    mean = "geometric mean 1.063x over 4 tests"
    summary = (ran.folder / "summary.md").read_text("utf-8")
    assert (
        mean in ran.said and mean in summary and "| Slower | 10 | 12.5 | 1.25x | worse" in summary
    )
    assert 'type="performance"' in (ran.folder / "junit/e.xml").read_text()

    compared = project.call("compare", before.folder, ran.folder, "--json").lines
    ratios = {each.get("id"): round(each["ratio"], 3) for each in compared if "ratio" in each}
    assert ratios == {"Slower": 1.25, "Same": 1.02, "Outlier": 1, "Lucky": 1, None: 1.063}
    assert mean in project.call("compare", before.folder, ran.folder).stdout


@pytest.mark.slow
def test_a_drop_is_reproduced_and_stays_failed_until_it_is_mended(project):
    models.plan(project, A=10)
    project.matrix(suite=models.suite(project, "A", metrics=LATENCY))
    before = project.run()
    models.plan(project, A=20)
    ran = project.run("--baseline", before.folder)
    project.write("bug.md", project.call("issue", ran.folder).stdout)
    assert "Reproduced" in project.call("repro", "bug.md", "--trust").said
    assert project.run("--failed", ran.folder).by_id("cause") == {"A": "performance"}
    assert project.run("--baseline", ran.folder).by_id("verdict") == {"A": "ok"}
    project.write("known.yaml", "rules: [{tests: A, expect: fail, cause: performance}]")
    project.matrix(suite=models.suite(project, "A", metrics=LATENCY, expectations="known.yaml"))
    assert project.run("--baseline", before.folder).by_id("verdict") == {"A": "known"}
    assert project.call("skips", "audit", "m.yaml", "--repeat", "1", "--json").lines == []
    models.plan(project, A=10)
    assert project.run("--failed", ran.folder).by_id("verdict") == {"A": "fixed"}


@pytest.mark.slow
def test_a_drop_that_was_not_measured_again_is_never_green_and_resume_settles_it(project):
    models.plan(project, A=10, B=10)
    project.matrix(suite=models.suite(project, "AB", metrics=LATENCY))
    before = project.run()
    record = before.folder / "run.json"
    record.write_text(record.read_text().replace('"cpu": "', '"cpu": "an older '))
    models.plan(project, A=[20, 10], B=[20, "exits"])
    shard = project.run("--shard", "1/1")
    merged = project.call(
        "merge", shard.folder, "--baseline", before.folder, "--out", "all", folder="all"
    )
    assert (merged.code, merged.by_id("verdict")) == (3, {"A": "ok", "B": "ok"})
    assert "2 metrics looked worse, and must be measured again" in merged.said
    assert "come from different hardware: cpu" in merged.said
    assert set(failed_or_missing(RunFolder.open(merged.folder)).references["e"]["s"]) == {"A", "B"}
    resumed = project.resume("all")
    assert (
        resumed.code == 3 and "could not be measured often enough: abs_latency of B" in resumed.said
    )
    assert "B reported no metric when it was measured again (failed: the command" in resumed.said
    assert resumed.by_id("metrics")["A"]["abs_latency"] == 10


def test_numbers_come_from_properties_and_patterns_and_repeats_give_a_median(project):
    project.write(
        "t/test_a.py",
        """
        import os
        def test_it(record_property):
            with open("count", "a") as file:
                file.write("x")
            record_property("ms", [9, 30, 10][os.path.getsize("count") - 1])
            record_property("device", "cpu")
            print("rate: 1 images/s", "x" * 50_000, "rate: 2.5e2 images/s", "x" * 50_000, sep="\\n")
        def test_without(): pass
        """,
    )
    metrics = {
        "ms": {"better": "lower"},
        "rate": {"better": "higher", "pattern": r"rate: (\S+)"},
        "misspelt": {"better": "lower"},
    }
    project.matrix(suite={"metrics": metrics})
    ran = project.run("--repeat", "3")
    result = ran.by_name()["test_it"]
    assert (result["metrics"], result["spread"]) == (
        {"ms": 10, "rate": 250},
        {"ms": 2.1, "rate": 0},
    )
    assert "metrics" not in ran.by_name()["test_without"]
    assert "median of 3, spread 210.0%" in ran.said
    assert ran.code == 3 and "no test reported the metric 'misspelt'" in ran.said
    project.write("t/test_a.py", "def test_it(record_property): record_property('ms', 1e999)")
    again = project.run("--baseline", ran.folder, "-k", "test_it")
    assert again.code == 3 and "reported before: ms, rate of test_a.py::test_it" in again.said


def test_a_lost_number_is_missed_again_without_the_baseline(project):
    suite = {"runner": "command", "command": "cat {test}", "tests": ["a"]}
    project.matrix(suite=suite | {"metrics": {"ms": {"better": "lower", "pattern": r"ms (\d+)"}}})
    project.write("t/a", "ms 10")
    before = project.run()
    project.write("t/a", "nothing")
    lost = project.run("--baseline", before.folder)
    again = project.run("--failed", lost.folder)
    assert again.code == 3 and "reported before: ms of a" in again.said, again
    folder = RunFolder.open(again.folder)
    assert failed_or_missing(folder).references == {"e": {"s": {"a": {"ms": 10}}}}
    (results,) = judged(folder, "e", "s", read_journal(folder.journal("e", "s")))
    assert reproducer_of(folder.record, results, {}).references == {"a": {"ms": 10}}


def in_repo(project, repo, tests, commit="main", **keys):
    sources = {"lib": {"url": str(repo.path), "commit": commit}}
    suite = models.suite(project, tests, source="lib", dir=".", metrics=LATENCY, **keys)
    project.matrix({**THIS_PYTHON, "sources": sources}, suite)


@pytest.mark.slow
def test_a_change_is_measured_in_turns_with_its_base(project, repo):
    base = repo.commit(models.files(Same=10, Slower=["exits", 10], Noisy=[5, 10], Added="silent"))
    repo.commit(models.files(Same=10, Slower=12, Noisy=10, Added=100))
    in_repo(project, repo, ["Same", "Slower", "Noisy", "Added"], base)
    ran = project.run("--commit", "lib=main", "--compare-base")
    assert (ran.code, [id for id, cause in ran.by_id("cause").items() if cause]) == (
        1,
        ["Slower"],
    ), ran
    assert ran.by_id()["Slower"]["base"] == "passed"
    assert "Broken by this change" in (ran.folder / "summary.md").read_text("utf-8")
    lines = [each for each in (project.path / "calls").read_text().splitlines() if "Slower" in each]
    sides = "".join("C" if each == lines[0] else "B" for each in lines)
    assert sides == "CBB" + "BC" + "CB" + "BC"


@pytest.mark.slow
def test_bisect_finds_the_commit_at_which_a_number_got_worse_past_an_outlier(project, repo):
    plans = [10, [30, 10], "exits", 13]
    commits = [repo.commit(models.files(A=each, padding="x" * at)) for at, each in enumerate(plans)]
    in_repo(project, repo, "A", params={"dtype": ["a", "b"]}, args=["{dtype}"])

    def bisect(test, good, bad, *more):
        ends = ("--source", "lib", "--good", good, "--bad", bad)
        return project.call("bisect", "m.yaml", *ends, "--test", test, "--json", *more)

    ran = bisect("A[b]", commits[0], "main", "--metric", "abs_latency")
    assert ran.lines[-1] == {"pin": "lib", "culprit": None, "candidates": commits[2:]}, ran
    assert "abs_latency is 10, the median of 30, 10, 10" in ran.said
    assert (
        "abs_latency: A[a], A[b]" in bisect("A", commits[0], "main", "--metric", "abs_latency").said
    )
    assert (
        "only abs_latency, batch_size" in bisect("A[a]", commits[0], "main", "--metric", "ms").said
    )


@pytest.mark.slow
def test_bisect_finds_the_nightly_at_which_a_number_got_worse(project, wheels):
    versions = [f"1.0.dev2026010{day}" for day in range(1, 5)]
    for version, rate in zip(versions, [100, 99, 70, 71], strict=True):
        make_wheel(wheels, "kernels", version, {"kernels/__main__.py": f"print('rate', {rate})"})
    metrics = {"rate": {"better": "higher", "pattern": r"rate (\d+)"}}
    suite = {"runner": "command", "command": "python -m kernels", "dir": ".", "metrics": metrics}
    project.matrix({"packages": [f"kernels=={versions[-1]}"]}, suite)
    ends = ("--package", "kernels", "--good", versions[0], "--bad", versions[-1])
    ran = project.call("bisect", "m.yaml", *ends, "--test", "s", "--metric", "rate", "--json")
    assert ran.lines[-1] == {"pin": "kernels", "culprit": versions[2]}, ran
