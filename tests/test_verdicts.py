"""Verdicts of real runs, `report`, and what the cells say together."""

import shutil

import pytest

from orchestrator.model.expectations import When
from orchestrator.model.lock import Package
from orchestrator.pipeline.summary import summarise
from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.conditions import Conditions
from orchestrator.verdicts.entries import Expectation
from support.project import THIS_PYTHON, Project

TESTS = """
    import os, pathlib

    def test_ok(): pass
    def test_new(): assert 0
    def test_known(): raise NotImplementedError
    def test_other_cause(): raise MemoryError
    def test_other_message(): raise KeyError("b")
    def test_fixed(): pass
    def test_flaky_fails(): assert 0
    def test_flaky_passes(): pass
    def test_skip(): os.abort()
    def test_elsewhere(): assert 0
    def test_own_pattern(): raise RuntimeError("the card melted")
    def test_second_try():
        mark = pathlib.Path("mark")
        assert mark.exists() or mark.touch()
"""
RULES = """
    extends: common.yaml
    rules:
      - {tests: ["*::test_known", "*::test_other_cause"], expect: fail, cause: not-implemented}
      - {tests: "*::test_other_message", expect: fail, message: "KeyError: 'a'"}
      - {tests: ["*::test_fixed", "*::test_flaky_*", "*::test_skip"], expect: fail}
      - {tests: "*::test_flaky_*", expect: flaky}
      - {tests: "*::test_elsewhere", expect: skip, when: {backend: xpu}}
    causes: {environment: card melted}
"""


@pytest.fixture(scope="module")
def judged(tmp_path_factory, shared_cache):
    project = Project(tmp_path_factory.mktemp("judged") / "project", shared_cache)
    project.write("t/test_a.py", TESTS)
    project.write("known.yaml", RULES)
    project.write(
        "common.yaml", "rules:\n- {tests: test_a.py::test_skip, expect: skip, reason: it aborts}"
    )
    project.write("platform.txt", "test_a.py::test_ok")
    platform = {"file": "platform.txt", "when": {"python": "<3"}}
    project.matrix(suite={"expectations": ["known.yaml", platform], "retries": 1})
    return project.run()


@pytest.fixture
def moved(judged, project):
    """The run, away from its matrix and its expectations."""
    return shutil.copytree(judged.folder, project.path / "moved")


def test_each_test_gets_its_verdict(judged):
    assert judged.code == 1
    assert judged.by_name("verdict") == {
        "test_ok": "ok",
        "test_new": "new",
        "test_known": "known",
        "test_other_cause": "new",
        "test_other_message": "new",
        "test_fixed": "fixed",
        "test_flaky_fails": "flaky",
        "test_flaky_passes": "ok",
        "test_skip": "ok",
        "test_elsewhere": "new",
        "test_own_pattern": "new",
        "test_second_try": "flaky",
    }
    results = judged.by_name()
    assert results["test_ok"]["outcome"] == "passed"
    assert results["test_own_pattern"]["cause"] == "environment"
    assert (results["test_known"]["rule"], results["test_known"]["attempts"]) == ("known.yaml:3", 1)


def test_a_skipped_test_is_a_result_with_its_rule(judged):
    skipped = judged.by_name()["test_skip"]
    fields = [skipped[name] for name in ("outcome", "rule", "message", "attempts")]
    assert fields == ["skipped", "common.yaml:2", "it aborts", 0]


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ({"backend": ["xpu", "cpu"], "suite": "s", "cell": "e*", "fallback": False}, True),
        ({"backend": "cpu", "os": "macos"}, False),
        ({"os": "windows", "torch": ">=2.9,<3", "driver": ">=32.0.101.999"}, True),
        ({"torch": "<2.9"}, False),
        ({"torch": "2.9"}, True),
        ({"driver": "32.0.101.6882"}, False),
        ({"device": "xeon"}, True),
        ({"device": "B580"}, False),
        ({"fallback": True}, False),
        ({"suite": "other"}, False),
    ],
)
def test_a_rule_applies_where_all_its_conditions_hold(judged, when, holds):
    assert conditions_on_windows(judged).hold(When(**when)) == holds


