"""Removing entries from a skip list in each format."""

import json
import random
import subprocess

import pytest

from orchestrator.commands.skips.patches import ListFile, write_patches
from orchestrator.verdicts.entries import Flaw
from orchestrator.verdicts.list_patch import pruned
from support.judging import read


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
    "therock": lambda chance, groups: (
        python_table("skip_tests", ["[]", "{}"])(chance, groups).replace("{", "{'common': {", 1)
        + "}"
    ),
    "gaudi-json": lambda chance, groups: json.dumps(
        {"all_gaudi": {"all": [f"a.py::{name}[1,]" for names in groups for name in names]}},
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


def test_a_deletion_applies_where_the_audit_says_although_the_matrix_lies_deeper(tmp_path):
    (path := tmp_path / "ci" / "skips" / "A.test_a").parent.mkdir(parents=True)
    path.touch()
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    lists = {"a": ListFile("name-folder", b"", path, None)}
    flaws = [Flaw("a", 1, "test_a", "dead", "")]
    (note,) = write_patches(tmp_path / "a.patch", flaws, lists, tmp_path / "ci")
    subprocess.run(["git", "apply", tmp_path / "a.patch"], cwd=note.split(" in ")[1], check=True)
    assert not path.exists()


def test_a_list_in_utf_16_is_left_out_of_the_patch(tmp_path):
    lists = {
        name: ListFile("node-ids", "a.py::test_a\n".encode(name), tmp_path / name, None)
        for name in ("utf-16", "utf-8")
    }
    flaws = [Flaw(name, 1, "a.py::test_a", "dead", "") for name in lists]
    notes = write_patches(tmp_path / "a.patch", flaws, lists, tmp_path)
    assert notes[0] == "the patch cannot change utf-16, because it is UTF-16; save it as UTF-8"
    patch = (tmp_path / "a.patch").read_text()
    assert "-a.py::test_a\n" in patch and "utf-16" not in patch
