"""What the cells of a run say together."""

from orchestrator.model.lock import Package
from orchestrator.pipeline.summary import summarise
from orchestrator.runs.folder import RunFolder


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


def hints(folder):
    return {group.cause: group.hints for group in summarise(folder).groups}


def test_a_group_says_which_axis_separates_its_cells(crossed):
    assert hints(RunFolder.open(crossed.folder)) == {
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
    summary, *details = hints(folder)["other"]
    assert summary.endswith("these cells differ in triton, driver, ISA")
    assert details == [
        "triton: fails with 3.4; passes with 3.5",
        "driver: fails with 1; passes with 2",
        "ISA: fails with avx2; passes with avx512",
    ]
