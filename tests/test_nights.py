"""`compare`, `--baseline` and `history`, over two nights of one suite."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.commands.compare import compare_paths
from orchestrator.commands.history import HistoryQuery, index_path
from orchestrator.errors import InputError
from orchestrator.pipeline.result_sets import read_result_set
from orchestrator.verdicts.junit_ids import CaseFinder
from support.project import THIS_PYTHON, Project, read_results

SUITE = """
    import os, warnings, pytest
    LATER = os.environ["NIGHT"] == "2"
    class TestOps:
        @pytest.mark.parametrize("text", ["a.b::c"])
        def test_breaks(self, text): assert not LATER
        def test_mended(self): assert LATER
        def test_still_fails(self): assert 0
    def test_other_cause():
        raise NotImplementedError("aten::histc") if LATER else AssertionError("Tensor-likes are not close!")
    def test_falls_back():
        if LATER:
            warnings.warn("The operator 'aten::histc on the XPU backend is falling back to run on the CPU.")
    def test_steady(): pass
    @pytest.mark.skipif(LATER, reason="no")
    def test_now_skipped(): pass
    if LATER:
        def test_added(): pass
    else:
        def test_vanishes(): pass
        def test_vanishes_too(): pass
    """
BREAKS = "ops/test_a.py::TestOps::test_breaks[a.b::c]"
CHANGES = {
    ("newly-failing", "test_breaks"),
    ("fixed", "test_mended"),
    ("cause-changed", "test_other_cause"),
    ("no-longer-run", "test_now_skipped"),
    ("added", "test_added"),
    ("vanished", "test_vanishes"),
    ("vanished", "test_vanishes_too"),
}
FALLBACK = {("new-fallback", "test_falls_back")}


def short(test_id):
    return test_id.partition("[")[0].rpartition("::")[2]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, shared_cache):
    """run1 and run2, and pytest's own JUnit files of the same nights, from another rootdir."""
    project = Project(tmp_path_factory.mktemp("nights") / "project", shared_cache)
    project.write("t/ops/test_a.py", SUITE)
    for night in "12":
        project.matrix(THIS_PYTHON | {"env": {"NIGHT": night}})
        assert project.run().code == 1
        subprocess.run(
            [sys.executable, "-m", "pytest", "--rootdir=.", "t", f"--junitxml={night}.xml"],
            cwd=project.path,
            env=project.variables | {"NIGHT": night},
            capture_output=True,
        )
    return project


def changes(before, after):
    return {(each.kind, short(each.id)) for each in compare_paths(before, after, (), ())[0].changes}


def copy_run(source, target, night=0, **by_name):
    """A later night, in which the named tests' results have other fields."""
    shutil.copytree(source, target)
    record = json.loads((target / "run.json").read_bytes())
    record |= {"id": target.name, "started": 1e9 + night * 86400}
    record["locks"]["e"]["packages"]["torch"] = {"version": f"2.9.0.dev{night}"}
    (target / "run.json").write_text(json.dumps(record))
    results = [each | by_name.get(short(each["id"]), {}) for each in read_results(source)]
    (target / "results.jsonl").write_text("".join(json.dumps(each) + "\n" for each in results))
    return target


def test_compare_names_each_change_beside_the_pins(lab):
    ran = lab.call("compare", "run1", "run2", "--json")
    assert (ran.code, ran.lines[0]) == (1, {"change": "pin", "cell": "e", "detail": "NIGHT 1 -> 2"})
    assert {(each["change"], short(each["id"])) for each in ran.lines[1:]} == CHANGES | FALLBACK
    text = lab.call("compare", "run1", "run2").stdout
    assert "failed (accuracy) -> failed (not-implemented)" in text
    assert "test_falls_back (e s): aten::histc" in text
    assert lab.call("compare", "run2", "run2").code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"), [("1.xml", "run2"), ("run1", "2.xml"), ("1.xml", "2.xml")]
)
def test_junit_files_stand_in_for_either_side(lab, before, after):
    assert changes(lab.path / before, lab.path / after) == CHANGES


@pytest.mark.slow
def test_a_run_equals_its_own_junit_files(lab):
    assert changes(lab.path / "run2", lab.path / "run2/junit") == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "is_marked"), [(1, 2.5, True), (10, 15, False), (0.01, 0.2, False)]
)
def test_only_a_marked_slowdown_is_named(lab, tmp_path, before, after, is_marked):
    sides = [
        copy_run(lab.path / "run1", tmp_path / str(time), test_steady={"duration": time})
        for time in (before, after)
    ]
    assert changes(*sides) == ({("slower", "test_steady")} if is_marked else set())


