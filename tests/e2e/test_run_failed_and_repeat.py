"""`run --failed`, `--repeat`, and the ids that `--test` takes."""

import pytest

from support.project import THIS_PYTHON, wait_until

EVERY_THIRD = """
    import os, pytest
    def test_sometimes():
        with open("log", "a") as log:
            log.write(f"{os.getpid()}\\n")
        assert len(open("log").readlines()) % 3 != 2
    def test_always(): pass
    def test_never(): pytest.skip()
    """


def processes(project):
    return (project.path / "t/log").read_text().split()


@pytest.mark.slow
def test_failed_runs_what_was_new_or_missing_in_each_cell_and_suite(project):
    tests = """
        import os
        def test_x(): assert os.environ["BAD"] != "x"
        def test_y(): assert os.environ["BAD"] != "y"
        def test_z(): pass
        """
    project.write("t/test_a.py", tests)
    project.write("u/test_b.py", "def test_it(): pass")
    cells = {name: THIS_PYTHON | {"env": {"BAD": name}} for name in "xyz"}
    suites = {"s": {"dir": "t"}, "late": {"dir": "u", "tests": ["test_b.py", "test_late.py"]}}
    project.write("m.yaml", {"environments": cells, "suites": suites})
    first = project.run()
    assert first.code == 3
    project.write("t/test_a.py", tests.replace('"y"', '"mended"'))
    project.write("u/test_late.py", "def test_late(): pass")
    again = project.call("run", "--failed", first.folder, "--out", "again", folder="again")
    assert {(each["cell"], each["id"], each["verdict"]) for each in again.results} == {
        ("x", "test_a.py::test_x", "new"),
        ("y", "test_a.py::test_y", "ok"),
        *((cell, "test_late.py::test_late", "ok") for cell in "xyz"),
    }, again
    green = project.run("--failed", again.folder, "--cell", "x", "--env", "BAD=")
    assert (green.code, "BAD" in green.stderr) == (0, True), green
    nothing = project.run("--failed", green.folder)
    assert (nothing.code, nothing.folder.exists()) == (0, False)


def test_a_failed_test_that_is_gone_does_not_count_as_mended(project):
    project.write("t/test_a.py", "def test_old(): assert 0\ndef test_other(): assert 0")
    project.matrix()
    first = project.run()
    project.write(
        "t/test_a.py", "def test_renamed(): assert 0\ndef test_other(): __import__('pytest').skip()"
    )
    again = project.run("--failed", first.folder)
    assert (again.code, again.by_name("verdict")) == (
        3,
        {"test_old": "missing", "test_other": "ok"},
    )
    assert "skipped 1 test, which may still be broken" in again.stdout


def test_repeat_gives_one_result_with_the_rate_and_any_failure_counts(project):
    project.write("t/test_a.py", EVERY_THIRD)
    project.matrix(suite={"retries": 2})
    ran = project.run("--repeat", "6")
    counts = {
        name: (r["verdict"], r["failures"], r["attempts"]) for name, r in ran.by_name().items()
    }
    assert (ran.code, counts) == (
        1,
        {"test_sometimes": ("new", 2, 6), "test_always": ("ok", 0, 6), "test_never": ("ok", 0, 1)},
    )
    assert len(set(processes(project))) == 6
    assert "failed 2 of 6 times (33%)" in ran.stdout
    again = project.call("repro", ran.folder, "--repeat", "3", "--out", "r", folder="r")
    (result,) = again.results
    assert (again.code, result["failures"], result["attempts"]) == (1, 1, 3), again
    as_it_was = project.call("repro", ran.folder, "--out", "r6", folder="r6")
    assert as_it_was.results[0]["attempts"] == 6
    assert project.run("--failed", ran.folder).by_name("attempts") == {"test_sometimes": 6}


@pytest.mark.slow
def test_a_repeated_run_that_is_cut_short_is_incomplete_until_it_is_resumed(project):
    hangs = """
        import os, time
        def test_it():
            open("log", "a").write("x ")
            if open("log").read() == "x x ":
                time.sleep(600)
        """
    project.write("t/test_a.py", hangs)
    project.matrix()
    process = project.start("run", "m.yaml", "--repeat", "3", "--out", "out")
    wait_until(lambda: (project.path / "t/log").exists() and len(processes(project)) == 2)
    process.terminate()
    assert project.finish(process).code == 130
    assert project.call("report", "out").code == 3
    resumed = project.resume("out")
    assert (resumed.code, resumed.results[0]["attempts"]) == (0, 3), resumed


@pytest.mark.parametrize(("restart", "different"), [("auto", 3), ("fork", 1)])
def test_each_round_draws_its_own_random_numbers_unless_forks_are_forced(
    project, restart, different
):
    tests = """
        import random
        at_import = random.Random().random()
        def test_it():
            with open("log", "a") as log:
                log.write(f"{at_import},{random.random()}\\n")
        """
    project.write("t/test_a.py", tests)
    project.matrix(suite={"restart": restart})
    assert project.run("--repeat", "3").code == 0
    draws = [line.split(",") for line in (project.path / "t/log").read_text().split()]
    assert [len(set(numbers)) for numbers in zip(*draws, strict=True)] == [different] * 2


def test_a_command_is_repeated_whole(project):
    project.write("t/check.py", EVERY_THIRD + "test_sometimes()")
    project.matrix(suite={"runner": "command", "command": ["python", "check.py"]})
    (result,) = project.run("--repeat", "3").results
    assert (result["verdict"], result["failures"], result["attempts"]) == ("new", 1, 3)


@pytest.mark.parametrize(
    "printed",
    [
        "FAILED t/ops/test_a.py::TestA::test_it[a - b] - AssertionError: no",
        "t/ops/test_a.py::TestA::test_it[a - b] FAILED                [ 50%]",
        "SUBFAILED[why] (i=0) t/ops/test_a.py::TestA::test_it[a - b] - AssertionError: no",
        "{top}/t/ops/test_a.py::TestA::test_it[a - b]",
    ],
)
def test_an_id_may_be_pasted_as_pytest_prints_it(project, printed):
    tests = """
        import pytest
        class TestA:
            @pytest.mark.parametrize("x", ["a - b", "a"])
            def test_it(self, x): assert 0
        """
    project.write("t/ops/test_a.py", tests)
    project.matrix()
    flags = "--test", printed.format(top=project.path)
    ran = project.run(*flags)
    assert (ran.code, list(ran.by_id())) == (1, ["ops/test_a.py::TestA::test_it[a - b]"]), ran
    assert project.call("repro", ran.folder, *flags, "--no-run").code == 0
