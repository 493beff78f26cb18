"""Each format is read in place, and matched by its own rules."""

import json
import random
import re
import subprocess
import sys

import pytest

from orchestrator.errors import InputError
from orchestrator.verdicts.matcher import Matcher
from orchestrator.verdicts.substrings import Substrings
from support.judging import matched, read

SAMPLES = {
    "known.yaml": "rules:\n  - tests: ['a.py::TestA::test_x']\n    expect: skip\n",
    "skip_list.py": 'skip_dict = {\n    "a.py": (\n        "test_x",\n    ),\n}\n',
    "config.py": 'DISABLED_TESTS = {\n    "TestA": {"test_x"},\n}\n',
    "issue.txt": "It fails.\n\nCases:\ns,a.TestA,test_x\n\nThanks, all\n",
    "disabled.json": '{\n "test_x (__main__.TestA)": ["", []]\n}\n',
    "ids.txt": "# flaky\na.py::TestA::test_x\n",
}
SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "unfinished": lambda text: text.rstrip("\n"),
    "padded": lambda text: text.replace("\n", "  \n") + "\n\n",
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_is_recognised_however_it_was_saved(tmp_path, name, saved):
    listing = read(tmp_path / name, SAVED[saved](SAMPLES[name]))
    assert matched(listing, ["a.py::TestA::test_x", "a.py::TestA::test_y"]) == [
        "a.py::TestA::test_x"
    ]
    (entry,) = listing.entries
    assert "test_x" in SAMPLES[name].split("\n")[entry.line - 1]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_format_is_recognised_without_its_suffix(tmp_path, name):
    assert matched(read(tmp_path / "list", SAMPLES[name]), ["a.py::TestA::test_x"])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_list_is_read_or_refused_but_never_crashes(tmp_path, name):
    chance, refused = random.Random(name), 0
    for _ in range(150):
        text = list(SAMPLES[name])
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 6)] = chance.choice(
                [*"\"'[](){},:*\\\n\t-#0é", "None", ""]
            )
        try:
            matched(read(tmp_path / name, "".join(text)), ["a.py::TestA::test_x", "a.py"])
        except InputError as error:
            refused += 1
            assert name in str(error)
    assert 0 < refused < 150


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "a.py",
            "import os\nskip_dict = {\n 'a.py': os.listdir(),\n}",
            "a.py:3: cannot understand `os.listdir()`",
        ),
        (
            "a.py",
            "skip_dict = {}\nif X:\n skip_dict['a.py'] = None",
            "a.py:2: cannot understand `if X:`",
        ),
        ("a.py", "skip_dict = {}\nadd_more(skip_dict)", "a.py:2: cannot understand"),
        ("a.py", "skip_dict = {\n'a.py': ('test_a b',)}", "a.py:2: 'not test_a b' is not a -k"),
        ("a.py", "skip_dict = {\n'a.py': (1,)}", "a.py:2: the value of 'a.py'"),
        ("a.py", "skip_dict = {\n'a.py' None}", "a.py:2: this is not valid Python"),
        ("a.py", "from tests.gone import T\nDISABLED_TESTS = T", "there is no gone.py beside"),
        ("a.py", "from a import T\nDISABLED_TESTS = T", "the imports form a cycle"),
        ("a.py", "DISABLED_TESTS = {'A': {\n'test_('}}", "a.py:2: 'test_(' is not a regular"),
        ("a.py", "TEST_PRECISIONS = {'a': '0.1'}", "must be a number"),
        ("a.py", "x = 1", "has neither `skip_dict`"),
        ("a.py", "a = ['x']\n" + "a = a + a\n" * 40 + "skip_dict = {'a.py': a}", "longer than"),
        ("a.json", '{\n"a (A)": 1}', "a.json:2: the value of 'a (A)'"),
        ("a.json", '{\n"a": }', "a.json:2: this is not valid JSON"),
        ("a.txt", "s,a.A,test_a\nsome prose", "a.txt:2: expected SUITE,CLASS,NAME"),
        ("a.txt", "a.py::test_a\nsome prose", "a.txt:2: expected a test id"),
        ("a.yaml", "rules:\n- tests: [a]\n  expekt: fail", "Did you mean 'expect'"),
        ("a.yaml", "rules:\n- tests: [a]", "needs `expect`"),
        ("a.yaml", "rules:\n- {tests: a, tolerance: {atol: -1}}", "a.yaml:2"),
        ("a.yaml", "extends: a.yaml", "cycle"),
        ("a.yaml", "extends: [b.yaml]", "there is no file"),
        ("a.yaml", "causes: {crash: '('}", "not a regular expression"),
    ],
)
def test_what_cannot_be_understood_is_an_error_with_its_place(tmp_path, name, text, said):
    with pytest.raises(InputError, match=re.escape(said)):
        read(tmp_path / name, text)


