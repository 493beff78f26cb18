"""Models as ordinary tests: `params`, `{out}`, `artifacts`, `csv` and expected CSVs."""

import json
import subprocess
import sys

import pytest

from support import models
from support.reproducers import run_plain_steps

DTYPES = {"dtype": ["float32", {"amp_bf16": ["amp", "--amp-dtype", "bfloat16"]}]}
WITH_DTYPES = {"params": DTYPES, "args": ["--{dtype}"]}


def states(ran):
    return {id: (each["outcome"], each["verdict"]) for id, each in ran.by_id().items()}


def test_each_model_runs_at_each_point_and_is_judged_by_its_row_and_the_expected_csv(project):
    plan = {
        "Good": 5,
        "Wrong": "fail_accuracy",
        "Known": "fail_to_run",
        "Mended": 5,
        "Big": "pass_due_to_skip",
        "Slow": "timeout",
        "Dies": "exits",
        "Lost": "silent",
        "Unlisted": "eager_1st_run_OOM",
    }
    models.plan(project, **plan)
    failing = "".join(
        f"{each},fail_accuracy,pass\n" for each in ("Known", "Mended", "Slow", "Dies", "Lost")
    )
    project.write(
        "e.csv", f"name,float32,amp_bf16\n# why\nGood,pass,pass\nWrong,pass,pass\n{failing}"
    )
    project.matrix(suite=models.suite(project, plan, expectations=["e.csv"], **WITH_DTYPES))
    ran = project.run("--test", "*[float32]", "--test", "Known")
    assert ran.code == 3, ran
    assert states(ran) == {
        "Good[float32]": ("passed", "ok"),
        "Wrong[float32]": ("failed", "new"),
        "Known[float32]": ("failed", "known"),
        "Known[amp_bf16]": ("failed", "new"),
        "Mended[float32]": ("passed", "fixed"),
        "Big[float32]": ("skipped", "ok"),
        "Slow[float32]": ("timeout", "new"),
        "Dies[float32]": ("failed", "new"),
        "Lost[float32]": ("not-run", "missing"),
        "Unlisted[float32]": ("failed", "new"),
    }
    assert {"Known --amp --amp-dtype bfloat16", "Known --float32"} < set(models.calls(project))
    results = ran.by_id()
    causes = [results[f"{each}[float32]"]["cause"] for each in ("Wrong", "Dies", "Unlisted")]
    assert causes == ["accuracy", "environment", "out-of-memory"]
    assert results["Known[float32]"]["rule"] == "e.csv:5"
    assert results["Wrong[float32]"]["output"] == "running Wrong\n"
    assert results["Good[float32]"]["metrics"] == {"batch_size": 8, "abs_latency": 5}
    kept = ran.folder / results["Wrong[float32]"]["artifacts"] / "result.csv"
    assert "cpu,Wrong,8,fail_accuracy" in kept.read_text()
    assert "it did not write {out}/result.csv" in ran.said


def test_a_model_is_retried_and_timed_out_and_each_attempt_has_a_folder_of_its_own(project):
    models.plan(project, Flaky=["fail_accuracy", 5], Hangs=["hangs", "exits"])
    project.matrix(suite=models.suite(project, ["Flaky", "Hangs"], retries=1, timeout=3))
    ran = project.run()
    assert states(ran) == {"Flaky": ("passed", "flaky"), "Hangs": ("failed", "new")}
    kept = ran.folder / "artifacts/e/s"
    assert len(list(kept.glob("Flaky-*/result.csv"))) == 2
    assert len(list(kept.glob("Hangs-*/trace.txt"))) == 1
    assert "timed out after 3 s" in (ran.folder / "logs/e/s.log").read_text()


def test_a_retry_that_writes_only_other_rows_does_not_mend_a_model(project):
    project.write("t/1", "name,accuracy\nT,fail_accuracy")
    project.write("t/2", "name,accuracy\nother,pass")
    command = "mv $(ls [12] | head -1) {out}/r.csv # {test}"
    project.matrix(
        suite=models.suite(project, "T", command=command, retries=1)
        | {"csv": {"file": "{out}/r.csv", "status": "accuracy"}}
    )
    assert states(project.run())["T"] == ("failed", "new")


def test_entries_that_share_an_artifact_each_keep_their_own(project):
    command = "echo {test} > log.txt; sleep 0.3"
    project.matrix(
        suite={
            "runner": "command",
            "dir": ".",
            "command": command,
            "tests": ["A", "B"],
            "artifacts": "log.txt",
        }
    )
    ran = project.run("--workers", "2")
    kept = {
        id: (ran.folder / each / "log.txt").read_text()
        for id, each in ran.by_id("artifacts").items()
    }
    assert kept == {"A": "A\n", "B": "B\n"} and "one at a time" in ran.said


def test_brackets_in_an_entry_are_no_point_without_params(project):
    project.write("t/r.txt", '<testsuite><testcase name="t[1]"/></testsuite>')
    suite = {"runner": "command", "command": "cp r.txt {test}.xml", "junit": "{test}.xml"}
    project.write("rules.yaml", "rules: [{tests: b, expect: skip}]")
    project.matrix(
        suite=suite | {"tests": ["a[1]", "a", "b[1]"], "ignore": "a", "expectations": "rules.yaml"}
    )
    assert project.run().by_id("outcome") == {"a[1]::t[1]": "passed", "b[1]::t[1]": "passed"}


