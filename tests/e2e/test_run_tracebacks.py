"""What the terminal shows of a failure."""

FAILS = """
    import unittest, pytest
    def helper(): raise ValueError("no kernel")
    class TestA(unittest.TestCase):
        def test_unit(self):
            helper()
    @pytest.mark.parametrize("n", range(5))
    def test_many(n): assert 0
    """


def frames(ran):
    return [line.rpartition(" in ")[2] for line in ran.stdout.splitlines() if 'File "' in line]


def test_a_few_failures_show_their_traceback_and_many_name_the_log(project):
    project.write("t/test_a.py", FAILS)
    project.matrix()
    assert frames(project.run("-k", "test_unit")) == ["test_unit", "helper"]
    many = project.run()
    assert frames(many) == []
    (log,) = {line.split()[1] for line in many.stdout.splitlines() if line.startswith("  log:")}
    assert "no kernel" in (project.path / log).read_text(encoding="utf-8")
    again = project.call("repro", many.folder, "--test", "test_a.py::TestA::test_unit")
    assert frames(again) == ["test_unit", "helper"]
