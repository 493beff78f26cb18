"""`skips audit`, and the patches that it writes."""

import json
import random
import subprocess

import pytest

from orchestrator.verdicts.entries import Flaw
from orchestrator.verdicts.list_patch import pruned
from orchestrator.verdicts.speller import Speller
from support.judging import read
from support.project import THIS_PYTHON

TESTS = """
    import os, pathlib

    def test_broken(): assert 0
    def test_aborts(): os.abort()
    def test_mended(): pass
    def test_to(): assert 0
    def test_total(): pass
    def test_topk(): pass
    def test_sum_float8(): assert 0
    def test_max_float8(): assert 0
    def test_unlisted(): pathlib.Path("unlisted").touch()
    def test_third_time():
        with open("tries", "a") as file:
            file.write("x")
        assert os.path.getsize("tries") != 3
"""
SKIP_LIST = r"""
    skip_dict = {
        "test_a.py": (
            "test_broken",  # stays
            "test_aborts",
            "test_mended",  # goes with its entry
            "test_brokne",
            "test_to",
            "float8",
            "TEST_BROKEN",
            "test_third_time",
            "test_total"
            "test_topk",
        ),
        "test_a.pyy": ("test_broken",),
        "nn\test_b.py": ("test_x",),
        "nn/test_b.py": None,
        "test_gone.py": None,
    }
"""


def findings(ran):
    return [(each["line"], each["finding"], each["entry"]) for each in ran.lines]


def test_the_audit_finds_the_rot_and_its_patch_removes_it(project):
    project.write("t/test_a.py", TESTS)
    project.write("t/nn/test_b.py", "def test_x(): pass")
    path = project.write("skip list.py", "\ufeff" + SKIP_LIST.replace("\n    ", "\r\n").lstrip())
    project.matrix(
        suite={"expectations": path.name, "tests_from": path.name, "select": "not broken"}
    )
    ran = project.call("skips", "audit", "m.yaml", "--json", "--patch", "out.patch")
    assert ran.code == 0
    assert findings(ran) == [
        (5, "passing", "test_mended"),
        (6, "dead", "test_brokne"),
        (7, "broad", "test_to"),
        (9, "duplicate", "TEST_BROKEN"),
        (11, "dead", "test_totaltest_topk"),
        (14, "dead", "test_a.pyy"),
        (15, "dead", "nn\test_b.py"),
        (17, "dead", "test_gone.py"),
    ]
    details = {each["line"]: each["detail"] for each in ran.lines}
    for line, said in {
        6: "'test_broken'?",
        11: "missing comma",
        14: "'test_a.py'?",
        15: "'nn/test_b.py'?",
    }.items():
        assert said in details[line]
    assert not (project.path / "t" / "unlisted").exists()
    subprocess.run(["git", "apply", "out.patch"], cwd=project.path, check=True)
    lines = SKIP_LIST.replace("\n    ", "\r\n").lstrip().splitlines(keepends=True)
    kept = [
        line for number, line in enumerate(lines, 1) if number not in (5, 6, 9, 11, 12, 14, 15, 17)
    ]
    assert path.read_bytes().decode() == "\ufeff" + "".join(kept)