def rows_suite(project, rows, **keys):
    """One command writes all rows, to a path that its earlier runs have written to."""
    project.write("t/rows.csv", rows)
    command = "cat rows.csv >> all-{dtype}.csv; echo $DTYPE > run.log"
    report = {"file": "all-{dtype}.csv", "status": "accuracy"}
    suite = {"runner": "command", "command": command, "csv": report, "params": {"dtype": ["fp16"]}}
    project.matrix(suite={**suite, "env": {"DTYPE": "is {dtype}"}, **keys})


def test_other_rows_are_results_of_their_own_and_a_lost_model_is_never_green(project):
    project.write("t/all-fp16.csv", "name,accuracy\nStale,fail_accuracy\n")
    project.write(
        "e.csv", "name,accuracy,graph_breaks\n\n\nA,pass,0\n\nB,fail_to_run,0\nC,pass,0\n"
    )
    rows_suite(
        project, "name,accuracy\nA,pass\nB,fail_to_run\n", expectations="e.csv", artifacts="*.log"
    )
    ran = project.run("-k", "fp16")
    assert (ran.code, states(ran)) == (
        3,
        {
            "s::A[fp16]": ("passed", "ok"),
            "s::B[fp16]": ("failed", "known"),
            "s::C[fp16]": ("not-run", "missing"),
        },
    )
    kept = ran.folder / ran.by_id()["s::A[fp16]"]["artifacts"]
    assert (kept / "run.log").read_text() == "is fp16\n"
    assert "Stale" not in (kept / "all-fp16.csv").read_text()
    assert "Stale" in (kept / "all-fp16.csv.earlier").read_text()

    project.write("t/rows.csv", "name,accuracy\nA,pass\nB,fail_accuracy\nC,pass\n")
    again = project.run("--failed", ran.folder)
    assert states(again)["s::C[fp16]"] == ("passed", "ok")
    assert states(again)["s::B[fp16]"] == ("failed", "new")  # PyTorch's files name the very status
    repro = project.call("repro", again.folder, "--test", "s::B[fp16]")
    assert "Reproduced: the test fails" in repro.said, repro
    assert project.call("repro", ran.folder, "--test", "s::C[fp16]").code == 0  # whatever B does


@pytest.mark.slow
def test_shards_share_the_models_and_the_merged_run_has_their_files(project):
    models.plan(project, A=1, B="fail_accuracy")
    project.matrix(suite=models.suite(project, "AB", **WITH_DTYPES))
    shards = [project.run("--shard", f"{number}/2") for number in (1, 2)]
    assert [len(each.results) for each in shards] == [2, 2]
    merged = project.call("merge", *(each.folder for each in shards), "--out", "all", folder="all")
    assert (merged.code, len(merged.by_id())) == (1, 4)
    assert all(
        (merged.folder / each["artifacts"] / "result.csv").exists() for each in merged.results
    )
    assert merged.by_id("metrics")["A[amp_bf16]"]["abs_latency"] == 1


@pytest.mark.slow
def test_a_model_is_reproduced_reported_debugged_and_excused_like_a_test(project):
    models.plan(project, A=1, B="fail_accuracy")
    project.write("known.yaml", "")
    project.matrix(suite=models.suite(project, "AB", expectations="known.yaml", **WITH_DTYPES))
    ran, test = project.run(), "B[amp_bf16]"
    report = project.call("issue", ran.folder, "--test", test).stdout
    project.write("bug.md", report)
    models.plan(project, A=1, B="fail_accuracy")
    assert "Reproduced" in project.call("repro", "bug.md", "--trust").said
    assert project.call("shell", ran.folder, "--test", test, "-s").code == 0
    run_plain_steps(project, report)
    assert models.calls(project) == ["B --amp --amp-dtype bfloat16"] * 3
    [written] = project.path.glob("repro/**/out/result.csv")
    assert "fail_accuracy" in written.read_text()
    assert project.call("expect", ran.folder, "--test", "B").code == 0
    assert project.run("-k", "B[amp").by_id("verdict") == {test: "known"}


@pytest.mark.slow
def test_the_audit_runs_only_the_models_that_should_fail_and_patches_their_cells(project):
    models.plan(project, Good=1, Mended=1, Broken="fail_accuracy")
    before = "name,float32,amp_bf16\r\nGood,pass,pass\r\nMended,pass, fail_to_run # 7\r\nBroken,fail_to_run,pass\r\nGone,pass,OOM\r\n"
    path = project.write("e.csv", before.encode())
    suite = models.suite(project, ["Good", "Mended", "Broken"], expectations="e.csv", **WITH_DTYPES)
    project.matrix(suite=suite)
    ran = project.call("skips", "audit", "m.yaml", "--repeat", "2", "--json", "--patch", "p.patch")
    found = [(each["line"], each["finding"], each["entry"]) for each in ran.lines]
    assert (ran.code, found) == (
        0,
        [(3, "passing", "Mended[amp_bf16]"), (5, "dead", "Gone[amp_bf16]")],
    ), ran
    assert sorted(models.calls(project)) == [
        "Broken --float32",
        *["Mended --amp --amp-dtype bfloat16"] * 2,
    ]
    subprocess.run(["git", "apply", "p.patch"], cwd=project.path, check=True)
    assert path.read_bytes().decode() == before.replace(" fail_to_run #", " pass #")


def test_a_secret_does_not_stay_in_a_kept_file(project):
    suite = {"runner": "command", "command": "echo token=$TOKEN > {out}/env.txt", "dir": "."}
    project.matrix(
        {"kind": "existing", "interpreter": sys.executable, "pass_env": ["TOKEN"]}, suite
    )
    ran = project.run(env={"TOKEN": "hunter2-hunter2"})
    assert (ran.folder / ran.results[0]["artifacts"] / "env.txt").read_text() == "token=***\n"
    assert "hunter2" not in json.dumps(ran.record)
