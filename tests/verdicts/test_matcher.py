"""Which tests an entry matches, by the rules of its format."""

import json
import random
import re
import subprocess
import sys

import pytest

from orchestrator.verdicts.matcher import Matcher
from support.judging import matched, read


def test_a_keyword_does_not_hide_a_file_that_cannot_be_collected(tmp_path):
    listing = read(tmp_path / "a.py", "skip_dict = {'test_nn.py': ('test_nn',)}")
    assert matched(listing, ["test_nn.py", "test_nn.py::test_a"]) == ["test_nn.py::test_a"]


ASK_PYTEST = """
import json, pathlib, pytest
from _pytest.mark import deselect_by_keyword

class Ask:
    def pytest_collection_finish(self, session):
        answers = [[item.nodeid for item in session.items]]
        for session.config.option.keyword in json.loads(pathlib.Path("asked").read_text()):
            deselect_by_keyword(kept := list(session.items), session.config)
            answers.append([item.nodeid for item in session.items if item not in kept])
        pathlib.Path("answers").write_text(json.dumps(answers))

pytest.main(["--collect-only", "nn/test_ops.py"], plugins=[Ask()])
"""


def test_a_skip_dict_skips_what_pytest_deselects(project):
    chance = random.Random(5)
    words = ["to", "total", "Add", "addmm", "xpu", "float16", "bfloat16", "ops", "nn"]
    names = sorted({"test_" + "_".join(chance.sample(words, 2)) for _ in range(30)})
    body = "".join(f"    def {name}(self, p): pass\n" for name in names)
    marked = "@pytest.mark.parametrize('p', ['a-1', 'B::2'])"
    classes = "".join(f"{marked}\nclass {name}:\n{body}" for name in ("TestCommonXPU", "TestNN"))
    project.write("nn/test_ops.py", f"import pytest\n{classes}")
    project.write("pytest.ini", "")

    def word():
        name = chance.choice([*names, "TestCommonXPU", "test_ops.py", f"{names[0]}[a-1]", "[b::2]"])
        return chance.choice(
            [name, name[:-2], name[5:], name.upper(), name + "x", "TestNN::" + name]
        )

    forms = ["{}"] * 8 + ["{} and not {}", "({} and {})", "({} or {})", "{} or {}", "{} and {}"]
    lists = [
        [chance.choice(forms).format(word(), word()) for _ in range(chance.randint(1, 6))]
        for _ in range(200)
    ]
    project.write("asked", json.dumps(["not " + " and not ".join(each) for each in lists]))
    subprocess.run(
        [sys.executable, "-c", ASK_PYTEST], cwd=project.path, env=project.variables, check=True
    )
    everything, *answers = json.loads((project.path / "answers").read_text())
    assert len({len(answer) for answer in answers}) > 10
    for entries, deselected in zip(lists, answers, strict=True):
        listing = read(project.path / "list.py", f"skip_dict = {{'nn/test_ops.py': {entries!r}}}")
        assert matched(listing, everything) == deselected, entries


@pytest.mark.parametrize("seed", range(5))
def test_rules_match_as_their_plain_meaning_says(tmp_path, seed):
    chance = random.Random(seed)
    scopes = {
        f"{file}::{owner}{name}{parameters}": [
            file,
            f"{file}::{owner}{name}",
            f"{file}::{owner}".rstrip(":"),
        ]
        for file in ("a.py", "nn/a.py")
        for owner in ("", "TestA::", "TestAB::")
        for name in ("test_a", "test_a_b", "test_ba")
        for parameters in ("", "[1]", "[x::?]")
    }
    patterns = []
    for _ in range(60):
        test_id = chance.choice(list(scopes))
        pattern = chance.choice([test_id, test_id, *scopes[test_id]])
        for _ in range(chance.randint(0, 3)):
            at = chance.randint(0, len(pattern))
            pattern = f"{pattern[:at]}*{pattern[at + chance.randint(0, 9) :]}"
        patterns.append(pattern)
    patterns = sorted(set(patterns))
    listing = read(
        tmp_path / "a.yaml", json.dumps({"rules": [{"tests": patterns, "expect": "fail"}]})
    )
    matcher = Matcher(listing.entries)
    for test_id, covering in scopes.items():
        file, _, name = test_id.partition("::")
        expected = [
            pattern
            for pattern in patterns
            for regex in [".*".join(map(re.escape, pattern.split("*")))]
            if any(re.fullmatch(regex, each) for each in (test_id, *covering))
        ]
        assert [each.text for each in matcher.matches(file, file, [name]).get(name, [])] == expected


def test_the_most_exact_precision_counts_and_only_for_three_dtypes(tmp_path):
    listing = read(
        tmp_path / "a.py",
        "TEST_PRECISIONS = {'test_a': 3, 'test_a_dipu': 2, 'test_a_dipu_float32': 1}",
    )
    names = [
        f"TestADIPU::test_a_{end}"
        for end in ("dipu_float32", "dipu_bfloat16", "cpu_float64", "dipu_float16", "dipu")
    ]
    found = Matcher(listing.entries).matches("a.py", "a.py", names)
    assert {name: [each.tolerance for each in found[name]] for name in found} == {
        name: [{"atol": value, "rtol": value}]
        for name, value in zip(names, (1, 2, 3), strict=False)
    }


def test_disabled_tests_match_a_class_by_prefix_and_a_name_without_its_dtype(tmp_path):
    listing = read(
        tmp_path / "a.json",
        '{"test_a (__main__.TestOps)": ["u", []], "test_b_cpu (__main__.TestOps)": ["u", []]}',
    )
    skipped = ["TestOps::test_a", "TestOpsCPU::test_a_cpu_float32", "TestOpsCPU::test_b_cpu"]
    others = [
        "TestOp::test_a",
        "TestOpsCPU::test_a_cpu",
        "TestOpsCPU::test_a_out_cpu_float32",
        "TestOpsCPU::test_b_cpu_int8",
    ]
    ids = [f"a.py::{name}" for name in skipped + others]
    assert matched(listing, ids) == ids[: len(skipped)]