def test_python_is_never_executed(tmp_path):
    mark = tmp_path / "mark"
    listing = read(tmp_path / "a.py", f"open({str(mark)!r}, 'w')\nskip_dict = {{'a.py': ('x',)}}")
    assert len(listing.entries) == 1 and not mark.exists()


def test_skip_dict_keys_may_be_computed_from_constants(tmp_path):
    listing = read(
        tmp_path / "a.py",
        """
        UP = "../../test"
        SHARED = ("test_a",)
        skip_dict = {f"{UP}/a.py": SHARED + ("test_b",), "b.py": None, "c.py": ["c.py::"]}
        skip_dict["d.py"] = (*SHARED,)
        """,
    )
    assert [key.test_file for key in listing.keys] == ["../../test/a.py", "b.py", "c.py", "d.py"]
    skipped = [
        "../../test/a.py::test_a",
        "../../test/a.py::test_b",
        "c.py::test_z",
        "c.py",
        "d.py::test_a",
    ]
    assert matched(listing, [*skipped, "b.py::test_a", "d.py::test_b"]) == skipped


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
def test_all_substrings_are_found(seed):
    chance = random.Random(seed)

    def text(longest):
        return "".join(chance.choices("ab.[", k=chance.randint(1, longest)))

    words = {text(6) for _ in range(60)} | {"a" * length for length in range(1, 90)}
    finder = Substrings(words)
    for sample in [*(text(30) for _ in range(100)), "a" * 80]:
        assert set(finder.within(sample)) == {word for word in words if word in sample}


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


def test_cases_name_a_test_as_junit_does(tmp_path):
    listing = read(
        tmp_path / "issue.md",
        """
        Before, the heading, nothing counts
        **Cases:**
        ```
        op_ut,third_party.torch-xpu-ops.test.xpu.test_ops_xpu.TestCommonXPU,test_a[1,2]
        ~~op_ut,third_party.torch-xpu-ops.test.xpu.test_ops_xpu.TestCommonXPU,test_fixed~~
        op_ut,test.nn.test_up.TestUp,test_b
        op_ut,,third_party.torch-xpu-ops.test.xpu.test_broken
        ```
        op_ut,third_party.torch-xpu-ops.test.xpu.test_ops_xpu.TestCommonXPU,test_after
        """,
    )
    known = [
        "test_ops_xpu.py::TestCommonXPU::test_a[1,2]",
        "../../../../test/nn/test_up.py::TestUp::test_b",
        "test_broken.py",
    ]
    others = [f"test_ops_xpu.py::TestCommonXPU::test_{name}" for name in ("a", "fixed", "after")]
    others += ["extended/test_ops_xpu.py::TestCommonXPU::test_a[1,2]", "test_broken.py::test_a"]
    source = "pytorch/third_party/torch-xpu-ops"
    assert matched(listing, known + others, f"{source}/test/xpu", source) == known
    assert {(entry.expect, entry.suite) for entry in listing.entries} == {("fail", "op_ut")}


def test_dipu_configs_are_imported_merged_and_matched(tmp_path):
    (tmp_path / "config_base.py").write_text(
        'BASE = {"TestADIPU": {"test_old"}, "TestBDIPU": {"test_b.*_int8"}}'
    )
    listing = read(
        tmp_path / "config.py",
        """
        from vendor.testing import common_utils
        from tests.config_base import BASE

        OWN = {"TestADIPU": {"test_add", "test_mul_dipu_float32"}}
        OWN = common_utils.merge_disabled_dict(OWN, BASE)
        DISABLED_TESTS = common_utils.prepare_match_set(OWN)
        """,
    )
    skipped = [
        "A:add_dipu",
        "A:add_dipu_int8_float32",
        "A:old_dipu",
        "A:mul_dipu_float32",
        "B:bmm_dipu_int8",
    ]
    others = ["A:add_out_dipu", "A:mul_dipu_float64", "B:add_dipu", "B:xb_dipu_int8", "AA:add_dipu"]
    ids = [f"a.py::Test{each.replace(':', 'DIPU::test_')}" for each in skipped + others]
    assert matched(listing, ids) == ids[: len(skipped)]
    assert {entry.place for entry in listing.entries if entry.text == "test_old"} == {
        f"{tmp_path / 'config_base.py'}:1"
    }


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


def test_a_node_id_without_parameters_covers_them_all(tmp_path):
    listing = read(tmp_path / "a.txt", "unit\\a.py::test_a  # why\nunit/a.py::test_b[1 #2]\nb.py\n")
    skipped = ["a.py::test_a", "a.py::test_a[1]", "a.py::test_b[1 #2]", "b.py::test_c"]
    assert matched(listing, [*skipped, "a.py::test_ab", "a.py::test_b[1]"], "/repo/unit") == skipped