@pytest.mark.slow
def test_a_finding_must_hold_in_every_cell_that_the_entry_applies_to(project):
    project.write(
        "t/test_a.py",
        """
        import os
        def test_mended(): pass
        def test_half(): assert os.environ["X"] == "1"
        if os.environ["X"] == "2":
            def test_only_there(): assert 0
        """,
    )
    project.write("t/test_not_run.py", "def test_a(): pass")
    project.write("one.txt", "test_a.py::test_half\ntest_not_run.py::test_a")
    project.write(
        "known.yaml",
        """
        rules:
          - {tests: test_a.py::test_mended, expect: fail}
          - {tests: test_a.py::test_half, expect: skip}
          - {tests: test_a.py::test_only_there, expect: skip}
          - {tests: test_a.py::test_on_xpu, expect: skip, when: {backend: xpu}}
          - {tests: "*::test_mended", expect: flaky}
        """,
    )
    lists = ["known.yaml", "known.yaml", {"file": "one.txt", "when": {"cell": "e+X=1"}}]
    project.matrix(suite={"expectations": lists, "tests": "test_a.py"}, axes={"env.X": [1, 2]})
    ran = project.call(
        "skips", "audit", "m.yaml", "--json", "--repeat", "1", "--patch", "out.patch"
    )
    assert [(each["file"], each["line"], each["finding"]) for each in ran.lines] == [
        ("known.yaml", 2, "passing"),
        ("one.txt", 1, "passing"),
        ("one.txt", 2, "dead"),
    ]
    assert "-test_not_run" not in (project.path / "out.patch").read_text()


@pytest.mark.slow
def test_entries_for_a_file_that_cannot_be_collected_are_not_called_dead(project):
    project.write("t/test_a.py", "import gone")
    project.write("t/test_b.py", "def test_b(): open('ran', 'w')")
    project.write("ids.txt", "test_a.py::test_a\ntest_b.py::test_b\ntest_b.py::test_c")
    project.matrix(suite={"expectations": "ids.txt"})
    ran = project.call("skips", "audit", "m.yaml", "--repeat", "0")
    assert ran.code == 3 and "test_a.py was not collected" in ran.stderr
    assert [line.split()[:2] for line in ran.stdout.splitlines()] == [["ids.txt:3:", "dead"]]
    assert not (project.path / "t" / "ran").exists()


@pytest.mark.slow
def test_a_cell_that_cannot_be_set_up_gives_no_findings(project):
    project.write("ids.txt", "test_a.py::test_a")
    project.matrix(THIS_PYTHON | {"interpreter": "./gone"}, {"expectations": "ids.txt"})
    ran = project.call("skips", "audit", "m.yaml", "--patch", "out.patch")
    assert (ran.code, ran.stdout) == (3, "") and not (project.path / "out.patch").exists()


@pytest.mark.slow
def test_a_file_of_a_repository_that_is_not_checked_out_is_not_called_gone(project, repo):
    keys = ["test_a.py", "test_gone.py", "../../../test/test_ops.py"]
    listed = f"skip_dict = {dict.fromkeys(keys)}"
    repo.commit({"test/test_a.py": "def test_a(): pass", "test/skips.py": listed})
    suite = {"source": "r", "dir": "test", "expectations": "{source}/test/skips.py"}
    project.matrix(THIS_PYTHON | {"sources": {"r": {"url": str(repo.path)}}}, suite)
    ran = project.call("skips", "audit", "m.yaml", "--repeat", "0", "--json")
    assert [each["entry"] for each in ran.lines] == ["test_gone.py"]


@pytest.mark.slow
def test_each_source_gets_a_patch_of_its_own(project, repo):
    commit = repo.commit(
        {
            "test/test_a.py": "def test_a(): assert 0\n",
            "test/ids.txt": "test_a.py::test_a\ntest_a.py::test_b",
        }
    )
    project.write("ids.txt", "test_a.py::test_c\n")
    sources = {"ops": {"url": str(repo.path), "commit": commit, "path": "third_party/ops"}}
    suite = {"source": "ops", "dir": "test", "expectations": ["{source}/test/ids.txt", "ids.txt"]}
    project.matrix(THIS_PYTHON | {"sources": sources}, suite)
    assert project.call("skips", "audit", "m.yaml", "--patch", "out.patch").code == 0
    subprocess.run(["git", "apply", project.path / "out-ops.patch"], cwd=repo.path, check=True)
    subprocess.run(["git", "apply", "out.patch"], cwd=project.path, check=True)
    assert (repo.path / "test" / "ids.txt").read_text() == "test_a.py::test_a\n"
    assert (project.path / "ids.txt").read_text() == ""


