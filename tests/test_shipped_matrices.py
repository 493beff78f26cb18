"""The environments and matrices that ship with the project."""

import re
from pathlib import Path

import pytest

from orchestrator.pipeline.matrices import open_matrix
from orchestrator.system.docker_context import context_files
from support.project import ROOT

MATRICES = sorted((ROOT / "matrices").glob("*.yaml"))
ENVIRONMENTS = sorted((ROOT / "environments").glob("*.yaml"))
RUN_BY_THE_TESTS = {ROOT / "matrices" / name for name in ("smoke.yaml", "sim.yaml")}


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
