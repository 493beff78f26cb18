"""`repro` on a result, and on a reproducer that was saved from one."""

import json
import shutil

import pytest

from support.packages import make_wheel
from support.project import THIS_PYTHON, TORCH, Project

TESTS = """
    import os
    def test_ok(): pass
    def test_bad():
        raise ValueError(os.environ.get("WHY", "broken"))
"""
BAD = "test_a.py::test_bad"


def repro(project, *arguments, out="again", **options):
    return project.call("repro", *arguments, "--out", out, folder=out, **options)


def elsewhere(project):
    other = Project(project.path.parent / "other machine", project.path.parent / "empty cache")
    other.variables = project.variables | {"ORCHESTRATOR_CACHE_DIR": str(other.cache)}
    return other


@pytest.fixture
def failed(project):
    project.write("t/test_a.py", TESTS)
    project.matrix()
    assert project.run().code == 1
    return project


def test_the_command_that_a_failure_prints_reproduces_it(project):
    project.write("t/test_a.py", TESTS)
    project.matrix()
    printed = next(
        line for line in project.run().stdout.splitlines() if "orchestrate repro" in line
    )
    ran = project.call(*printed.partition("orchestrate ")[2].split())
    assert (ran.code, ran.stdout.splitlines()[-1]) == (1, "Reproduced: the test fails here too.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "code", "answer"),
    [
        ("def test_bad(): pass", 0, "Not reproduced"),
        ("def test_bad(): raise KeyError(1)", 1, "Failing differently"),
        ("def test_other(): pass", 3, "Cannot tell"),
        ("import pytest\ndef test_bad(): pytest.skip()", 3, "Cannot tell"),
    ],
)
def test_the_answer_is_plain(failed, body, code, answer):
    failed.write("t/test_a.py", f"def test_ok(): pass\n{body}")
    ran = repro(failed, "run1", "--test", BAD)
    assert (ran.code, ran.stdout.splitlines()[-1].partition(":")[0]) == (code, answer)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["summary.md", "logs/mine.txt", "rules.yaml"])
def test_a_users_file_in_the_out_folder_is_not_written_over(failed, name):
    failed.write(f"again/{name}", "mine")
    before = (failed.path / "again" / name).read_text()
    ran = repro(failed, "run1", "--test", BAD)
    assert (ran.code, "the run would overwrite again" in ran.stderr) == (2, True), ran
    assert (failed.path / "again" / name).read_text() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "code"),
    [(["--cell", "e", "--suite", "s"], 1), (["--cell", "other"], 2), (["--suite", "other"], 2)],
)
def test_a_saved_reproducer_must_be_of_the_cell_and_suite_asked_for(failed, flags, code):
    failed.call("repro", "run1", "--test", BAD, "--save", "saved.json", "--no-run")
    ran = repro(failed, "saved.json", *flags)
    assert (ran.code, flags[0] in ran.stderr) == (code, code == 2), ran


@pytest.mark.slow
def test_a_plain_report_has_no_cells_to_choose_from(project):
    project.write("report.md", f"{BAD} fails")
    ran = repro(project, "report.md", "--cell", "e")
    assert (ran.code, "report.md is a plain bug report" in ran.stderr) == (2, True), ran


@pytest.mark.slow
def test_a_known_failure_is_reproduced_too(project):
    project.write("t/test_a.py", TESTS)
    project.write("known.yaml", {"rules": [{"tests": BAD, "expect": "fail"}]})
    project.matrix(suite={"expectations": "known.yaml", "min_tests": 2, "retries": 2})
    assert project.run().code == 0
    assert "no new failure" in repro(project, "run1").stderr
    ran = repro(project, "run1", "--test", BAD)
    assert (ran.code, ran.by_id("attempts")) == (1, {BAD: 1})


@pytest.mark.slow
def test_a_test_in_two_cells_needs_a_choice_and_gets_that_cells_variables(project):
    project.write("t/test_a.py", TESTS)
    project.matrix(axes={"env.WHY": ["one", "two"]})
    project.run()
    for flags, said in ((["--test", BAD], "--cell"), (["--test", BAD + "d"], f"mean '{BAD}'")):
        ran = repro(project, "run1", *flags)
        assert (ran.code, said in ran.stderr) == (2, True), ran
    ran = repro(project, "run1", "--test", BAD, "--cell", "e+WHY=two")
    assert [(r["cell"], r["message"]) for r in ran.results] == [("e+WHY=two", "ValueError: two")]