def python_items(chance, names, brackets):
    glue = chance.choice([", ", ",\n", ",  # why, (é)\n  "])
    end = glue if len(names) == 1 or chance.random() < 0.5 else ""
    return brackets[0] + chance.choice(["", "\n"]) + glue.join(map(repr, names)) + end + brackets[1]


def python_table(name, brackets):
    def write(chance, groups):
        pairs = (
            f"'k{at}.py': {python_items(chance, names, chance.choice(brackets))}"
            for at, names in enumerate(groups)
        )
        return f"{name} = {{" + chance.choice([", ", ",\n"]).join(pairs) + "}\n"

    return write


def rules(chance, groups):
    def rule(names):
        block = "".join(f"\n      - {name}  # why" for name in names)
        return chance.choice(
            [
                f"  - {{tests: [{', '.join(names)}], expect: skip}}\n",
                f"  - expect: skip\n    tests:{block}\n  # the next\n",
                f"  - tests: {json.dumps(names)}\n    expect: skip\n    reason: |\n      é\n\n",
            ]
        )

    return "rules:\n" + "".join(map(rule, groups))


def lines_of(form):
    return lambda chance, groups: "".join(form.format(name) for names in groups for name in names)


WRITERS = {
    "skip-dict": python_table("skip_dict", ["()", "[]"]),
    "dipu": python_table("DISABLED_TESTS", ["{}"]),
    "rules": rules,
    "disabled-json": lambda chance, groups: json.dumps(
        {f"{name} (__main__.A)": ["url", ["linux"]] for names in groups for name in names},
        indent=chance.choice([None, 2]),
    ),
    "cases": lambda chance, groups: "Cases: " + lines_of("s,a.A,{}\n")(chance, groups),
    "node-ids": lines_of("# why\na.py::{}\n"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_pruning_removes_the_named_entries_and_no_others(tmp_path, form):
    chance, path = random.Random(form), tmp_path / "list"
    for _ in range(60):
        groups = [[f"test_é{group}{n}" for n in range(chance.randint(1, 3))] for group in range(3)]
        text = WRITERS[form](chance, groups).replace("\n", chance.choice(["\n", "\r\n"]))
        entries = read(path, text, format=form).entries
        doomed = chance.sample(entries, chance.randint(0, len(entries)))
        result = pruned(text, form, [Flaw("", each.line, each.text, "dead", "") for each in doomed])
        after = read(path, result, format=form)
        assert [each.text for each in after.entries] == [
            each.text for each in entries if each not in doomed
        ], result
        assert not after.flaws, result


@pytest.mark.parametrize(
    ("text", "finding", "after"),
    [
        ("skip_dict = {'a.py': ('x', 'x')}", "duplicate", "skip_dict = {'a.py': ('x', )}"),
        (
            "skip_dict = {\n 'a.py': ('x',),\n 'a.py': None,\n}",
            "duplicate",
            "skip_dict = {\n 'a.py': None,\n}",
        ),
        (
            "skip_dict = {'a.py': ('test_a' 'test_b', 'test_' 'c')}",
            "dead",
            "skip_dict = {'a.py': ('test_' 'c',)}",
        ),
        ("skip_dict = {'a.py': ('test_a')}", "broad", None),
    ],
)
def test_some_flaws_show_without_any_test(tmp_path, text, finding, after):
    (flaw,) = read(tmp_path / "a.py", text).flaws
    assert flaw.finding == finding
    assert (pruned(text, "skip-dict", [flaw]) if flaw.is_removable else None) == after


def test_a_typo_is_found_at_either_end_of_a_name():
    speller = Speller(
        [f"test_{op}_{n}_xpu_float32" for op in ("add", "mul") for n in range(500)]
        + ["test_GroupNorm_xpu"]
    )
    assert (
        speller.closest("tset_GroupNorm_xpu")
        == speller.closest("test_GroupNorm_xup")
        == "test_GroupNorm_xpu"
    )
    assert speller.closest("test_nothing_like_it") is None
