"""The facts that are read from a bug report."""

import json
import posixpath
import random
import string
import sys
import textwrap

import pytest

from orchestrator.intake.bug_report import read_facts
from support.project import ROOT

SAMPLES = sorted((ROOT / "tests" / "samples" / "reports").glob("*.md"))
A, B = "1a2b3c4d" * 5, "9f8e7d6c" * 5
ID = "test_a.py::TestA::test_one"


def flat(printed):
    """Each fact as one comparable thing. A test is `file::class::name`, with the base name."""
    tests = [
        f"{posixpath.basename(each['file'] or '')}::{each['class'] or ''}::{each['name'] or ''}"
        for each in printed.get("tests", [])
    ]
    facts = {"tests": tests} if tests else {}
    return facts | {key: value for key, value in printed.items() if key != "tests"}


def facts_of(text):
    return flat(read_facts(text).printed())


def body(text):
    return "Something is wrong\n\n" + textwrap.dedent(text)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_gives_its_facts_and_no_others(sample):
    expected = flat(json.loads(sample.with_suffix(".json").read_bytes()))
    expected.pop("exit", None)  # what `repro` answers, which is no fact
    assert facts_of(sample.read_text(encoding="utf-8")) == expected


def test_steps_and_a_versions_table_give_a_whole_plan():
    facts = read_facts(
        textwrap.dedent(rf"""
        [LNL-Windows] two results are off
        # AssertionError: Scalars are not close!
        test_nn_xpu.py::TestNNXPU::test_pad_xpu
        FAILED test_ops_xpu.py::TestOpsXPU::test_sum_xpu_float16
        Reproducer:
        conda create -n rc python=3.11 -y
        pip install --pre torch==2.9.0 --index-url https://download.pytorch.org/whl/test/xpu
        git clone https://github.com/pytorch/pytorch.git
        cd pytorch
        git checkout {A}
        pip install -r .ci\docker\requirements-ci.txt
        cd third_party
        git clone https://github.com/intel/torch-xpu-ops.git
        cd torch-xpu-ops
        git checkout {B}
        pip install pytest-timeout
        "C:\Program Files\VS\vcvars64.bat"
        cd D:\work\pytorch\third_party\torch-xpu-ops\test\xpu
        set PYTORCH_TEST_WITH_SLOW=1
        set PYTORCH_ENABLE_XPU_FALLBACK=1
        pytest -v test_nn_xpu.py::TestNNXPU::test_pad_xpu
        Versions
        | Machine | LNL - Win11 |
        |---|---|
        | triton | pytorch-triton-xpu 3.5.0 |
        | torch-xpu-ops | {B[:7]} |
        | Driver | internal driver: 32.0.101.7000 |
        | transformer | {"5e" * 20} |
        """)
    )
    assert flat(facts.printed()) == {
        "tests": [
            "test_nn_xpu.py::TestNNXPU::test_pad_xpu",
            "test_ops_xpu.py::TestOpsXPU::test_sum_xpu_float16",
        ],
        "python": "3.11",
        "torch": "2.9.0",
        "index_url": "https://download.pytorch.org/whl/test/xpu",
        "commits": {"pytorch": A, "torch-xpu-ops": B, "transformer": "5e" * 20},
        "packages": {"pytorch-triton-xpu": "3.5.0"},
        "driver": "32.0.101.7000",
        "os": "windows",
        "backend": "xpu",
        "env": {"PYTORCH_TEST_WITH_SLOW": "1", "PYTORCH_ENABLE_XPU_FALLBACK": "1"},
    }
    assert facts.repositories["torch-xpu-ops"] == "https://github.com/intel/torch-xpu-ops.git"
    assert facts.folder == "pytorch/third_party/torch-xpu-ops/test/xpu"
    assert facts.requirement_files == ["pytorch/.ci/docker/requirements-ci.txt"]
    assert (facts.installs, facts.scripts) == (
        ["pytest-timeout"],
        [r"C:\Program Files\VS\vcvars64.bat"],
    )
    assert facts.error == "AssertionError: Scalars are not close!"


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        (f"- [ ] `{ID}`.", [ID]),
        (f"FAILED [1.19s] test/{ID} - AssertionError: 3 tests passed", [ID]),
        (f"FAILED {ID} - RuntimeError: status SKIPPED", [ID]),
        (f"[gw3] [ 10%] PASSED {ID}", []),
        (f"{ID} SKIPPED (ERROR in the driver)", []),
        (f"pytest {ID}\n{ID} PASSED", []),
        (f"{ID} some output\nPASSED", []),
        (f"{ID} PASSED\n{ID} FAILED", [ID]),
        (f"~~{ID}~~\n```\nFAILED {ID}\n```", []),
        (f"<del>{ID}</del><s></s>", []),
        (f"~~test_b.py::test_b\n{ID}~~\ntest_c.py::test_c", ["test_c.py::::test_c"]),
        (f"<!-- such as\n{ID}\n-->", []),
        (f"pytest test_b.py --deselect {ID}", ["test_b.py::::"]),
        (f"12.3s call     {ID}", []),
        (f"=== warnings summary ===\n{ID}\n  DeprecationWarning: old\n=== 1 passed ===", []),
        (f"These pass:\n{ID}\n\nThese fail:\ntest_b.py::test_b", ["test_b.py::::test_b"]),
        (f"These used to pass:\n{ID}", [ID]),
        (f"These passed last week:\n{ID}", [ID]),
        (f"{ID} does not pass", [ID]),
        (f"{ID} passes on CUDA, but fails here", [ID]),
        (f"{ID}[a b-c::d] FAILED", [f"{ID}[a b-c::d]"]),
        (f"{ID}[pass-good] hangs", [f"{ID}[pass-good]"]),
        ("test_a.py::TestA::Inner::test_one", ["test_a.py::TestA::Inner::test_one"]),
        ("pytest test_a.py::TestA test_a.py::TestB", ["test_a.py::TestA::", "test_a.py::TestB::"]),
        ("test_a.py::TestA::test_\\_ref\\_x", ["test_a.py::TestA::test__ref_x"]),
        (
            "pytest test_a.py -k 'test_one or test_two'",
            ["test_a.py::::test_one", "test_a.py::::test_two"],
        ),
        ('pytest test_a.py -k "TestA and test_one"', [ID]),
        ("pytest test_a.py -k 'not test_one'", ["test_a.py::::"]),
        (f"pytest test_a.py -k test_o\nFAILED {ID}", [ID]),
        ("python -m unittest test.test_a.TestA.test_one", [ID]),
        ("python test/run_test.py -i nn/test_a -k test_one", ["test_a.py::::test_one"]),
        ("To see it, run `python test/test_a.py \\\n TestA.test_one`", [ID]),
        ("op_ut,test.test_a.TestA,test_one (since Monday)", [ID]),
        ("**Cases:** op_ut,test.test_a.TestA,test_one", [ID]),
        ("FAIL [0.2s]: test_one (test_a.TestA.test_one)", [ID]),
        ("test_one (__main__.TestA)\nIts docstring. ... ok", []),
        ("test_one (__main__.TestA) ... skipped 'slow'", []),
        ("test_one (__main__.TestA) ... Segmentation fault", ["::TestA::test_one"]),
        ("DISABLED test_one (main.TestA)\nTest file path: `nn/test_a.py`", [ID]),
        ("DISABLED test_one (__main__.TestA)\n?q=%22test_a.py%3A%3ATestA%3A%3Atest_two%22", [ID]),
        (
            "- test_a.py TestA.test_one: wrong\n- test_b.TestB.test_two hangs",
            [ID, "test_b.py::TestB::test_two"],
        ),
        (f"test_a\nFAILED {ID}\npython test/run_test.py", [ID]),
        (f"pytest {ID}\npytest test_b.py", [ID, "test_b.py::::"]),
        ("[ RUN      ] A.B\n[       OK ] A.B\n[ RUN      ] P/A.C/0", ["::P/A::C/0"]),
        ("./bin/test_api --gtest_filter=A.B:A.C*", ["::A::B"]),
        (
            "Class | Test name | Status\n-|-|-\nTestA | test_one | failed\nTestA | test_two | passed",
            ["::TestA::test_one"],
        ),
        (f"| test | result |\n|-|-|\n| {ID} | pass |", []),
        ("| Class name | Test name |\n|-|-|\n| test.test_a.TestA | test_one |", [ID]),
        (
            "In test_a.py:\n- test_one\n- test_two",
            ["test_a.py::::test_one", "test_a.py::::test_two"],
        ),
        (f"Unlike test_two, {ID} fails.\nSee test_b.py and TestB.test_three.", [ID]),
        ("```\ndef test_helper():\n    test_data = 1\n```", []),
        (f"FAILED {ID}\nFAILED test_b.py::TestA::test_one", [ID, "test_b.py::TestA::test_one"]),
        (f"FAILED x/{ID}\nFAILED y/{ID}\nFAILED {ID}", [ID, ID]),
        (
            "python test_a.py TestA.test_one\npython test_b.py TestA.test_one",
            [ID, "test_b.py::TestA::test_one"],
        ),
    ],
)
def test_only_failing_tests_are_read(text, tests):
    assert facts_of(body(text)).get("tests", []) == tests


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ('$env:A_B = "x y"; $Env:C=1', {"A_B": "x y", "C": "1"}),
        ("PS C:\\src> $env:A='1'", {"A": "1"}),
        ('[Environment]::SetEnvironmentVariable("A", "1", "User")', {"A": "1"}),
        ('set "A=x y" && SET B=2&& pytest', {"A": "x y", "B": "2"}),
        ("(env) me@box:~/pytorch$ export A=1 B='x y'  # both", {"A": "1", "B": "x y"}),
        ("A=1 \\\n  B=2 python test_a.py", {"A": "1", "B": "2"}),
        ("docker run -e A=1 --env 'B=x y' -e HOME --shm-size=8g image", {"A": "1", "B": "x y"}),
        ("env A=1 timeout 60 pytest", {"A": "1"}),
        ("A=1 ./bin/test_api --gtest_filter=A.B", {"A": "1"}),
        ("1. Run `export A=1`", {"A": "1"}),
        ("It fails with `PYTORCH_TEST_WITH_DYNAMO=1`.", {"PYTORCH_TEST_WITH_DYNAMO": "1"}),
        ("export A=1\nunset A\nset B=1\nset B=\npytest", {}),
        ("Set TORCHDYNAMO_VERBOSE=1 for the internal stack trace", {}),
        ("set TORCH_LOGS=+dynamo and TORCHDYNAMO_VERBOSE=1 for more", {}),
        ("For debugging consider passing CUDA_LAUNCH_BLOCKING=1", {}),
        ("Run with TORCH_SHOW_CPP_STACKTRACES=1 to see more", {}),
        ("As a temporary fix, you can set `export PYTORCH_ENABLE_MPS_FALLBACK=1`", {}),
        ("Workaround:\n```\nexport A=1\n```", {}),
        ("If fragmentation is large try setting\nPYTORCH_ALLOC_CONF=expandable_segments:True", {}),
        ("It passes with PYTORCH_ENABLE_XPU_FALLBACK=1", {}),
        ("USE_CUDA=0 python setup.py develop\nN=3\n# export A=1", {}),
    ],
)
def test_only_variables_that_were_set_are_read(text, variables):
    assert facts_of(body(text)).get("env", {}) == variables


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("It works on torch 2.7.0 but fails on torch 2.8.0", {"torch": "2.8.0"}),
        ("torch 2.7.0 is fine, torch 2.8.0 is not", {"torch": "2.8.0"}),
        ("It fails on torch 2.8.0 (last good: 2.7.1)", {"torch": "2.8.0"}),
        ("PyTorch: 2.8.0 (passes with 2.7.1)", {"torch": "2.8.0"}),
        ("It fails with torch 2.8.0 and passes with torch 2.7.0", {"torch": "2.8.0"}),
        (f"### Last good\n\nPyTorch: {A}\n\n### Now\n\nPyTorch: {B}", {"commits": {"pytorch": B}}),
        (f"Last known good:\npytorch: {A}\nFirst bad:\npytorch: {B}", {"commits": {"pytorch": B}}),
        (f"last_good_pytorch: {A}\nguilty pytorch commit: {A}", {}),
        (f"| | good | bad |\n|-|-|-|\n| pytorch | {A} | {B} |", {"commits": {"pytorch": B}}),
        (f"| run | pytorch |\n|-|-|\n| good | {A} |\n| bad | {B} |", {"commits": {"pytorch": B}}),
        (
            f"PyTorch | Triton | Python\n-|-|-\n{A} | {B} | 3.12",
            {"commits": {"pytorch": A, "triton": B}, "python": "3.12"},
        ),
        (
            f"**PyTorch commit**: `{A}`\n**Driver:** 1146.31",
            {"commits": {"pytorch": A}, "driver": "1146.31"},
        ),
        ("pytorch commit: 1234567", {"commits": {"pytorch": "1234567"}}),
        ("PyTorch: nightly 20250701", {}),
        (f"Triton: https://github.com/triton-lang/triton/commit/{A}", {"commits": {"triton": A}}),
        (f"Caused by https://github.com/pytorch/pytorch/commit/{A}", {}),
        ("Torch-xpu-ops: https://github.com/intel/torch-xpu-ops/pull/1234567", {"backend": "xpu"}),
        (f"git -C pytorch checkout {A}", {"commits": {"pytorch": A}}),
        (
            "git clone --depth 1 -b v2.8.0 https://github.com/pytorch/pytorch pt",
            {"commits": {"pytorch": "v2.8.0"}},
        ),
        ("### Versions\n\n2.11.0a0", {"torch": "2.11.0a0"}),
        (
            "### Operating System\n\nWindows11\n\n### GPU\n\ngfx1151",
            {"os": "windows", "backend": "rocm"},
        ),
        (
            " - PyTorch Version (e.g., 1.0): 1.9.0\n - OS (e.g., Linux): Windows",
            {"torch": "1.9.0", "os": "windows"},
        ),
        (" - PyTorch Version (e.g., 1.0):\n - Python version:\n - OS (e.g., Linux):", {}),
        (
            "torch        2.8.0\ntorchao      0.12.0",
            {"torch": "2.8.0", "packages": {"torchao": "0.12.0"}},
        ),
        ("torch==2.8.0\ntriton==3.4.0", {"torch": "2.8.0", "packages": {"triton": "3.4.0"}}),
        ("pip install 'torch>=2.8' numpy==2.1", {"packages": {"numpy": "2.1"}}),
        ("pip install x -i https://mirror.example/simple", {}),
        (
            "pip install torch-2.8.0%2Bxpu-cp312-cp312-any.whl",
            {"torch": "2.8.0+xpu", "python": "3.12", "backend": "xpu"},
        ),
        (
            "Nvidia driver version: 535.104.05\nCUDA runtime version: 12.1.105",
            {"driver": "535.104.05", "backend": "cuda"},
        ),
        (
            "| NVIDIA-SMI 550.54   Driver Version: 550.54   CUDA Version: 12.4 |",
            {"driver": "550.54", "backend": "cuda"},
        ),
        (
            "Intel GPU driver version:\n* libze1:\t1.21.9.0-1136~22.04\n* intel-opencl-icd:\t25.18.33578.38-1146~22.04",
            {"driver": "25.18.33578.38", "backend": "xpu"},
        ),
        ("Successfully installed sympy-1.14.0 torch-2.8.0", {"torch": "2.8.0"}),
        ("```\n>>> torch.__version__\n'2.8.0'\n```", {"torch": "2.8.0"}),
        ("$ python -c 'import torch; print(torch.__version__)'\n2.8.0", {"torch": "2.8.0"}),
        ("Platforms: linux, mac, win", {}),
        ("Platforms: mac, macos", {"os": "macos"}),
        ("It only fails on Windows, and passes on Linux", {"os": "windows"}),
        ("Python 3.9+ is needed, and torch 2.8.0 or later", {}),
    ],
)
def test_versions_are_those_that_fail(text, facts):
    assert facts_of(body(text)) == facts


