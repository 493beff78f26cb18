"""`compare`, over two nights of one suite."""

import json
import shutil

import pytest

from orchestrator.commands.compare import compare_paths
from orchestrator.errors import InputError
from support.nights import copy_run, short
from support.project import read_results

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


def changes(before, after):
    return {(each.kind, short(each.id)) for each in compare_paths(before, after, (), ())[0].changes}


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
    assert (ran.code, "The later run is incomplete" in ran.stdout) == (3, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("record", "gap"),
    [
        ({"problems": {"e": "no card\nCheck it."}}, "e could not be set up: no card"),
        ({"stop_reason": "Ctrl-C"}, "e s: the suite did not start: Ctrl-C"),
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
    with pytest.raises(InputError, match="both A and B are JUnit"):
        compare_paths(lab.path / "1.xml", lab.path / "2.xml", (), ["s"])


def test_only_the_chosen_suite_is_compared(lab, tmp_path):
    later = copy_run(lab.path / "run1", tmp_path / "later")
    with (later / "results.jsonl").open("a") as file:
        file.write(json.dumps(read_results(lab.path / "run1")[0] | {"suite": "other"}) + "\n")

    def kinds(suite):
        ran = lab.call("compare", "run1", later, "--json", "--suite", suite)
        return [each["change"] for each in ran.lines if each["change"] != "pin"]

    assert (kinds("s"), kinds("other")) == ([], ["added"])


def test_many_vanished_tests_are_counted_by_file(lab, tmp_path):
    earlier = copy_run(lab.path / "run1", tmp_path / "earlier")
    result = read_results(earlier)[0]
    with (earlier / "results.jsonl").open("a") as file:
        file.writelines(json.dumps(result | {"id": f"gone.py::t{n}"}) + "\n" for n in range(500))
    (line,) = [
        line
        for line in lab.call("compare", earlier, "run1").stdout.split("\n")
        if "gone.py" in line
    ]
    assert "500" in line


@pytest.mark.parametrize(
    ("spec", "files", "expected"),
    [
        ({"fallback": True}, {}, FALLBACK),
        ({}, {}, set()),
        ({"fallback": True}, {"*.py": {"env": {"NAME_THEM": "0"}}}, set()),
    ],
)
def test_a_fallback_is_new_only_if_the_earlier_run_would_have_named_it(
    lab, tmp_path, spec, files, expected
):
    before = copy_run(lab.path / "run1", tmp_path / "before")
    record = json.loads((before / "run.json").read_bytes())
    cell = record["cells"]["e"]
    cell["backend"] = {"always_debug_fallback": False, "fallback_debug": {"NAME_THEM": "1"}}
    cell["spec"] |= spec
    cell["suites"]["s"]["files"] = files
    (before / "run.json").write_text(json.dumps(record))
    assert changes(before, lab.path / "run2") & FALLBACK == expected
