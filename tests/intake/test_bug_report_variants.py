"""The many ways in which people write one fact: a device, a test's name, a version."""

import pytest

from orchestrator.intake.bug_report import read_facts

A, B, C = "1a2b3c4", "9f8e7d6", "5e5e5e5"
NO_GPU = "CUDA used to build PyTorch: None\nIs CUDA available: False"
UNUSED_CUDA = (
    "PyTorch version: 2.9.0+cu128\nCUDA used to build PyTorch: 12.8\nIs CUDA available: False\n"
    "[pip3] nvidia-cublas-cu12==12.8.4.1"
)
WITH_GPU = UNUSED_CUDA.replace("False", "True")


def code(text):
    return f"```python\n{text}\n```\n"


def named_in(text, title="Something is wrong"):
    tests = read_facts(f"{title}\n\n{text}").tests
    return [f"{each.file or ''}::{each.test_class or ''}::{each.name or ''}" for each in tests]


@pytest.mark.parametrize(
    ("title", "text", "backend"),
    [
        ("Wrong sum", "On a 910B3 with CANN 8.2.", "npu"),
        ("Wrong sum", "torch: 2.6.0+cpu\ntorch_npu: 2.6.0", "npu"),
        ("Wrong sum", f"{NO_GPU}\n[pip3] torch==2.6.0+cpu\n[pip3] torch-npu==2.6.0", "npu"),
        ("Wrong sum", "RuntimeError: call aclnnAdd failed", "npu"),
        ("\u6607\u817e910\u4e0a\u62a5\u9519", "", "npu"),
        ("Wrong sum", "test_a.py::TestSumNPU::test_one", "npu"),
        ("Wrong sum", "test_a.py::TestSumPRIVATEUSE1::test_one_npu_float32", "npu"),
        ("Wrong sum", "Sort in ascending order, on the input.", None),
        ("Wrong sum", "It is a Radeon 890M.\nrocminfo lists gfx1150.\nName: RyzenAI NPU", "rocm"),
        ("Wrong sum", "Device: Intel Arc 140V and an NPU", "xpu"),
        ("Wrong sum on Gaudi2", NO_GPU, "hpu"),
        ("Wrong sum", f"{code('import habana_frameworks.torch')}{NO_GPU}", "hpu"),
        ("Wrong sum", "RuntimeError: MUSA error: unknown\nThe CUDA result differs.", "musa"),
        ("Wrong sum", code("x = torch.ones(1).mlu()"), "mlu"),
        ("Wrong sum", f"{code('import torch_xla')}{UNUSED_CUDA}", "xla"),
        ("Wrong sum", f"{WITH_GPU}\n[pip3] torch-xla==2.9.0", "cuda"),
        ("Wrong sum", f"Only available for: [CPU, CUDA, MPS, XLA, HPU].\n{NO_GPU}", "cpu"),
        ("[MPS] Wrong sum", code('device = "cpu"'), "mps"),
        ("[MPS] Wrong sum", code('DEVICE="cuda"'), "mps"),
        ("[MPS] Wrong sum", 'device: str = "cuda"', "mps"),
        ("[MPS] Wrong sum", "```\ndevice: cpu\n3.0\n```", "mps"),
        ("[CPU] The sum is not that of CUDA", "", "cpu"),
        ("Wrong sum", "GPU_DEVICE=Intel(R) Arc(TM) B580", "xpu"),
        ("Wrong sum", code("x = torch.ones(1).cuda()\nx.cpu()"), "cuda"),
        ("Wrong sum", code('torch.ones(1, device="cuda")'), "cuda"),
        ("Wrong sum", code('torch.ones(1, device="cuda")') + "torch: 2.9.0+rocm6.4", "rocm"),
        ("A CUDA graph hangs", "torch: 2.9.0+rocm6.4", "rocm"),
        ("Wrong sum", code('a = torch.device("cpu")\nb = torch.device("mps")') + NO_GPU, "mps"),
        ("Wrong sum", code('torch.ones(1, device="cpu")') + WITH_GPU, "cpu"),
        ("Wrong sum", code("torch.ones(1)") + WITH_GPU, "cuda"),
        ("Wrong sum", NO_GPU, "cpu"),
        ("Wrong sum", UNUSED_CUDA, "cpu"),
        ("Wrong sum", f"{NO_GPU}\nIs XPU available: True", "xpu"),
        ("Wrong sum", "torch==2.9.0+cpu", "cpu"),
        ("Wrong sum", "Only with MPS.\npip install torch -i https://pytorch.org/whl/cpu", "mps"),
        ("Wrong sum", "TestA::test_one_cuda_tf32", "cuda"),
        ("Wrong sum on gfx90a", "", "rocm"),
        ("Wrong sum on gfx94X-dcgpu", "", "rocm"),
    ],
)
def test_the_back_end_is_the_one_that_fails(title, text, backend):
    assert read_facts(f"{title}\n\n{text}").backend == backend