@pytest.mark.slow
def test_an_incomplete_later_run_never_compares_as_fine(lab, tmp_path):
    lost = {"outcome": "not-run", "verdict": "missing"}
    ran = lab.call("compare", "run1", copy_run(lab.path / "run1", tmp_path / "b", test_steady=lost))
    assert (ran.code, "The later one is incomplete" in ran.stdout) == (3, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("record", "gap"),
    [
        ({"problems": {"e": "no card\nCheck it."}}, "e could not be set up: no card"),
        ({"stop_reason": "Ctrl-C"}, "e s: its tests were never listed: Ctrl-C"),
        ({"merge_gaps": ["e: shard 2/2 is missing"]}, "e: shard 2/2 is missing"),
        ({"merge_problems": ["f: it is in the plan"]}, "f: it is in the plan"),
        ({}, "e s: 0 of its tests ran, and `min_tests` is 1"),
    ],
)
def test_nor_does_one_whose_results_do_not_show_what_it_lacks(lab, tmp_path, record, gap):
    later = shutil.copytree(lab.path / "run1", tmp_path / "b")
    (later / "results.jsonl").write_text("")
    stored = json.loads((later / "run.json").read_bytes())
    (later / "run.json").write_text(json.dumps(stored | record))
    ran = lab.call("compare", "run1", later)
    assert (ran.code, f"Incomplete:\n  - {gap}\n" in ran.stdout) == (3, True), ran
    assert compare_paths(later, lab.path / "run1", (), ())[1] == []


@pytest.mark.slow
@pytest.mark.parametrize(("asked", "other"), [("e", "f"), ("e f", "e"), ("e", "e2")])
def test_a_missing_shard_of_another_cell_does_not_count(lab, tmp_path, asked, other):
    later = shutil.copytree(lab.path / "run1", tmp_path / "b")
    results = (each | {"cell": asked} for each in read_results(later))
    (later / "results.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in results))
    stored = json.loads((later / "run.json").read_bytes())
    stored["cells"] = dict.fromkeys((asked, other), stored["cells"]["e"])
    stored["merge_gaps"] = [f"{cell}: shard 2/2 is missing" for cell in (asked, other)]
    (later / "run.json").write_text(json.dumps(stored))
    assert compare_paths(later, later, [asked], ())[1] == [f"{asked}: shard 2/2 is missing"]


@pytest.mark.slow
def test_junit_files_have_no_suites_to_choose_from(lab):
    with pytest.raises(InputError, match="both sides are JUnit"):
        compare_paths(lab.path / "1.xml", lab.path / "2.xml", (), ["s"])


def junit(*cases):
    inside = "".join(f'<testcase classname="A" name="test">{each}</testcase>' for each in cases)
    return f'<testsuite name="s">{inside}</testsuite>'


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ([junit("<failure/>", "")], "passed"),
        ([junit("<failure/>"), junit("")], "failed"),
        ([junit(""), junit("<error/>"), "<coverage/>"], "failed"),
        ([junit(""), junit("<skipped/>")], "passed"),
        ([f"<testsuites><testsuite>{junit('<failure/>')}</testsuite></testsuites>"], "failed"),
    ],
)
def test_a_case_that_junit_files_list_twice(tmp_path, files, outcome):
    for number, text in enumerate(files):
        (tmp_path / f"{number}.xml").write_text(text)
    assert read_result_set(tmp_path).cells[""]["", "A::test"].outcome == outcome


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is not a JUnit file"),
        ("<html/>", "is not a JUnit file"),
        (junit("")[:-5], "is a damaged JUnit file"),
        (junit(), "holds neither a run nor a JUnit case"),
    ],
)
def test_a_side_that_cannot_be_read(tmp_path, text, words):
    (path := tmp_path / "side.xml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_result_set(path)


@pytest.mark.parametrize(
    ("cases", "test_id", "found"),
    [
        (["third_party.xpu.test_a.T::test"], "test_a.py::T::test", 0),
        (["T::test"], "test_a.py::T::test", 0),
        (["test_b.T::test", "test_a.T::test"], "test_a.py::T::test", 1),
        (["test_b.T::test"], "test_a.py::T::test", None),
        (["x.test_a::test", "y.test_a::test"], "test_a.py::test", None),
        (["Half::Adds"], "c10_test::Half::Adds", 0),
        (["t.ops.test_a"], "ops/test_a.py", 0),
    ],
)
def test_which_junit_case_is_a_tests(cases, test_id, found):
    expected = {} if found is None else {test_id: cases[found]}
    assert CaseFinder(cases).pair([test_id]) == expected


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["run1", "1.xml"])
def test_a_baseline_excuses_only_what_failed_in_the_same_way(lab, baseline):
    ran = lab.run("--baseline", baseline)
    verdicts = {short(id): each for id, each in ran.by_id("verdict").items() if each != "ok"}
    assert (ran.code, verdicts) == (
        1,
        {
            "test_breaks": "new",
            "test_other_cause": "new",
            "test_still_fails": "known",
            "test_mended": "fixed",
        },
    )
    assert "it shrank from 9 to 7 tests" in ran.stdout and "test_vanishes_too" in ran.stdout


@pytest.mark.slow
def test_a_run_keeps_its_baseline_and_merge_takes_one(lab, tmp_path):
    earlier = shutil.copytree(lab.path / "run2", tmp_path / "earlier")
    ran = lab.run("--baseline", earlier, "--shard", "1/1")
    shutil.rmtree(earlier)
    assert (ran.code, lab.call("merge", ran.folder, "--out", tmp_path / "a").code) == (0, 0)
    assert lab.call("merge", ran.folder, "--baseline", "run1", "--out", tmp_path / "b").code == 1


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
    assert f"It began to fail in {nights / 'b'}" in ran.stdout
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
    assert f"left out: {nights / 'c' / 'results.jsonl'}: is damaged" in said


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
