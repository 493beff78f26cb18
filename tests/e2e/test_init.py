"""`init` and the files that it writes."""

from orchestrator.pipeline.matrices import open_matrix


def test_init_writes_a_valid_matrix_and_overwrites_nothing(project):
    assert project.call("init", "--backend", "xpu").code == 0
    assert project.call("list", "matrix.yaml", "--json").lines[0]["backend"] == "xpu"
    assert (project.path / "smoke" / "test_log.py").exists()
    assert project.call("init").code == 2


def test_the_matrix_for_npu_installs_its_extension(project):
    assert project.call("init", "--backend", "npu").code == 0
    (cell,) = open_matrix(project.path / "matrix.yaml").cells
    assert (cell.spec.packages, cell.backend.torch_device) == (["numpy", "torch-npu"], "npu")
