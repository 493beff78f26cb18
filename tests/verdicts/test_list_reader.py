"""Recognising the format of a skip list, and refusing a damaged one."""

import random
import re

import pytest

from orchestrator.errors import InputError
from support.judging import matched, read

SAMPLES = {
    "known.yaml": "rules:\n  - tests: ['a.py::TestA::test_x']\n    expect: skip\n",
    "skip_list.py": 'skip_dict = {\n    "a.py": (\n        "test_x",\n    ),\n}\n',
    "config.py": 'DISABLED_TESTS = {\n    "TestA": {"test_x"},\n}\n',
    "issue.txt": "It fails.\n\nCases:\ns,a.TestA,test_x\n\nThanks, all\n",
    "disabled.json": '{\n "test_x (__main__.TestA)": ["", []]\n}\n',
    "rocm.py": 'skip_tests = {\n    "common": {\n        "a": ["test_x"],\n    },\n}\n',
    "gaudi.json": '{\n "all_gaudi": {"all": [\n  "a.py::TestA::test_x"\n ]}\n}\n',
    "patterns.txt": 'a.py::TestA::test_x[r"a*$"]@regexp\n',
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
        ("a.py", "from tests.gone import T\nDISABLED_TESTS = T", "there is no gone.py in the same"),
        ("a.py", "from a import T\nDISABLED_TESTS = T", "the imports form a cycle"),
        ("a.py", "DISABLED_TESTS = {'A': {\n'test_('}}", "a.py:2: 'test_(' is not a regular"),
        ("a.py", "TEST_PRECISIONS = {'a': '0.1'}", "must be a number"),
        ("a.py", "x = 1", "defines none of `skip_dict`"),
        ("a.py", "a = ['x']\n" + "a = a + a\n" * 40 + "skip_dict = {'a.py': a}", "has more than"),
        ("a.json", '{\n"a (A)": true}', "a.json:2: the value of 'a (A)'"),
        ("a.json", '{\n"a": }', "a.json:2: this is not valid JSON"),
        ("a.txt", "s,a.A,test_a\nsome prose", "a.txt:2: expected SUITE,CLASS,NAME"),
        ("a.txt", "a.py::test_a\nsome prose", "a.txt:2: expected a test id"),
        ("a.yaml", "rules:\n- tests: [a]\n  expekt: fail", "Did you mean 'expect'"),
        ("a.yaml", "rules:\n- tests: [a]", "needs `expect`"),
        ("a.yaml", "rules:\n- {tests: a, tolerance: {atol: -1}}", "a.yaml:2"),
        ("a.yaml", "extends: a.yaml", "cycle"),
        ("a.yaml", "extends: [b.yaml]", "there is no file"),
        ("a.txt", "a.py::test_a[.*]@regexp", 'a.txt:1: expected FILE::NAME[r"PATTERN"]@regexp'),
        ("a.txt", 'a.py::test_a[r"("]@regexp', "a.txt:1: '(' is not a regular expression"),
        ("a.py", "skip_tests = {\n'common': ['test_a']}", "a.py:2: `common` must be a dict"),
        ("a.txt", f'a.py::test_a[r"a{{{"9" * 20}}}"]@regexp', "is not a regular expression"),
        ("a.yaml", f"causes: {{crash: 'a{{{'9' * 20}}}'}}", "not a regular expression"),
        ("a.yaml", "causes: {crash: '('}", "not a regular expression"),
    ],
)
def test_what_cannot_be_understood_is_an_error_with_its_place(tmp_path, name, text, said):
    with pytest.raises(InputError, match=re.escape(said)):
        read(tmp_path / name, text)


@pytest.mark.parametrize(
    "text",
    [
        "name,accuracy,graph_breaks\nAlbertForMaskedLM,pass,0\nBertForMaskedLM,fail_accuracy,4",
        "name,float32,bfloat16,float16\nresnet50,pass,pass,pass",
        "file,test,reason\ntest_a.py,test_x,hangs on this card",
        "model,speedup,mode\nbert,1.25,inference",
    ],
)
def test_a_table_of_something_else_is_no_list_of_cases(tmp_path, text):
    with pytest.raises(InputError, match=r"a\.csv:1: expected SUITE,CLASS,NAME"):
        read(tmp_path / "a.csv", text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '["a.py::test_a"]'),
        ("a.json", '{"skipped": {"a.py": ["test_a"]}}'),
        ("a.json", '{"a.py": ["test_a", ["linux"]]}'),
        ("a.yaml", "a.py: [test_a]"),
        ("a.yaml", "- a.py::test_a"),
        ("a.py", "BLOCKLIST = ['test_a']"),
        ("a.py", "skip_tests = ['test_a']"),
        ("a.py", "skip_dict = load()"),
        ("a.csv", "file,test,reason\na.py,test_a,hangs"),
        ("a.toml", "[skip]\ntests = ['test_a']"),
    ],
)
def test_the_refusal_of_an_unknown_format_names_command(tmp_path, name, text):
    with pytest.raises(InputError, match="use `command`"):
        read(tmp_path / name, text)
