"""`run` with a skip list."""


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
