"""Probes and tests get the same values of the variables that choose and count devices."""

import os
import sys

import pytest

from orchestrator.hardware.host import HostProbe
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.provision.variables import cell_variables
from orchestrator.system.device_variables import mask_of, variables_for_probes
from support.project import THIS_PYTHON
from support.vendor_tools import B580, sycl_ls, write_tools

SELECTOR, MASK = "ONEAPI_DEVICE_SELECTOR", "ZE_AFFINITY_MASK"
COUNTS = {
    "mask": "TOY_MASK",
    "devices": ["sh", "-c", "echo ${TOY_UNIT:-tile}"],
    "inherit_env": ["TOY_UNIT", "TOY_SDK_PATH"],
}
SAYS_UNIT = """
    import os
    def test_it():
        raise Exception([os.environ.get(f"TOY_{name}") for name in ("MASK", "UNIT", "SDK_PATH")])
    """


@pytest.mark.parametrize(
    ("caller", "matrix", "mask", "selector"),
    [
        ({SELECTOR: "opencl:gpu;level_zero:gpu"}, {}, None, "opencl:gpu;level_zero:gpu"),
        ({SELECTOR: "level_zero:0,2"}, {}, "0,2", "level_zero:*"),
        ({SELECTOR: "*:1", MASK: "2,3"}, {}, "3", "*:*"),
        ({MASK: "2,3"}, {SELECTOR: "opencl:1;level_zero:0"}, "2", "opencl:1;level_zero:*"),
        ({SELECTOR: "level_zero:1"}, {SELECTOR: "level_zero:gpu"}, "1", "level_zero:gpu"),
        ({SELECTOR: "!level_zero:0"}, {}, None, "!level_zero:0"),
        ({SELECTOR: ""}, {}, None, None),
    ],
)
def test_the_numbers_in_a_selector_become_a_mask(
    project, monkeypatch, caller, matrix, mask, selector
):
    monkeypatch.setattr(os, "environ", caller)
    (cell,) = open_matrix(project.matrix({"backend": "xpu", "env": matrix})).cells
    probes, tests = (
        variables_for_probes(cell),
        cell_variables(cell, LocalLauncher(), sys.executable, str),
    )
    assert (probes.get(SELECTOR), tests.get(SELECTOR)) == (selector, selector)
    assert (mask_of(cell), tests.get(MASK), probes.get(MASK)) == (
        mask and mask.split(","),
        mask,
        None,
    )


def test_a_selector_that_leaves_no_device_is_named(project, monkeypatch):
    tools = write_tools(project, {"sycl-ls": sycl_ls(B580, has_ids=False)})
    monkeypatch.setattr(os, "environ", tools | {SELECTOR: "level_zero:1"})
    (cell,) = open_matrix(project.matrix({"backend": "xpu"})).cells
    assert f"{SELECTOR}=level_zero:1 selects none" in HostProbe().inspect(cell)[1][0]


def test_each_value_of_an_axis_is_probed(project, monkeypatch):
    monkeypatch.setenv("TOY_UNIT", "caller")
    axes = {"env.TOY_UNIT": ["card", "tile"]}
    matrix = project.matrix({"backend": "toy"}, backends={"toy": COUNTS}, axes=axes)
    probe = HostProbe()
    hosts = [probe.inspect(cell)[0] for cell in open_matrix(matrix).cells]
    assert [(host.devices[0].id, host.inherited) for host in hosts] == [("card", {}), ("tile", {})]


@pytest.fixture
def toy(project):
    project.write("t/test_a.py", SAYS_UNIT)
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends={"toy": COUNTS})
    return project


def seen(ran):
    return ran.by_name("message")["test_it"].removeprefix("Exception: ")


@pytest.mark.parametrize(
    ("then", "expected"), [({"TOY_UNIT": "card"}, "'card', 'card'"), ({}, "'tile', None")]
)
def test_a_result_is_reproduced_with_the_settings_of_its_run_and_the_paths_of_this_host(
    toy, then, expected
):
    ran = toy.run(env=then | {"TOY_SDK_PATH": "/there"})
    assert (seen(ran), ran.record["hosts"]["e"].get("inherited", {})) == (
        f"[{expected}, '/there']",
        then,
    )
    now = {"TOY_UNIT": "other", "TOY_SDK_PATH": "/here"}
    again = toy.call(
        "repro", "run1", "--test", "test_a.py", "--out", "again", env=now, folder="again"
    )
    assert seen(again) == f"[{expected}, '/here']", again
    assert "none in the recorded host details and pins" in again.stdout


def test_resume_keeps_what_its_run_inherited(toy):
    toy.write("t/test_b.py", SAYS_UNIT.replace("test_it", "test_later"))
    assert (
        len(set(toy.run("--max-failures", "1", env={"TOY_UNIT": "card"}).by_id("outcome").values()))
        == 2
    )
    resumed = toy.call("resume", "run1", env={"TOY_UNIT": "other"}, folder="run1")
    assert list(resumed.by_id("message").values()) == ["Exception: ['card', 'card', None]"] * 2


def test_a_value_that_pass_env_names_too_stays_secret(toy):
    toy.write(
        "t/test_a.py", "import os\ndef test_it():\n    assert len(os.environ['TOY_UNIT']) == 9"
    )
    backend = COUNTS | {"devices": ["echo", "0"]}
    toy.matrix(THIS_PYTHON | {"backend": "toy", "pass_env": "TOY_*"}, backends={"toy": backend})
    ran = toy.run(env={"TOY_UNIT": "hush-hush"})
    assert (ran.code, "hush-hush" in str(ran.record)) == (0, False), ran


@pytest.mark.slow
def test_bisect_finds_an_inherited_setting_between_two_runs(toy):
    toy.write("t/test_a.py", "import os\ndef test_it():\n    assert 'TOY_UNIT' not in os.environ")
    assert (toy.run().code, toy.run(env={"TOY_UNIT": "card"}).code) == (0, 1)
    ran = toy.call("bisect", "run1", "run2", "--test", "test_a.py::test_it")
    assert (ran.code, "TOY_UNIT" in ran.stdout) == (0, True), ran
