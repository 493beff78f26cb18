"""`init` and the files that it writes."""


def test_init_writes_a_valid_matrix_and_overwrites_nothing(project):
    assert project.call("init", "--backend", "xpu").code == 0
    assert project.call("list", "matrix.yaml", "--json").lines[0]["backend"] == "xpu"
    assert (project.path / "smoke" / "test_log.py").exists()
    assert project.call("init").code == 2