@pytest.mark.parametrize(
    "name",
    [
        "test_mm_2d/3d_cuda",
        "test_mm_op_2d/3d",
        "test_sum_dim_-1_cpu",
        "test_norm_eps_1e-05",
        "test_mode_max-autotune_cuda",
        "test_copy_to_cuda:0_float32",
        "test_shape_(2, 3)_cpu",
        "test_cast_'bool_'",
        "test_cast_<class 'int'>_cpu",
    ],
)
@pytest.mark.parametrize(
    "form",
    [
        "FAILED test_a.py::TestA::{} - AssertionError",
        "ERROR: {0} (test_a.TestA.{0})",
        "op_ut,test_a.TestA,{}",
        "| test_a.TestA | {} | failed |",
        "DISABLED {} (test_a.TestA)",
        'python test_a.py "TestA.{}"',
        "In test_a.py, `TestA.{}` is red.",
    ],
)
def test_a_parametrized_name_is_read_whole(form, name):
    assert named_in(form.format(name)) == [f"test_a.py::TestA::{name}"]


ONE, TWO = "test_a.py::TestA::test_one", "test_b.py::TestB::test_two"
RUN_ONE, RUN_TWO = "python test_a.py TestA.test_one", "python test_b.py TestB.test_two"


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        (f"{ONE}/test_two", [ONE]),
        (f"{ONE}_float16/float32", [f"{ONE}_float16"]),
        (f"{ONE}:12 hangs", [ONE]),
        ("It is test_one-related, like TestA.test_two-ish ones.", ["::TestA::test_two"]),
        (f"1.   {RUN_ONE},  {RUN_TWO} etc", [ONE, TWO]),
        (f"2) Slow: {RUN_ONE} , {RUN_TWO}.", [ONE, TWO]),
        (f"{RUN_ONE} and {RUN_TWO} don't pass", [ONE, TWO]),
        (f"It isn't right in {RUN_ONE} (and {RUN_TWO})", [ONE, TWO]),
        (f"First {RUN_ONE}. Second: {RUN_TWO}", [ONE, TWO]),
        (f"`{RUN_ONE}, {RUN_TWO}`", [ONE, TWO]),
        (f"`addmm` is off: {RUN_ONE} raises `KeyError`", [ONE]),
        (f"{RUN_ONE} fails as test_b.py did", [ONE]),
        ("python test_a.py, pytest -v test_b.py", ["test_a.py::::", "test_b.py::::"]),
        (f"```\n# {RUN_ONE}\n{RUN_TWO}\n```", [TWO]),
        ("FAILED nn/test_a::TestA::test_one", [f"nn/{ONE}"]),
        ("test.nn.test_a::TestA::test_one", [f"test/nn/{ONE}"]),
        ("In inductor/test_a:\n- test_one", ["inductor/test_a.py::::test_one"]),
        ("DISABLED test_one (test_a.TestA)", [ONE]),
        (f"skips = load(\n{ONE}", [ONE]),
        (
            "```\ntest_one FAILED\ntest_ok PASSED\nFAILED test_two - KeyError\n```",
            ["::::test_one", "::::test_two"],
        ),
        ("dynamo/test_a 1/2 failed!", ["dynamo/test_a.py::::"]),
        ("See my branch someone/test_fix and build/test/test_api.", []),
    ],
)
def test_names_commands_and_files_end_where_they_should(text, tests):
    assert named_in(text) == tests


