"""Choosing the cells and suites that a test id means."""

import pytest

from orchestrator.errors import InputError
from orchestrator.pipeline.matrices import choose, open_matrix


def test_a_test_id_that_could_mean_several_cells_or_suites_needs_choosing(project):
    project.write("t/test_a.py", "")
    matrix = open_matrix(
        project.write(
            "m.yaml", "environments: {a: , b: }\nsuites: {s: {dir: t}, u: {dir: t}, v: {dir: .}}"
        )
    )
    with pytest.raises(InputError, match="--cell"):
        choose(matrix, tests=["test_a.py::x"])
    with pytest.raises(InputError, match=r"s, u\n.*--suite"):
        choose(matrix, ["a"], tests=["test_a.py::x"])
    assert [
        (cell.name, list(cell.suites)) for cell in choose(matrix, ["a"], [], ["t/test_a.py"])
    ] == [("a", ["v"])]
