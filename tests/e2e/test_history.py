"""`history` and its index, over several nights of one suite."""

import json
import shutil
from pathlib import Path

import pytest

from orchestrator.commands.history import HistoryQuery, index_path
from orchestrator.errors import InputError
from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.report_writer import write_reports
from support.journals import STARTED, write_run
from support.nights import copy_run, short

BREAKS = "ops/test_a.py::TestOps::test_breaks[a.b::c]"
PASSED = {"outcome": "passed", "verdict": "ok", "cause": None}
FAILED = {"outcome": "failed", "verdict": "new", "cause": "accuracy", "message": "off by 1\nmore"}


@pytest.fixture
def nights(lab, tmp_path, monkeypatch):
    """Five of them, in folders whose names are not in order."""
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(tmp_path / "cache"))
    for night, name in enumerate("caebd"):
        copy_run(
            lab.path / "run1",
            tmp_path / "runs" / name,
            night,
            test_breaks=FAILED if night >= 3 else PASSED,
            test_steady=FAILED if night % 2 else PASSED,
            test_falls_back={"verdict": "flaky"} if night == 1 else {},
            test_vanishes={"duration": 50},
            test_vanishes_too={"duration": 900 if night == 4 else 20},
        )
    return tmp_path / "runs"


def history(folder, said=None, rebuild=False):
    said = [] if said is None else said
    return HistoryQuery([folder], (), (), rebuild, lambda _, text: said.append(text))


def outcomes(folder, said=None, rebuild=False):
    nights = history(folder, said, rebuild).of_test(BREAKS)
    return " ".join(f"{Path(each.run).name}:{each.outcome[0]}" for each in nights)


def test_history_names_the_pins_that_changed_when_a_test_began_to_fail(lab, nights):
    assert outcomes(nights) == "c:p a:p e:p b:f d:f"
    ran = lab.call("history", nights, "--test", f"./{BREAKS}")
    assert (ran.code, ran.stdout.count("accuracy: off by 1\n")) == (0, 2)
    assert f"The test began to fail in {nights / 'b'}" in ran.stdout
    assert ran.stdout.endswith(f"in {nights / 'e'}:\n  - torch 2.9.0.dev2 -> 2.9.0.dev3\n")


@pytest.mark.slow
def test_a_regression_is_not_flaky_and_one_slow_night_is_not_slow(nights):
    ranked = [(each.ranking, short(each.id)) for each in history(nights).of_all(3)]
    assert ranked[:4] == [
        ("flakiest", "test_steady"),
        ("flakiest", "test_falls_back"),
        ("slowest", "test_vanishes"),
        ("slowest", "test_vanishes_too"),
    ]


@pytest.mark.slow
def test_the_index_follows_the_run_folders(lab, nights):
    outcomes(nights)
    shutil.rmtree(nights / "a")
    shutil.rmtree(nights / "d")
    copy_run(lab.path / "run1", nights / "d", 4)
    (nights / "c" / "results.jsonl").write_text("{")
    said = []
    assert outcomes(nights, said) == "e:p b:f d:p"
    assert f"ignoring a run: {nights / 'c' / 'results.jsonl'}: is damaged" in said


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["none", "deleted", "garbage", "cut", "rebuilt"])
def test_the_index_is_used_and_can_always_be_rebuilt(nights, harm):
    before, index, said = outcomes(nights), index_path([nights]), []
    if harm == "deleted":
        index.unlink()
    elif harm in ("garbage", "cut"):
        index.write_bytes(b"x" * 9000 if harm == "garbage" else index.read_bytes()[:9000])
    assert outcomes(nights, said, rebuild=harm == "rebuilt") == before
    assert ("indexing 5 runs" in said) == (harm != "none")


@pytest.mark.slow
def test_the_shards_of_a_merged_run_do_not_count_again(lab, nights):
    assert lab.call("merge", nights / "d", "--out", nights / "merged").code == 1
    assert [each[0] for each in outcomes(nights).split()] == list("caebm")


@pytest.mark.slow
def test_a_night_counts_once_beside_its_copy_and_its_earlier_merges(lab, nights):
    shutil.copytree(nights / "a", nights / "z")
    for name, shards in {"f": ["1"], "g": ["1", "2"], "h": ["1", "2"]}.items():
        record = copy_run(lab.path / "run1", nights / name, 5) / "run.json"
        record.write_text(json.dumps(json.loads(record.read_bytes()) | {"merged_from": shards}))
    assert [each[0] for each in outcomes(nights).split()] == list("czebdh")


@pytest.mark.slow
def test_history_and_compare_command_no_ci_engine(lab, nights):
    hostile = FAILED | {"id": "a.py::b[##[error]c ##vso[d]]", "message": "##[error]e"}
    later = copy_run(lab.path / "run1", nights / "z", 5, test_steady=hostile)
    for arguments in (
        ["compare", "run1", later],
        ["history", nights, "--top", "99"],
        ["history", nights, "--test", hostile["id"]],
    ):
        assert "a.py::b[## [error]c ##vso [d]]" in lab.call(*arguments).stdout


@pytest.mark.slow
def test_history_says_what_it_cannot_find(nights):
    with pytest.raises(InputError, match=r"Did you mean ops/test_a\.py::test_steady\?"):
        history(nights).of_test("test_steady")
    with pytest.raises(InputError, match="no run has the test"):
        history(nights).of_test("'; DROP TABLE tests; --")
    with pytest.raises(InputError, match="there is no run folder"):
        history(nights / "absent").of_all(1)


def test_history_as_json(lab, nights):
    of_test = lab.call("history", nights, "--test", BREAKS, "--json").lines
    assert [each["outcome"] for each in of_test] == ["passed"] * 3 + ["failed"] * 2
    assert [Path(each["run"]).name for each in of_test if each["began_failing"]] == ["b"]
    ranked = lab.call("history", nights, "--json", "--top", "1").lines
    assert [short(each["id"]) for each in ranked] == ["test_steady", "test_vanishes"]


def test_the_night_on_which_a_number_stepped_is_found_with_its_pins(project):
    for night, latency in enumerate([10, 25, 10.1, 9.9, 10, 13, 13.1, 12.9]):
        attempts = [
            Attempt(model, "", "passed", metrics={"ms": ms})
            for model, ms in (("A[fp16]", latency), ("B[fp16]", 7))
        ]
        platform = {"os": "linux", "arch": "x86_64", "python": "3.11"}
        lock = {"platform": platform, "packages": {"triton": {"version": f"3.{night // 5}"}}}
        path = project.path / "runs" / f"night{night}"
        record = {"id": str(night), "started": STARTED + 86400 * night, "locks": {"e": lock}}
        write_reports(write_run(path, {("e", "s"): attempts}, **record))
    said = project.call("history", "--metric", "ms").stdout
    assert "ms moved to a new level in" in said and "night5" in said and "B[fp16]" not in said
    assert "A[fp16] (s): 10 -> 13 (1.30x)" in said and "triton 3.0 -> 3.1" in said
    nights = project.call("history", "--metric", "ms", "--test", "A", "--json").lines
    assert [Path(each["run"]).name for each in nights if each["stepped"]] == ["night5"]
    assert len(nights) == 8
    assert "Did you mean 'ms'?" in project.call("history", "--metric", "mss").stderr