@pytest.mark.parametrize(
    ("title", "file"),
    [
        ("Errors in `kernels/test_pad`", "kernels/test_pad.py"),
        ("Two tests in test_pad are red", "test_pad.py"),
        ("The test_pad suite is red", "test_pad.py"),
    ],
)
def test_a_title_names_a_file_without_its_suffix(title, file):
    assert named_in("```\ntest_one\n```", title) == [f"{file}::::test_one"]
    assert named_in("", title) == [f"{file}::::"]


def test_each_command_on_a_line_keeps_its_variables():
    facts = read_facts(f"Red\n\nSee A_B=1 {RUN_ONE}, C_D=2 {RUN_TWO}\nE=3 timeout 9 {RUN_ONE}")
    assert facts.env == {"A_B": "1", "C_D": "2", "E": "3"}


@pytest.mark.parametrize(
    "entry",
    [
        code('skip_dict = {\n "test_b.py": (\n  # wrong (often\n  "test_two",\n ),\n}'),
        'skip_dict = {\n"test_b.py": (\n"test_two",\n),\n}\n',
        code('skip_tests = {\n "common": {\n  "nn": [\n   "test_two",'),
        code('SKIPS: list[str] = ["test_b.py::TestB::test_two"]'),
        'It is in the skip list:\n```\n"test_two",\n```\n',
        '```diff\n@@ -1,2 +1,3 @@\n+    "test_two",\n```\n',
        "scripts/skiplist/a770/b.txt\n```diff\n@@ -1 +1,2 @@\n+test_b.py::test_two[1]\n```\n",
        "DecorateInfo(unittest.skip('slow'), 'TestB', 'test_two'),\n",
        "DecorateInfo(\nunittest.expectedFailure,\n'TestB',\n'test_two',\n),\n",
    ],
)
def test_a_skip_list_names_no_failing_test(entry):
    assert named_in(entry) == []
    assert named_in(f"{entry}\nThis is red:\ntest_one") == ["::::test_one"]


def test_quoted_names_count_where_nothing_else_is_named():
    listed = 'These fail, so they go to the skip list:\n```\n"test_two",\n```\n'
    assert named_in(listed) == ["::::test_two"]
    assert named_in(f"{listed}FAILED {ONE}") == [ONE]


@pytest.mark.parametrize(
    "table",
    [
        "| op_ut | test_a.TestA | test_one | failed | XML |",
        "| op_ut | test_a.TestA | test_one | failed |\n| op_ut | test_a.TestA | test_two | passed |",
        "Suite | Class | Case\n-|-|-\nop_ut | test_a.TestA | test_one",
        "Test | Name\n-|-\n`test_a.TestA` | `test_one`",
        "UT name | UT class\n-|-\ntest_one | test_a.TestA",
        "Test | Suite | Method\n-|-|-\ntest_a | TestA | test_one",
        "Module | Test class | Test case\n-|-|-\ntest_a | TestA | test_one",
        "Where | What\n-|-\ntest_a.py::TestA | test_one",
        "File | Test\n-|-\ntest_a.py | TestA.test_one",
        "Test | Class | Before | Now\n-|-|-|-\ntest_one | test_a.TestA | pass | fail",
        "classname\tname\ntest_a.TestA\ttest_one\tfailed\ntest_a.TestA\ttest_two\tpassed",
    ],
)
def test_a_class_and_a_name_in_separate_columns_are_one_test(table):
    assert named_in(table) == [ONE]


def test_a_junit_class_name_may_be_only_a_module():
    table = "classname | name\n-|-\nlanguage.test_a | test_one[1-2]"
    assert named_in(table) == ["language/test_a.py::::test_one[1-2]"]