WAYS_OF_SAVING = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "indented": lambda text: textwrap.indent(text, "    "),
    "quoted": lambda text: textwrap.indent(text, "> ", lambda _: True),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "colours": lambda text: text.replace("FAILED", "\x1b[31mFAILED\x1b[0m"),
    "title as a heading": lambda text: "\n\n# " + text,
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "without fences": lambda text: (
        text.replace("```\n", "\n") if "```" not in text.replace("```\n", "") else text
    ),
}


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
def test_the_way_of_saving_changes_no_fact(way):
    for sample in SAMPLES:
        text = sample.read_text(encoding="utf-8")
        assert facts_of(WAYS_OF_SAVING[way](text)) == facts_of(text), sample.name


TEST_FORMS = [
    "{file}.py::{cls}::{name}",
    "FAILED test/{file}.py::{cls}::{name} - AssertionError",
    "op_ut,third_party.torch-xpu-ops.test.{file}.{cls},{name}",
    "python test\\{file}.py {cls}.{name}",
    "$ pytest -v {file}.py::{cls}::{name}",
    "ERROR: {name} ({file}.{cls})",
]
NO_FAILURES = ["~~{form}~~", "<!-- {form} -->", "{file}.py::{cls}::{name} PASSED [ 5%]"]
VARIABLE_FORMS = ["export {0}={1}", "set {0}={1}", '$env:{0} = "{1}"', "{0}={1} pytest"]


