"""The environments and matrices that ship with the project."""

import re
from pathlib import Path

import pytest

from orchestrator.hardware.host import bare_host
from orchestrator.model.host import Device
from orchestrator.model.lock import Lock
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.system.docker_context import context_files
from orchestrator.verdicts.conditions import Conditions
from support.project import ROOT

MATRICES = sorted((ROOT / "matrices").glob("*.yaml"))
ENVIRONMENTS = sorted((ROOT / "environments").glob("*.yaml"))
RUN_BY_THE_TESTS = {ROOT / "matrices" / name for name in ("smoke.yaml", "sim.yaml", "models.yaml")}


@pytest.mark.parametrize("path", MATRICES, ids=lambda path: path.name)
def test_every_cell_of_a_matrix_has_torch_and_a_suite(path):
    for cell in open_matrix(path).cells:
        assert cell.spec.torch and cell.suites


@pytest.mark.parametrize("path", ENVIRONMENTS, ids=lambda path: path.name)
def test_an_environment_can_be_extended_from_anywhere(project, path):
    matrix = project.matrix({"extends": str(path), "torch": "2.13.0"}, {"source": "pytorch"})
    [cell] = open_matrix(matrix).cells
    assert cell.spec.requirements[0].startswith("{workspace}/pytorch/")
    if dockerfile := cell.spec.dockerfile:
        assert context_files(Path(dockerfile)) == [f"{cell.spec.backend}.Dockerfile"]


def test_what_was_never_run_says_so_first():
    for path in {*MATRICES, *(ROOT / "environments").iterdir()} - RUN_BY_THE_TESTS:
        assert re.match(r"# Not run\b", path.read_text(encoding="utf-8")), path


def test_a_short_commit_that_looks_like_a_number_keeps_its_spelling():
    spec = open_matrix(ROOT / "matrices" / "bmg-windows-2.8.yaml").cells[-1].spec
    assert (spec.sources["audio"].commit, spec.python, spec.fallback) == ("4e94321", "3.10", True)


def test_the_linux_image_is_built_with_the_python_of_the_nightly():
    spec = open_matrix(ROOT / "matrices" / "torch-xpu-ops.yaml").cells[0].spec
    assert spec.python == spec.container.build_args["PYTHON"] == "3.10"
    assert '"python=${PYTHON}"' in Path(spec.dockerfile).read_text()


@pytest.mark.parametrize(
    ("name", "is_battlemage"),
    [
        ("Intel(R) Graphics [0xe20b]", True),
        ("Intel(R) Graphics [0xe223]", True),
        ("Intel(R) Arc(TM) B580 Graphics", True),
        ("Intel(R) Arc(TM) Pro B60 Graphics", True),
        ("Intel Corporation Battlemage G21 [Arc B570]", True),
        ("Intel(R) Arc(TM) B390 GPU", False),
        ("Intel(R) Arc(TM) Pro B390 GPU", False),
        ("Intel(R) Arc(TM) A770 Graphics", False),
        ("Intel(R) Graphics [0xb080]", False),
        ("Intel(R) Data Center GPU Max 1550", False),
    ],
)
def test_issues_about_battlemage_apply_to_those_cards_alone(name, is_battlemage):
    cell = open_matrix(ROOT / "matrices" / "torch-xpu-ops.yaml").cells[0]
    [issues] = [each for each in cell.suites["op_ut"].expectations if "skipped_bmg" in each.labels]
    host = bare_host().model_copy(update={"devices": [Device(id="0", name=name)]})
    lock = Lock(platform={"os": "linux", "arch": "x86_64", "python": "3.10"})
    assert Conditions(cell, "op_ut", lock, host).hold(issues.when) == is_battlemage