ROCM = "2.9.0a0+rocm7.10.0a20251101"
INDEX = "https://rocm.nightlies.amd.com/v2/gfx110X-dgpu/"


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("PyTorch version: `2.9, 2.10, nightly`", {}),
        ("PyTorch version: `2.9.1`, `2.10.0`", {}),
        ("PyTorch: 2.9 and nightly", {}),
        ("PyTorch: 2.9/2.10\nPython: 3.10 - 3.13", {}),
        ("### Versions\nUsed: torch 2.8.0, 2.9.0", {}),
        ("It fails on pytorch 2.10 through 2.12, with Python 3.11 & 3.12.", {}),
        ("PyTorch: 2.9.0, 12.8 for the toolkit", {"torch": "2.9.0"}),
        ("It is red with pytorch 2.11.", {"torch": "2.11"}),
        ("Pytorch nightly is now at 2.11", {"torch": "2.11"}),
        ("PyTorch 2.10 has a new flag.\nI use torch 2.11.0.", {"torch": "2.11.0"}),
        ("It is there since PyTorch 2.6, with triton 3.2.", {}),
        ("torch\u7248\u672c\u662f2.1.0\uff0cpython3.8", {"torch": "2.1.0", "python": "3.8"}),
        (
            "With torch2.7.1 and torch_npu2.7.1",
            {"torch": "2.7.1", "packages": {"torch_npu": "2.7.1"}},
        ),
        ("The nightly 2.9.0.dev20250801+xpu hangs.", {"torch": "2.9.0.dev20250801+xpu"}),
        ("Starting from PyTorch 2.6, there is a flag.", {}),
        ("### Python versions\n- 3.13\n- 3.11", {}),
        ("### Python versions\n- 3.13\n- any system", {"python": "3.13"}),
        ("Level Zero: 1.6.33578+38", {"driver": "1.6.33578+38"}),
        ("Compute runtime: 25.18.33578.38", {"driver": "25.18.33578.38"}),
        ("I have level-zero 25.18.33578.38 here.", {"driver": "25.18.33578.38"}),
        ("Level Zero: 25.18.33578.38\nDriver: 32.0.101.6881", {"driver": "32.0.101.6881"}),
        (
            "LEVEL_ZERO_VERSION=1.21.9-1\nAGAMA_VERSION=1146\nTORCH_VERSION=2.9.0",
            {"driver": "1146", "torch": "2.9.0"},
        ),
        (f"pip install --index-url={INDEX} torch=={ROCM}", {"torch": ROCM, "index_url": INDEX}),
        (f"- Index URL: `{INDEX}`\n- torch: `{ROCM}`", {"torch": ROCM, "index_url": INDEX}),
        ("I use torch 2.7.1+rocm7.0.0rc20250908.", {"torch": "2.7.1+rocm7.0.0rc20250908"}),
        (
            "```\nPython 3.12.5 (main, Jan 1 2026) [GCC 14.1.0] on linux\n```",
            {"python": "3.12.5", "os": "linux"},
        ),
        ('<link href="file:///C:/Users/me/clip.htm">', {}),
    ],
)
def test_a_version_is_read_only_where_it_is_the_one(text, facts):
    printed = read_facts(f"Something is wrong\n\n{text}").printed()
    assert {key: printed[key] for key in printed.keys() - {"tests", "backend"}} == facts


@pytest.mark.parametrize(
    "table",
    [
        f"Date | PyTorch | torch-xpu-ops | Wheel\n-|-|-|-\n2025-07-01 | {A} | {B} | 20250702",
        f"PyTorch | torch-xpu-ops\n-|-\n2025.07.01 {A} | 20250702-{B}",
        f"PyTorch commit | XPU ops\n-|-\n{A} (Jul 1) | main / {B}-20250702",
        f"Date | Project | Commit\n-|-|-\n2025-07-01 | pytorch | {A}\n07/02 | torch-xpu-ops | {B}",
        f"| pytorch | 2025-07-01 | {A} | 20250702 |\n| torch-xpu-ops | 20250630 | {B} | |",
        "Date | PyTorch | torch-xpu-ops | Result\n-|-|-|-\n"
        + f"20250630 | {C} | {C} | pass\n" * 4
        + f"20250701 | {A} | {B} | fail",
    ],
)
def test_short_commits_are_told_from_dates(table):
    facts = read_facts(f"Something is wrong\n\n{table}")
    assert (facts.commits, facts.torch) == ({"pytorch": A, "torch-xpu-ops": B}, None)