def test_a_saved_file_runs_with_an_empty_cache_after_everything_has_moved_on(project, wheels, repo):
    make_wheel(wheels, "lib", "1.0")
    old = repo.commit({"test_a.py": "import lib\ndef test_bad():\n    assert not 'plain'\n"})
    (repo.path / "test_a.py").write_text(
        "import lib\ndef test_bad():\n    assert not lib.__version__\n"
    )
    project.write("my.patch", repo.git("diff") + "\n")
    repo.git("checkout", ".")
    source = {"url": str(repo.path), "patches": "my.patch"}
    environment = {"packages": "lib", "sources": {"r": source}}
    project.matrix(environment, {"source": "r", "dir": "."})
    first = project.run()
    ran = project.call("repro", "run1", "--test", BAD, "--save", "../saved.json", "--no-run")
    assert (ran.code, str(repo.path) in ran.stdout) == (0, True), ran
    make_wheel(wheels, "lib", "2.0")
    repo.commit({"test_a.py": "def test_bad(): pass"})
    shutil.rmtree(project.path)
    again = repro(elsewhere(project), "../saved.json")
    assert (again.code, "assert not '1.0'" in again.results[0]["message"]) == (1, True), again
    assert again.record["locks"]["e"]["commits"] == {"r": old}
    assert first.code == 1


@pytest.mark.slow
def test_a_local_suite_travels_without_its_secrets_and_its_bulk(project):
    project.write(
        "t/test_a.py", "import helper\ndef test_bad(word):\n    assert helper.DATA == word"
    )
    project.write("t/helper.py", "DATA = open('data/x.bin', 'rb').read()")
    project.write("t/data/x.bin", b"\xff\0")
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef word(): return 'above'")
    project.write("pytest.ini", "[pytest]")
    project.write("t/.env", "hidden")
    project.write("t/token.txt", "s3cret-value")
    project.write("t/large.bin", b"x" * 2_000_000)
    project.matrix(THIS_PYTHON | {"pass_env": "TOKEN"})
    project.variables["TOKEN"] = "s3cret-value"
    project.run()
    ran = project.call("repro", "run1", "--save", "../saved.json")
    saved = (project.path.parent / "saved.json").read_text()
    names = {name.partition("/")[2] or name for name in json.loads(saved)["files"]}
    assert names == {"test_a.py", "helper.py", "data/x.bin", "conftest.py", "pytest.ini"}
    assert "s3cret" not in saved and "large.bin" in ran.stdout and "token.txt" in ran.stdout
    shutil.rmtree(project.path)
    assert "Reproduced" in repro(elsewhere(project), "../saved.json").stdout


@pytest.mark.slow
def test_a_run_from_another_machine_follows_its_matrix_to_this_checkout(failed):
    other = elsewhere(failed)
    for name in ("t", "m.yaml", "run1"):
        shutil.move(failed.path / name, other.path)
    assert "Reproduced" in repro(other, "run1", "--test", BAD).stdout


def test_a_venv_stands_in_for_an_interpreter_that_is_not_here(failed, wheels):
    failed.call("repro", "run1", "--save", "saved.json", "--no-run")
    saved = json.loads((failed.path / "saved.json").read_bytes())
    saved["environment"]["interpreter"] = "/no/such/python"
    saved["lock"]["packages"] = {"pytest": saved["lock"]["packages"]["pytest"]}
    saved["host"]["cpu"] = "Another CPU"
    failed.write("saved.json", json.dumps(saved))
    ran = repro(failed, "saved.json")
    assert (
        ran.code,
        "a new venv is used instead" in ran.stderr,
        "Another CPU ->" in ran.stdout,
    ) == (
        1,
        True,
        True,
    )


