"""Turning the facts of a bug report into a cell."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.intake.bug_report import read_facts
from orchestrator.pipeline.repro_runner import cell_of
from orchestrator.reproduce.from_report import plan_of
from orchestrator.reproduce.overrides import Overrides, retargeted
from support.project import ROOT

SAMPLES = ROOT / "tests/samples/reports"
WITHOUT_A_REPRODUCER = ("level-zero-as-driver", "npu-from-error", "version-list-in-backticks")
PYTORCH = "https://download.pytorch.org/whl"
THE_ROCK = "https://rocm.nightlies.amd.com"
ON_ROCM = "It fails on {}\nFAILED test_cuda.py::TestCuda::test_a\nPyTorch version: {}\n"
SCRIPT = "```\nimport torch\n{}\nprint(torch.ones(1))\n```\n"


def planned(text, posted_in=None, **flags):
    facts = replace(read_facts(text), posted_in=posted_in)
    plan = plan_of(facts, Overrides(**flags), "it")
    reproducer, assumed = retargeted(plan.reproducer, Overrides(**flags))
    cell_of(reproducer, Path("m.yaml"))
    return reproducer, " ".join([*plan.assumed, *assumed, *reproducer.needs])


@pytest.mark.parametrize(
    "sample",
    [each for each in sorted(SAMPLES.glob("*.md")) if each.stem not in WITHOUT_A_REPRODUCER],
    ids=lambda path: path.stem,
)
def test_every_sample_report_becomes_a_valid_cell(sample):
    facts = json.loads(sample.with_suffix(".json").read_bytes())
    plan = plan_of(read_facts(sample.read_text(encoding="utf-8")), Overrides(), sample.name)
    cell = cell_of(retargeted(plan.reproducer, Overrides())[0], Path("m.yaml"))
    (suite,) = cell.suites.values()
    for test in facts.get("tests", ()):
        assert (test["name"] or test["file"]) in " ".join(
            [*plan.reproducer.tests, suite.select or ""]
        )


@pytest.mark.parametrize("name", WITHOUT_A_REPRODUCER)
def test_a_report_without_a_reproducer_is_refused(name):
    with pytest.raises(InputError, match="has no script"):
        planned((SAMPLES / f"{name}.md").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("card", "reported", "version", "index", "said"),
    [
        ("MI300", "2.8.0", "2.8.0", f"{PYTORCH}/rocm6.4", "names no ROCm build"),
        ("MI300", "2.12", "==2.12.*", f"{PYTORCH}/rocm7.2", "newest 2.12 release"),
        ("MI300", "2.7.1+rocm6.3", "2.7.1+rocm6.3", f"{PYTORCH}/rocm6.3", ""),
        ("MI300", "2.7.1+rocm7.0.2.git9015dfdf", "2.7.1", f"{PYTORCH}/rocm6.3", "2.7.1 is used"),
        ("gfx942", "2.9.0a0+rocmsdk20250819", None, f"{THE_ROCK}/v2/gfx94X-dcgpu", "TheRock"),
        ("gfx1151", "2.9.1+rocm7.10.0a20251101", None, f"{THE_ROCK}/v2/gfx1151", "TheRock"),
        ("gfx90a", "2.10.0+rocm7.15.0a20260717", None, f"{THE_ROCK}/whl-multi-arch", "TheRock"),
    ],
)
def test_a_rocm_report_gets_a_rocm_index(card, reported, version, index, said):
    reproducer, notes = planned(ON_ROCM.format(card, reported))
    spec = reproducer.environment
    assert (spec.torch.version, spec.torch.index) == (version or reported, index)
    assert said in notes and "built from source" not in notes
    assert (f"torch[device-{card}]" in spec.packages) == ("multi-arch" in index)


def test_the_index_follows_the_torch_that_a_flag_asks_for():
    text = "FAILED test_a_xpu.py::test_a\nPyTorch version: 2.8.0+xpu\n"
    nightly = planned(text, torch="2.9.0.dev20250701")[0].environment.torch
    assert nightly.index == f"{PYTORCH}/nightly/xpu"
    assert planned(text, backend="rocm")[0].environment.torch.index == f"{PYTORCH}/rocm6.4"


@pytest.mark.parametrize(
    ("text", "posted_in", "repository"),
    [
        (
            "FAILED language/test_core.py::test_a on a B580",
            None,
            "intel/intel-xpu-backend-for-triton",
        ),
        ("FAILED python/test/unit/runtime/test_cache.py::test_a", None, "triton-lang/triton"),
        (
            "FAILED tests/models/t5/test_modeling_t5.py::T5Test::test_a",
            None,
            "huggingface/transformers",
        ),
        (
            "FAILED test_a.py::test_a\nhttps://github.com/pytorch/ao/actions/runs/1",
            "pytorch/pytorch",
            "pytorch/ao",
        ),
        ("The torchvision CI is red\nFAILED test_a.py::test_a", None, "pytorch/vision"),
        ("FAILED tests/test_a.py::test_a", "some/Library", "some/Library"),
        ("FAILED test/onnx/test_core.py::test_a", None, "pytorch/pytorch"),
        (
            "FAILED test/test_nn.py::test_a\nhttps://github.com/huggingface/transformers/actions/runs/1",
            None,
            "pytorch/pytorch",
        ),
        (
            "FAILED tests/test_a.py::test_a\nhttps://github.com/some/library/pull/1",
            None,
            "some/library",
        ),
        ("TestAXPU.test_a_xpu fails", "intel/torch-xpu-ops", "intel/torch-xpu-ops"),
        ("FAILED external-builds/pytorch/smoke-tests/a_test.py::test_a", None, "ROCm/TheRock"),
        ("FAILED test_nn.py::test_a", "ROCm/TheRock", "pytorch/pytorch"),
        ("FAILED inductor/test_a.py::test_a", "triton-lang/triton", "pytorch/pytorch"),
        (
            "FAILED test_nn.py::test_a\nAfter https://github.com/pytorch/ao/pull/1",
            None,
            "pytorch/pytorch",
        ),
    ],
)
def test_tests_are_planned_in_their_own_repository(text, posted_in, repository):
    reproducer, _ = planned(text, posted_in)
    source = reproducer.environment.sources[reproducer.suite.source]
    assert source.url == f"https://github.com/{repository}"
    assert reproducer.environment.torch is not None


@pytest.mark.parametrize(
    ("text", "models", "arguments"),
    [
        (
            "x\n```\n# python benchmarks\\dynamo\\huggingface.py --accuracy -d xpu --only=T5 --output a.csv > log\n"
            "python benchmarks/dynamo/huggingface.py --accuracy -d xpu --only a/b\n"
            "python benchmarks/dynamo/timm_models.py --accuracy -d xpu --only other\n```",
            ["T5", "a/b"],
            "huggingface.py --accuracy -d cpu --only {test}",
        ),
        (
            "x\npython torchbench.py --performance -k bert",
            [],
            "torchbench.py --performance -k bert -d cpu",
        ),
        (
            "x\nbash inductor_xpu_test.sh timm_models amp_bf16 training accuracy xpu 0 static 1 0 dla102",
            ["dla102"],
            "timm_models.py --accuracy --amp --amp-dtype bfloat16 --training",
        ),
        (
            "Accuracy on XPU\nCategory | Model | Now\n-- | -- | --\nhuggingface_float16_inference | T5 | fail_accuracy",
            ["T5"],
            "huggingface.py --accuracy --float16 --inference",
        ),
    ],
)
def test_a_benchmark_becomes_a_model_job(text, models, arguments):
    suite = planned(text, backend="cpu")[0].suite
    assert (suite.tests, suite.csv.file) == (models, suite.command[-1])
    assert " ".join(suite.command).startswith(f"python benchmarks/dynamo/{arguments}")
    assert bool(suite.metrics) == ("--performance" in arguments) == (suite.csv.status is None)


def test_a_script_gets_the_packages_that_it_imports_and_no_strangers():
    imports = SCRIPT.format("import einops, my_model, os, tabulate\nfrom PIL import Image")
    reproducer, notes = planned(f"x\n{imports}[pip3] tabulate==0.9.0\n[pip3] torchvision==0.23.0")
    assert reproducer.environment.packages == ["numpy", "einops", "tabulate==0.9.0", "pillow"]
    assert "the module my_model" in notes


@pytest.mark.parametrize(
    ("code", "backend"),
    [
        ("# fine on cuda", "cpu"),
        ("print(torch.cuda.is_available())", "cpu"),
        ("f(device=gpu)", "cuda"),
        ("", "cpu"),
        ("torch.ones(1).cuda()", "cuda"),
        ("torch.ones(1).npu()", "npu"),
    ],
)
def test_a_script_runs_on_the_device_that_it_uses(code, backend):
    text = f"x\n{SCRIPT.format(code)}PyTorch version: 2.8.0+cu128\nIs CUDA available: True"
    assert planned(text)[0].environment.backend == backend


def test_a_named_test_comes_before_a_script_and_a_script_before_a_mention():
    named, notes = planned(f"x\nFAILED test_nn.py::TestNN::test_a\n{SCRIPT.format('')}")
    assert (named.tests, "--test repro.py" in notes) == (["test_nn.py::TestNN::test_a"], True)
    assert planned(f"x\ntest_a does not catch it.\n{SCRIPT.format('')}")[0].tests == ["repro.py"]


def test_a_token_in_a_report_is_not_taken_over():
    reproducer, notes = planned(f"x\n{SCRIPT.format('')}`HF_TOKEN=hf_abcdefgh A_B=1 python bug.py`")
    assert (reproducer.environment.env, "hf_abcdefgh" in notes) == ({"A_B": "1"}, False)


def test_a_fragment_is_refused_with_the_names_that_it_lacks():
    with pytest.raises(InputError, match="undefined names: key, query"):
        planned("x\n```\nout = torch.matmul(query, key)\n```")


@pytest.mark.parametrize(
    ("text", "tests", "said"),
    [
        (
            "~~op_ut,test.xpu.test_a_xpu.TestAXPU,test_b_xpu~~",
            ["test_a_xpu.py::TestAXPU::test_b_xpu"],
            "struck through",
        ),
        (
            f"{SCRIPT.format('')}We did not see it, as `test_a.py::test_b` has only float32.",
            ["repro.py"],
            "the report's script will run",
        ),
        (
            "All tests in https://github.com/some/library/pull/1 pass.\nFAILED test/test_a.py::test_b",
            ["test/test_a.py::test_b"],
            "some/library",
        ),
        ("timm float16 accuracy\nxpu  train dla102\nfail_accuracy", ["dla102"], ""),
        (SCRIPT.format("torch.load('query.pt')"), ["repro.py"], "the file query.pt"),
        (SCRIPT.format("f('cuda') == f('xpu')"), ["repro.py"], "devices other than xpu"),
    ],
)
def test_the_plan_says_what_it_made_of_a_loose_report(text, tests, said):
    reproducer, notes = planned(f"[XPU] it is wrong\n{text}")
    assert (reproducer.tests, said in notes) == (tests, True)


def test_the_version_that_a_title_compares_with_is_not_the_reports():
    assert read_facts("Regressions vs pytorch 2.13.0\ntest_a fails").torch is None


def test_a_title_can_name_a_model_job_and_intels_triton():
    reproducer, _ = planned(
        "[XPU] accuracy for GoogleFnet, huggingface, training, float32\ntriton 3.6.0"
    )
    assert (reproducer.tests, reproducer.environment.triton) == (
        ["GoogleFnet"],
        "triton-xpu==3.6.0",
    )