@pytest.mark.parametrize(
    ("platforms", "applies"),
    [
        ([], True),
        (["win"], True),
        (["linux", "rocm"], False),
        (["slow"], False),
        (["npu"], True),
        (["npu", "mac"], False),
    ],
)
def test_a_disabled_test_without_a_known_platform_is_disabled_everywhere(
    judged, platforms, applies
):
    entry = Expectation("disabled", "test_a", "a.json", 1, "skip", platforms=platforms)
    assert bool(conditions_on_windows(judged).applicable([entry])) == applies


def conditions_on_windows(ran):
    run = RunFolder.open(ran.folder).record
    lock = run.locks["e"].model_copy(
        update={"packages": {"torch": Package(version="2.9.0.dev20250101+xpu")}}
    )
    host = run.hosts["e"].model_copy(
        update={"os": "windows", "cpu": "Intel Xeon", "driver": ["32.0.101.6881"]}
    )
    return Conditions(run.cells["e"], "s", lock, host)


def test_report_derives_the_same_results_elsewhere(judged, project, moved):
    (moved / "results.jsonl").unlink()
    again = project.call("report", moved, folder=moved)
    assert (again.code, again.results) == (1, judged.results)


def test_written_expectations_excuse_exactly_the_runs_failures(judged, project, moved):
    assert project.call("report", moved, "--write-expectations", "all.yaml").code == 1
    project.write("mine.yaml", {"extends": "all.yaml"})
    again = project.call(
        "report",
        moved,
        "--expectations",
        "mine.yaml",
        "--write-expectations",
        "all.yaml",
        folder=moved,
    )
    changed = {"new": "known", "fixed": "ok"}
    assert again.code == 0
    assert again.by_id("verdict") == {
        id: changed.get(was, was) for id, was in judged.by_id("verdict").items()
    }
    assert again.by_id("outcome") == judged.by_id("outcome")


def test_report_loses_nothing_to_a_mistake(project, moved):
    before, mine = (
        (moved / "results.jsonl").read_bytes(),
        project.write("mine.yaml", "rules: [{tests: a}]"),
    )
    for flag in ("--expectations", "--write-expectations"):
        ran = project.call("report", moved, flag, mine)
        assert ran.code == 2 and "mine.yaml" in ran.stderr
    assert mine.read_text() == "rules: [{tests: a}]"
    assert (moved / "results.jsonl").read_bytes() == before


def test_a_mistake_in_a_list_stops_the_run_before_it_starts(project):
    project.write("list.py", "skip_dict = {\n  'a.py': names(),\n}")
    project.matrix(suite={"expectations": "list.py"})
    ran = project.run()
    assert ran.code == 2 and "list.py:2" in ran.stderr and not ran.folder.exists()


def test_tests_from_runs_the_keys_of_a_skip_dict(project):
    for name in "abc":
        project.write(
            f"t/test_{name}.py", "def test_to(): pass\ndef test_total(): pass\ndef test_x(): pass"
        )
    project.write("t/test_d.py", "import gone")
    project.write(
        "list.py",
        "skip_dict = {'test_a.py': ('TEST_TO',), 'test_b.py': None, 'test_d.py': ['test_d.py::']}",
    )
    project.matrix(suite={"tests_from": "list.py", "expectations": "list.py"})
    ran = project.run()
    assert ran.code == 0 and len(ran.results) == 7
    skipped = {id for id, outcome in ran.by_id("outcome").items() if outcome == "skipped"}
    assert skipped == {"test_a.py::test_to", "test_a.py::test_total", "test_d.py"}