@pytest.mark.slow
def test_the_shortest_sequence_is_found_and_saved(project):
    lines = ["state = set()"]
    for number in range(6):
        lines.append(f"def test_{number}(): state.add({number})")
    lines.append("def test_bad(): assert not {1, 4} <= state")
    project.write("t/test_a.py", "\n".join(lines))
    project.matrix()
    assert project.run("--workers", "1").code == 1
    sequence = ["test_a.py::test_1", "test_a.py::test_4", BAD]
    ran = repro(project, "run1", "--test", BAD, "--save", "saved.json")
    assert (ran.code, list(ran.by_id())) == (1, sequence)
    again = repro(project, "saved.json", out="third")
    assert (again.code, list(again.by_id())) == (1, sequence)


@pytest.mark.slow
def test_a_flaky_test_is_repeated(project):
    body = "import os\ndef test_bad():\n    with open('../n', 'a') as f:\n        assert f.write('x') and f.tell() % 3 != 1"
    project.write("t/test_a.py", body)
    project.matrix()
    project.run()
    assert repro(project, "run1", "--repeat", "3").code == 1
    assert (project.path / "n").read_text() == "xxxx"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "file", "body", "test"),
    [
        ({}, "test_a.py", "import absent", "test_a.py"),
        ({}, "test_a.py", "import os\ndef test_bad(): os.abort()", BAD),
        (
            {},
            "test_a.py",
            "import pytest\n@pytest.mark.parametrize('x', ['a *::b', 'a c::b'])\ndef test_bad(x): assert 0",
            f"{BAD}[a *::b]",
        ),
        ({"runner": "command", "command": "python {test}", "tests": "*.py"}, "a.py", "1/0", "a.py"),
        ({"runner": "command", "command": "python a.py"}, "a.py", "1/0", "s"),
    ],
)
def test_every_kind_of_failure_travels(project, suite, file, body, test):
    project.write(f"t/{file}", body)
    project.matrix(suite=suite)
    project.run()
    project.call("repro", "run1", "--test", test, "--save", "saved.json", "--no-run")
    shutil.rmtree(project.path / "t")
    ran = repro(project, "saved.json")
    assert (ran.code, list(ran.by_id()), "Reproduced" in ran.stdout) == (1, [test], True), ran


@pytest.mark.slow
def test_the_plan_becomes_a_matrix_with_its_lock(failed):
    failed.call("repro", "run1", "--save", "saved.json", "--no-run")
    assert (
        failed.call("repro", "saved.json", "--write-matrix", "new/p.yaml", "--env", "WHY=set").code
        == 0
    )
    assert (failed.path / "new/p.lock").exists()
    assert failed.run(matrix="new/p.yaml").by_id("message") == {BAD: "ValueError: set"}
    assert failed.call("repro", "run1", "--write-matrix", "m.yaml").code == 2


@pytest.mark.slow
def test_an_opinfo_failure_is_narrowed_to_its_sample_and_keeps_its_tolerance(project, torch_python):
    body = """
        import torch
        from torch.testing._internal.common_device_type import instantiate_device_type_tests, ops
        from torch.testing._internal.common_methods_invocations import op_db
        from torch.testing._internal.common_utils import TestCase

        class TestOps(TestCase):
            # PyTorch names no sample in the first test that it makes of a template.
            @ops([op for op in op_db if op.name in ("abs", "sum")], allowed_dtypes=[torch.float32])
            def test_sum(self, device, dtype, op):
                for sample in op.sample_inputs(device, dtype):
                    print("sample")
                    self.assertEqual(torch.zeros(1), torch.full([1], 0.01))
                    self.assertTrue(op.name == "abs" or sample.input.dim() < 2)

        instantiate_device_type_tests(TestOps, globals())
    """
    project.write("t/test_a.py", body)
    project.write("known.yaml", {"rules": [{"tests": "*", "tolerance": {"atol": 0.1}}]})
    project.matrix(TORCH, {"expectations": "known.yaml"})
    project.run()
    ran = repro(project, "run1", "--save", "saved.json")
    assert (ran.code, "Reproduced" in ran.stdout) == (1, True), ran
    assert json.loads((project.path / "saved.json").read_bytes())["sample"] > 0
    assert (ran.folder / "logs/e/s.log").read_text().splitlines().count("sample") == 1


@pytest.mark.slow
def test_saving_onto_a_folder_says_so(project):
    project.write("t/test_a.py", "def test_it(): assert 0")
    project.matrix()
    ran = project.call("repro", project.run().folder, "--no-run", "--save", "t")
    assert (ran.code, "t is a folder" in ran.stderr) == (2, True), ran
