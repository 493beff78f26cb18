"""`merge`. The shards are run once, and each test spoils a copy of them."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.fleet.plan import CiPlan, read_plan
from orchestrator.pipeline.baseline import keep_baseline
from orchestrator.pipeline.merge import merge_runs
from orchestrator.pipeline.result_sets import read_result_set
from orchestrator.runs.folder import RunFolder
from orchestrator.system.files import write_text
from support.project import THIS_PYTHON, Project, read_results

SUITE = """
    import os, pytest
    @pytest.mark.parametrize("n", range(int(os.environ.get("COUNT", 12))))
    def test_it(n):
        open("log", "a").write(f"{n} ")
    """


@pytest.fixture(scope="module")
def lab(tmp_path_factory, shared_cache):
    """Two cells in two shards each."""
    project = Project(tmp_path_factory.mktemp("lab") / "project", shared_cache)
    project.write("t/test_a.py", SUITE)
    project.write("t/test_b.py", "def test_alone(): pass")
    project.matrix(THIS_PYTHON | {"pass_env": ["COUNT"]}, axes={"env.X": ["a", "b"]})
    project.write("plan.json", project.call("plan", "m.yaml", "--shards", "2").stdout)
    for cell in "ab":
        for number in (1, 2):
            ran = run_shard(project, f"shards/{cell}{number}", cell=cell, shard=f"{number}/2")
            assert ran.code == 0, ran
    return project


def run_shard(lab, out, *arguments, cell="a", shard="2/2", env=None):
    shutil.rmtree(lab.path / out, ignore_errors=True)
    chosen = ["--cell", f"e+X={cell}", "--shard", shard, "--lock", "plan.lock", "--workers", "1"]
    return lab.call("run", "m.yaml", *chosen, "--out", out, *arguments, env=env)


@pytest.fixture
def shards(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(lab.path / "shards", tmp_path / "shards")


def refusal(*paths, plan=None):
    merged = merge_runs([Path(each) for each in paths or ["shards"]], None, plan)
    assert merged.exit_code == 3
    return "\n".join(merged.summary.problems)


def edit_record(folder, change):
    record = json.loads((folder / "run.json").read_bytes())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


def journal(folder):
    return next(folder.glob("journal/*/s.jsonl"))


def test_the_merged_run_is_an_ordinary_one(lab, shards):
    merged = lab.call("merge", shards, "--plan", "plan.json", "--out", "all", folder="all")
    whole = lab.run()
    assert (merged.code, whole.code, len(whole.results)) == (0, 0, 26)
    for cell in ("e+X=a", "e+X=b"):
        assert merged.by_id("verdict", cell) == whole.by_id("verdict", cell)
    assert merged.record["locks"] == whole.record["locks"]
    shutil.rmtree(shards)
    derived = merged.results
    assert (lab.resume("all").code, merged.results) == (0, derived)


@pytest.mark.slow
def test_a_missing_shard_is_named_and_resume_runs_only_what_it_lacks(lab, shards):
    lost = len(read_results(shards / "a2"))
    (shards / "a2" / "run.json").unlink()
    merged = lab.call("merge", *shards.iterdir(), "--out", "gap", folder="gap")
    assert (merged.code, "e+X=a: shard 2/2 is missing" in merged.stdout) == (3, True), merged
    assert "\nIncomplete: a shard is missing: " in merged.stdout
    (log := lab.path / "t" / "log").unlink()
    resumed = lab.resume("gap")
    assert (resumed.code, len(resumed.results)) == (0, 26), resumed
    assert len(log.read_text().split()) == 6 <= lost


@pytest.mark.slow
def test_resume_makes_up_for_a_shard_whose_set_up_failed(lab, shards):
    def never_set_up(run):
        run["problems"] = {"e+X=a": "there is no interpreter"}
        del run["locks"]["e+X=a"]["packages"]

    edit_record(shards / "a1", never_set_up)
    shutil.rmtree(shards / "a1" / "journal")
    merged = merge_runs([shards], Path("all").resolve())
    assert (merged.exit_code, merged.folder.record.merge_problems) == (3, [])
    resumed = lab.resume(merged.folder.path)
    assert (resumed.code, len(resumed.results)) == (0, 26), resumed


@pytest.mark.slow
def test_an_earlier_merge_that_lies_beside_its_shards_is_no_shard(shards):
    (shards / "a2").rename("late")
    assert merge_runs([shards], shards / "first").exit_code == 3
    Path("late").rename(shards / "a2")
    assert merge_runs([shards], shards / "second").exit_code == 0
    assert "is ignored" in refusal("shards", "shards/second")


@pytest.mark.slow
def test_shards_from_two_checkouts_with_a_file_that_cannot_be_collected(project, tmp_path):
    machines = [project, Project(tmp_path / "other" / "checkout", project.cache)]
    for number, machine in enumerate(machines, 1):
        machine.write("t/test_a.py", "import absent")
        machine.write("known.yaml", "rules: [{tests: [test_a.py], expect: fail}]")
        machine.matrix(suite={"expectations": "known.yaml"})
        assert machine.run("--shard", f"{number}/2").code == 0
    merged = merge_runs([each.path / "run1" for each in machines], tmp_path / "all")
    assert (merged.exit_code, merged.summary.verdicts["known"], merged.summary.notes) == (0, 1, [])
    shutil.rmtree(project.path / "run1" / "expectations")
    merged = merge_runs([each.path / "run1" for each in machines], tmp_path / "again")
    assert (merged.summary.verdicts["known"], merged.summary.notes) == (1, [])


@pytest.mark.slow
def test_a_cell_whose_shards_are_all_missing(shards):
    assert "e+X=b: the cell is in the plan, but all" in refusal("shards/a1", "shards/a2")


@pytest.mark.slow
def test_the_plan_names_a_missing_cell_where_only_the_lock_reached_the_jobs(lab, shards):
    for name in ("a1", "a2"):
        edit_record(shards / name, lambda record: record.pop("planned"))
    plan = read_plan(lab.path / "plan.json")
    assert "e+X=b: the cell is in the plan" in refusal("shards/a1", "shards/a2", plan=plan)


@pytest.mark.slow
def test_a_duplicated_shard_counts_once(shards):
    shutil.copytree(shards / "a1", shards / "copy")
    assert "shard 1/2 (shards/a1) is duplicated: shards/copy" in refusal()
    assert len(read_results(next(Path("runs").iterdir()))) == 26
    assert "is duplicated" in refusal("shards/a1", "shards/a1", "shards/b1", "shards/b2")


@pytest.mark.slow
def test_a_journal_cut_at_any_line_or_lacking_any_result(shards):
    lines = journal(shards / "a2").read_bytes().strip().split(b"\n")
    for at, line in enumerate(lines):
        journal(shards / "a2").write_bytes(b"\n".join([*lines[:at], line[:-3]]))
        assert "shard 2/2 (shards/a2) did not finish" in refusal()
        if b"test_it[" in line and b'"t":"claimed"' not in line:
            journal(shards / "a2").write_bytes(b"\n".join([*lines[:at], *lines[at + 1 :]]))
            assert "e+X=a" in refusal()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [('"passed"', '"pessed"'), ('"outcome"', '"outcame"'), ('"load"', '"l"'), ('"reason"', '"r"')],
)
def test_a_record_that_is_damaged_counts_as_missing(shards, old, new):
    path = journal(shards / "a1")
    path.write_text(path.read_text().replace(old, new))
    assert "e+X=a" in refusal()


@pytest.mark.slow
def test_expectations_that_are_damaged(shards):
    write_text(RunFolder.open(shards / "a1").expectations("e+X=a", "s"), "")
    with pytest.raises(InputError, match=r"s\.json: the file is damaged"):
        merge_runs([shards], None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda run: run.update(state="running"), "(shards/a2) did not finish: it was killed"),
        (lambda run: run.update(problems={"e+X=a": "no card"}), "could not be set up: no card"),
        (
            lambda run: run["locks"]["e+X=a"]["packages"]["pytest"].update(version="1.0"),
            "shard 2/2 (shards/a2) differs in its lock from shard 1/2 (shards/a1): pytest",
        ),
        (
            lambda run: run["cells"]["e+X=a"]["spec"]["env"].update(SLOW="1"),
            "(shards/a2) differs in its settings",
        ),
        (
            lambda run: run["cells"]["e+X=a"]["suites"]["s"].update(env={"SLOW": "1"}, timeout=5),
            "(shards/a2) differs in the suite's settings from shard 1/2 (shards/a1): env, timeout",
        ),
        (
            lambda run: run.update(plan_pins="other"),
            "(shards/a2) used the lock of a different plan",
        ),
        (lambda run: run["selection"].update(shard=[2, 3]), "shard 2/3 (shards/a2) is ignored"),
        (lambda run: run["selection"].update(keyword="it"), "(shards/a2) selects different tests"),
        (lambda run: run.update(version=99), "newer"),
    ],
)
def test_a_shard_that_is_unlike_the_others(shards, change, words):
    edit_record(shards / "a2", change)
    assert words in refusal()


@pytest.mark.slow
def test_shards_of_another_plan(lab, shards):
    jobs = json.loads((lab.path / "plan.json").read_text())["include"]
    other_lock = CiPlan(include=[job | {"pins": "other"} for job in jobs])
    assert "(shards/b2) did not run with the plan's lock" in refusal(plan=other_lock)
    more_shards = CiPlan(include=[job | {"shard": "1/3"} for job in jobs])
    assert "it was run in 2 shards, but the plan has 3" in refusal(plan=more_shards)


@pytest.mark.slow
def test_a_shard_with_another_collection_of_tests(lab, shards):
    run_shard(lab, shards / "a2", env={"COUNT": "11"})
    assert "(shards/a2) collected different tests than the other shards in test_a" in refusal()


@pytest.mark.slow
def test_a_file_that_only_one_machine_cannot_collect(lab, shards):
    run_shard(lab, shards / "a2", env={"COUNT": "many"})
    assert "collected different tests" in refusal()


@pytest.mark.slow
def test_a_shard_with_another_collection_of_files(lab, shards):
    extra = lab.write("t/test_c.py", "def test_new(): pass")
    run_shard(lab, shards / "a2")
    extra.unlink()
    assert "collected different files than shard 1/2 (shards/a1): test_c.py" in refusal()


@pytest.mark.slow
def test_a_shard_that_was_split_by_other_durations(lab, shards):
    merge_runs([shards], Path("earlier"))
    run_shard(lab, shards / "a2", "--durations", Path("earlier").resolve())
    assert "(shards/a2) used different --durations" in refusal()


@pytest.mark.slow
def test_what_only_one_shard_was_judged_by_is_noted(shards):
    odd = RunFolder.open(shards / "a2")
    keep_baseline(odd, read_result_set(shards / "a1"))
    write_text(odd.expectations("e+X=a", "s"), '{"entries": [], "causes": []}')
    merged = merge_runs([shards], None)
    notes = "\n".join(merged.summary.notes)
    assert "different baselines" in notes and "different expectations" in notes
    assert not (merged.folder.path / "baseline").exists()


@pytest.mark.slow
def test_a_green_shard_says_that_it_is_one(shards):
    assert "in 1 cell (shard 2/2)." in (shards / "a2" / "summary.md").read_text("utf-8")


@pytest.mark.slow
def test_what_was_wrong_survives_another_merge_and_a_resume(lab, shards):
    shutil.copytree(shards / "a1", shards / "copy")
    merge_runs([shards], Path("first"))
    assert "is duplicated" in refusal("first")
    assert lab.resume(Path("first").resolve()).code == 3


@pytest.mark.slow
def test_nothing_to_merge_and_nothing_overwritten(shards):
    with pytest.raises(InputError, match="nothing to merge"):
        merge_runs([Path("absent")], None)
    with pytest.raises(InputError, match="already contains a run"):
        merge_runs([shards], shards / "a1")


@pytest.mark.slow
def test_an_empty_shard_is_fine_and_an_empty_whole_is_not(project):
    project.write("t/test_a.py", "import pytest\n@pytest.mark.skip\ndef test_it(): pass")
    project.matrix()
    assert [project.run("--shard", f"{number}/2").code for number in (1, 2)] == [0, 0]
    merged = project.call("merge", "run1", "run2", "--out", "all")
    assert (merged.code, "no test ran" in merged.stdout) == (3, True), merged


@pytest.mark.slow
def test_the_entries_of_a_command_suite_each_run_in_one_shard(project):
    project.write("t/job.py", "import sys\nopen('log', 'a').write(sys.argv[1])")
    command = [sys.executable, "job.py", "{test}"]
    project.matrix(suite={"runner": "command", "command": command, "tests": list("abc")})
    assert [project.run("--shard", f"{number}/2").code for number in (1, 2)] == [0, 0]
    merged = project.call("merge", "run1", "run2", "--out", "all", folder="all")
    assert (merged.code, merged.by_id("outcome")) == (0, dict.fromkeys("abc", "passed"))
    assert sorted((project.path / "t" / "log").read_text()) == list("abc")


def test_a_planned_suite_that_no_shard_ran(shards):
    for shard in shards.iterdir():
        edit_record(shard, lambda record: record["planned"]["e+X=a"].append("other"))
    assert "e+X=a: no shard ran these planned suites: other" in refusal()


def test_a_file_that_is_in_no_shard(shards):
    for shard in ("a1", "a2"):
        path = journal(shards / shard)
        records = [json.loads(line) for line in path.read_text().splitlines() if line]
        for record in records:
            if "files" in record:
                record["files"] = [each for each in record["files"] if each != "test_b.py"]
        kept = [json.dumps(each) for each in records if each.get("file") != "test_b.py"]
        path.write_text("\n".join(kept) + "\n")
    assert "some test files are not in any shard" in refusal()
