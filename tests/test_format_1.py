"""What a release stored, every later one opens. The fixtures are never written anew."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from support.project import read_results

STORED = Path(__file__).parent / "fixtures" / "format-1"


@pytest.fixture
def stored(project):
    shutil.copytree(STORED, project.path, dirs_exist_ok=True)
    return project


def test_a_run_folder_gives_the_results_that_it_gave(stored):
    (stored.path / "run" / "results.jsonl").unlink()
    ran = stored.call("report", "run", folder="run")
    assert ran.code == 3, ran
    for then, now in zip(read_results(STORED / "run"), ran.results, strict=True):
        then.pop("signature", None)
        assert then == {field: now[field] for field in then}
    assert {each["verdict"] for each in ran.results} == {
        "ok",
        "new",
        "known",
        "fixed",
        "flaky",
        "missing",
    }


def test_the_other_commands_read_a_run_folder(stored):
    assert "test_new" in stored.call("issue", "run").stdout
    assert stored.call("compare", "run", "run", "--json").code == 3
    assert "failed" in stored.call("history", "run", "--test", "test_kinds.py::test_new").stdout


def test_a_lock_still_fits_its_matrix_and_is_what_gets_run(stored):
    lock = json.loads((stored.path / "matrix.lock").read_bytes())
    (entry,) = lock["cells"]["cpu+MODE=strict"].values()
    planned = stored.call("plan", "matrix.yaml", "--offline")
    assert planned.code == 0, planned
    assert json.loads((stored.path / "plan.lock").read_bytes())["cells"] == lock["cells"]
    assert entry["lock"]["packages"]["pytest"]["hashes"]


def test_a_reproducer_still_reproduces(stored):
    ran = stored.call("repro", "reproducer.json", "--interpreter", sys.executable)
    assert (ran.code, "Reproduced" in ran.stdout) == (1, True), ran


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("run/run.json", "report run"),
        ("run/run.json", "resume run"),
        ("matrix.lock", "run matrix.yaml"),
        ("matrix.lock", "lock matrix.yaml"),
        ("reproducer.json", "repro reproducer.json"),
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(stored, file, command):
    newer = json.loads((stored.path / file).read_bytes()) | {"version": 2, "unheard_of": 1}
    path = stored.write(file, json.dumps(newer))
    ran = stored.call(*command.split())
    assert (ran.code, "Upgrade torch-test-orchestrator" in ran.stderr) == (2, True), ran
    assert json.loads(path.read_bytes()) == newer


@pytest.mark.parametrize(
    ("part", "keys", "cause"),
    [
        ("environment", {"kind": "dokcer"}, "environment.kind: expected 'venv', 'conda', "),
        ("environment", {"kind": "existing"}, "environment: `kind: existing` needs `interpreter`"),
        ("suite", {"runner": "x"}, "suite.runner: expected 'pytest', "),
    ],
)
def test_a_reproducer_with_a_wrong_kind_or_runner_is_named(stored, part, keys, cause):
    tree = json.loads((stored.path / "reproducer.json").read_bytes())
    stored.write("r.json", json.dumps(tree | {part: tree[part] | keys}))
    ran = stored.call("repro", "r.json", "--no-run", "--offline")
    assert (ran.code, f"r.json: {cause}" in ran.stderr) == (2, True), ran