@pytest.mark.parametrize("seed", range(30))
def test_a_report_made_of_known_facts_gives_exactly_those(seed):
    chance = random.Random(seed)

    def word():
        return "".join(chance.choices(string.ascii_lowercase, k=8))

    lines, tests, variables = [], set(), {}
    for _ in range(chance.randint(1, 12)):
        parts = {"file": f"test_{word()}", "cls": f"Test{word()}", "name": f"test_{word()}"}
        forms = [form.format(**parts) for form in chance.sample(TEST_FORMS, chance.randint(1, 3))]
        if chance.random() < 0.3:
            lines.append(chance.choice(NO_FAILURES).format(form=forms[0], **parts))
        else:
            lines += forms
            tests.add("{file}.py::{cls}::{name}".format(**parts))
        variables[name := word().upper()] = word()
        lines.append(chance.choice(VARIABLE_FORMS).format(name, variables[name]))
        lines.append(f"For more, try setting {word().upper()}_X=1")
    lines += [f"last good pytorch: {A}", f"current pytorch: {B}"]
    chance.shuffle(lines)
    facts = facts_of(body("\n".join(lines)))
    assert sorted(facts.pop("tests", [])) == sorted(tests)
    assert (facts["env"], facts["commits"]) == (variables, {"pytorch": B})
    assert facts.keys() <= {"env", "commits", "os", "backend"}


@pytest.mark.parametrize("seed", range(20))
def test_shredded_reports_give_no_value_that_is_not_in_them(seed):
    chance = random.Random(seed)
    whole = "".join(sample.read_text(encoding="utf-8") for sample in SAMPLES)
    starts = (chance.randrange(len(whole)) for _ in range(300))
    text = "".join(whole[at : at + chance.randint(1, 150)] for at in starts)
    facts = read_facts(text)
    values = [facts.torch, facts.driver, *facts.commits.values(), *facts.packages.values()]
    for value in filter(None, [*values, *facts.env, *(test.name for test in facts.tests)]):
        assert value in text


def calls_made(text):
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        read_facts(text)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "line",
    [
        *("t.py::T{0}::test_a\n", "cd a{0}\n", "___ test_{0} ___\n", "python | {0} | "),
        *("a{0} \\\n", "python test_{0}.py A.test_b, ", "test_{0} | ", "skip = [{0}\n"),
        "test_a/{0}_b-c ",
    ],
)
def test_the_work_grows_as_the_report_does(line):
    small, large = ("".join(map(line.format, range(count))) for count in (300, 1200))
    calls_made(small)  # compiles the patterns
    assert calls_made(large) < 5 * calls_made(small)