FALLING_BACK = """
    import os, sys, warnings

    def call(op):
        if os.environ["FALL"] == "0":
            raise NotImplementedError(op)
        if os.environ["NAME_THEM"]:
            warnings.warn(f"The operator '{op} on the XPU backend is falling back to run on the CPU.")

    def test_histc(): call("aten::histc")
    def test_both(): call("aten::histc"), call("aten::abs.out")
    def test_native(): pass
    def test_avx2(): assert os.environ["ISA"] != "avx2"
    def test_dialects():
        os.write(2, b"The operator 'aten::a' is not currently supported on the NPU backend and will fall back to run on the CPU.")
        print("--[aten::b]: dipu_fallback\\nhost does my::c", file=sys.stderr)
"""


@pytest.fixture(scope="module")
def crossed(tmp_path_factory, shared_cache):
    project = Project(tmp_path_factory.mktemp("crossed") / "project", shared_cache)
    project.write("t/test_a.py", FALLING_BACK)
    backend = {
        "fallback": {"on": {"FALL": 1}, "off": {"FALL": 0}},
        "fallback_debug": {"NAME_THEM": 1},
        "fallback_messages": r"host does (\S+)",
        "fallback_caveat": "toy names an operator once",
    }
    axes = {"fallback": ["off", "on"], "env.ISA": ["avx2", "avx512"]}
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends={"toy": backend}, axes=axes)
    return project.run()


def test_operators_that_fell_back_are_recorded_and_ranked(crossed):
    assert {
        name: sorted(ops)
        for name, ops in crossed.by_name("fallback_ops", "e+fallback=on+ISA=avx2").items()
    } == {
        "test_histc": ["aten::histc"],
        "test_both": ["aten::abs.out", "aten::histc"],
        "test_native": [],
        "test_avx2": [],
        "test_dialects": ["aten::a", "aten::b", "my::c"],
    }
    summary = summarise(RunFolder.open(crossed.folder))
    assert summary.fallback_ops[:2] == [("aten::histc", 2), ("aten::a", 1)]
    assert "toy names an operator once" in crossed.stdout


def test_tests_that_pass_only_with_fallback_are_listed(crossed):
    assert set(summarise(RunFolder.open(crossed.folder)).only_with_fallback) == {
        (f"e+fallback=on+ISA={isa}", "s", f"test_a.py::test_{name}")
        for isa in ("avx2", "avx512")
        for name in ("histc", "both")
    }


def separations(folder):
    return {group.cause: group.separated_by for group in summarise(folder).groups}


def test_a_group_says_which_axis_separates_its_cells(crossed):
    assert separations(RunFolder.open(crossed.folder)) == {
        "not-implemented": ["fallback: fails with off; passes with on"],
        "other": ["ISA: fails with avx2; passes with avx512"],
    }


def test_a_pin_or_a_driver_separates_only_if_it_follows_the_failures(crossed):
    folder = RunFolder.open(crossed.folder)
    run = folder.record
    for number, cell in enumerate(run.cells):
        packages = {
            "triton": Package(version="3.4" if "avx2" in cell else "3.5"),
            "numpy": Package(version=str(number % 3)),
        }
        run.locks[cell] = run.locks[cell].model_copy(update={"packages": packages})
        run.hosts[cell] = run.hosts[cell].model_copy(
            update={"driver": ["1" if "avx2" in cell else "2"]}
        )
    assert sorted(separations(folder)["other"]) == [
        "ISA: fails with avx2; passes with avx512",
        "driver: fails with 1; passes with 2",
        "triton: fails with 3.4; passes with 3.5",
    ]


def test_written_rules_name_the_cells_where_a_test_fails(crossed, project):
    moved = shutil.copytree(crossed.folder, project.path / "moved")
    project.call("report", moved, "--write-expectations", "all.yaml")
    again = project.call("report", moved, "--expectations", "all.yaml", folder=moved)
    assert again.code == 0
    assert {(each["outcome"], each["verdict"]) for each in again.results} == {
        ("passed", "ok"),
        ("failed", "known"),
    }
