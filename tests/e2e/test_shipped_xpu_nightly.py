"""The shipped torch-xpu-ops matrices, against a small copy of the shape of what they use."""

import json
import re
import shutil
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import pytest

from support.channels import add_package
from support.packages import Repo, make_wheel, write_index
from support.project import ROOT
from support.servers import serving
from support.suites import PASSES
from support.vendor_tools import UHD, sycl_ls, write_tools

ONLY_WITH_CUDA = [f"test_cuda_{name}_xpu.py" for name in ("primary_ctx", "sanitizer", "trace")]
ABSENT = ["dynamo/test_export_xpu.py", "dynamo/test_logging_xpu.py"]
ABSENT += [f"../../../../test/test_{name}.py" for name in ("callback", "modes")]
IN_PYTORCH = "../../../../test/test_hub.py"
OP_UT = dict.fromkeys([IN_PYTORCH, "test_linalg_xpu.py", *ONLY_WITH_CUDA, *ABSENT])
OP_UT["test_a_xpu.py"] = ("hangs",)
TEST_A = """
    import os, sys
    def test_variables():
        assert "PYTORCH_DEBUG_XPU_FALLBACK" not in os.environ
        assert os.path.samefile(os.environ["LD_LIBRARY_PATH"], sys.prefix + "/lib")
    def test_hangs(): assert False
    def test_in_issue_1624(): assert False
    def test_fails_on_battlemage(): assert False
    """
CASE = "op_ut,third_party.torch-xpu-ops.test.xpu.test_a_xpu,{}\r\n"
HUGGINGFACE = """
    import os, sys
    said, output = " ".join(sys.argv), sys.argv[sys.argv.index("--output") + 1]
    assert "--only Bert --amp --amp-dtype bfloat16 --" in said
    size = open(os.path.join(os.path.dirname(__file__), "batch_size")).read()
    columns, cells = "speedup,abs_latency", "1.250000,8.000000"
    if "--accuracy" in said:
        columns, cells = "accuracy", "fail_accuracy" if "--training" in said else "pass"
    print(f"dev,name,batch_size,{columns}\\nxpu,Bert,{size},{cells}", file=open(output, "w"))
    """
EXPECTED = ".github/ci_expected_accuracy/rolling/inductor_huggingface_{}.csv"
HEADER = "name,float32,bfloat16,float16,amp_bf16,amp_fp16\n"
MODEL_FILES = {
    ".ci/benchmarks/batch_size": "16",
    EXPECTED.format("inference"): HEADER + "Bert" + ",pass" * 5 + "\ndetectron2_fcos" + ",pass" * 5,
    EXPECTED.format("training"): HEADER + "Bert,pass,pass,pass,fail_accuracy,pass",
    "test/microbench/softmax.py": "print(12.5)",
    ".github/scripts/microbench_summary.py": """
        import glob, pathlib, sys
        [log] = map(pathlib.Path, glob.glob(sys.argv[1] + "/*.log"))
        with open(sys.argv[2], "w") as file:
            print("case_name;shape;dim;backward;time(us)", file=file)
            print(log.stem, [8, 8], "", "--backward" in sys.argv, log.read_text(), sep=";", file=file)
        """,
}


class GitHub(BaseHTTPRequestHandler):
    def do_GET(self):
        url, answer = urlsplit(self.path), []
        if url.path.endswith("/intel/torch-xpu-ops/issues/1624"):
            answer = {"number": 1624, "body": "# Known\r\n" + CASE.format("test_in_issue_1624")}
        elif parse_qs(url.query)["labels"] == ["skipped_bmg"]:
            answer = [{"number": 2, "body": "Cases:\r\n" + CASE.format("test_fails_on_battlemage")}]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def nightly(project, wheels, tmp_path):
    """The shipped files, with local places for the index and the repositories. Gives their commits."""
    ops, pytorch, index = Repo(tmp_path / "ops"), Repo(tmp_path / "pytorch"), tmp_path / "nightly"
    files = {
        "regressions/test_operation_on_device_1.py": PASSES,
        "xpu/extended/test_ops_xpu.py": PASSES,
        "xpu/extended/skip_list_common.py": "skip_dict = {'test_ops_xpu.py': ('unused',)}",
        "xpu/skip_list_common.py": f"skip_dict = {OP_UT}",
        "xpu/test_a_xpu.py": TEST_A,
        "xpu/test_linalg_xpu.py": PASSES,
        **{f"xpu/{name}": "" for name in ONLY_WITH_CUDA},
    }
    tests = {f"test/{name}": text for name, text in files.items()}
    commits = {"torch-xpu-ops": ops.commit(tests | MODEL_FILES)}
    commits["pytorch"] = pytorch.commit(
        {
            "pytest.ini": "[pytest]",
            "test/test_hub.py": PASSES,
            "benchmarks/dynamo/huggingface.py": HUGGINGFACE,
            "benchmarks/dynamo/batch_size": "4",
            ".ci/docker/ci_commit_pins/huggingface-requirements.txt": "transformers",
            "third_party/xpu.txt": commits["torch-xpu-ops"],
            ".ci/docker/requirements-ci.txt": "numpy==1.23.2\nmkl==2024.2.0\n",
        }
    )
    for day, commit in (("01", commits["pytorch"]), ("02", pytorch.commit({}))):
        version_file = {"torch/version.py": f"git_version = '{commit}'"}
        make_wheel(index, "torch", f"2.15.0.dev202601{day}+xpu", version_file)
    for name in ("torchvision", "torchaudio"):
        make_wheel(index, name, "1.dev20260102+xpu", requires=["torch==2.15.0.dev20260101"])
    make_wheel(index, "torchao", "0.19.dev20260102+xpu")
    others = "torchao pandas pip psutil pytest-timeout pyyaml requests scipy wheel"
    for name in [*others.split(), "exceptiongroup", "tomli", "colorama"]:
        make_wheel(wheels, name, "9")
    for version in ("1.23.2", "1.24.4", "2.3"):
        make_wheel(wheels, "numpy", version)
    for folder in ("environments", "matrices"):
        shutil.copytree(ROOT / folder, project.path / folder)
    places = {
        "https://download.pytorch.org/whl/nightly/xpu": write_index(index),
        "https://github.com/intel/torch-xpu-ops": ops.path,
        "https://github.com/pytorch/pytorch": pytorch.path,
    }
    for file in project.path.glob("environments/*.yaml"):
        for url, place in places.items():
            file.write_text(file.read_text().replace(url, str(place)))
    return commits


def changed(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def locked(project, matrix, cell):
    ran = project.call("lock", f"matrices/{matrix}.yaml", "--cell", cell)
    assert ran.code == 0, ran
    stored = json.loads((project.path / f"matrices/{matrix}.lock").read_text())
    [(platform, entry)] = stored["cells"][cell].items()
    versions = {name: each["version"] for name, each in entry["lock"]["packages"].items()}
    return platform, versions, entry["lock"]["commits"]


def test_they_lock_what_the_nightly_installs(project, nightly, tmp_path):
    torch = {"torch": "2.15.0.dev20260101+xpu", "torchvision": "1.dev20260102+xpu"}
    platform, versions, commits = locked(project, "torch-xpu-ops", "distributed")
    assert (platform[-5:], commits) == ("-3.10", nightly)
    assert (
        versions.items() >= {**torch, "numpy": "1.24.4", "torchao": "0.19.dev20260102+xpu"}.items()
    )

    for name, version in (("python", "3.10.0"), ("libuv", "1")):
        add_package(tmp_path / "channels" / "conda-forge", name, version, {})
    project.variables["CONDA_CHANNEL_ALIAS"] = (tmp_path / "channels").as_uri()
    platform, versions, commits = locked(project, "torch-xpu-ops-windows", "windows")
    assert (platform[:8], platform[-5:], commits) == ("windows-", "-3.10", nightly)
    assert versions.items() >= {**torch, "numpy": "1.23.2"}.items()


def on_one_battlemage_card(project, name, *flags):
    matrix = project.path / "matrices" / f"{name}.yaml"
    in_a_venv = "kind: venv, dockerfile: null, container: null, python: {}.{}".format(
        *sys.version_info
    )
    matrix.write_text(re.sub(r"    container:\n.*\n", "", matrix.read_text()))
    changed(matrix, "xpu-linux.yaml\n", "xpu-linux.yaml\n    <<: {" + in_a_venv + "}\n")
    changed(matrix, "\nsuites:\n", "\nbackends: {xpu: {torch_device: null}}\nsuites:\n")
    tools = write_tools(project, {"sycl-ls": sycl_ls(UHD, "Intel(R) Graphics [0xe20b]")})["PATH"]
    with serving(GitHub) as url:
        variables = {"GITHUB_API_URL": url, "PATH": f"{tools}:{project.variables['PATH']}"}
        return project.run(*flags, matrix=matrix, env=variables)


def test_the_linux_cell_goes_green_on_one_battlemage_card(project, nightly):
    ran = on_one_battlemage_card(project, "torch-xpu-ops", "--runnable")
    assert (ran.code, "wanted 2 for one worker, found 1" in ran.said) == (0, True), ran
    assert {each["device"] for each in ran.results} - {None} == {"1"}
    assert {each["id"]: (each["outcome"], each["verdict"]) for each in ran.results} == {
        "test_operation_on_device_1.py::test_it": ("passed", "ok"),
        "test_ops_xpu.py::test_it": ("passed", "ok"),
        "test_linalg_xpu.py::test_it": ("passed", "ok"),
        f"{IN_PYTORCH}::test_it": ("passed", "ok"),
        "test_a_xpu.py::test_variables": ("passed", "ok"),
        "test_a_xpu.py::test_hangs": ("skipped", "ok"),
        "test_a_xpu.py::test_in_issue_1624": ("failed", "known"),
        "test_a_xpu.py::test_fails_on_battlemage": ("failed", "known"),
    }


def test_the_model_jobs_and_the_micro_benchmarks_go_green(project, nightly, wheels):
    for name in ("accelerate", "openpyxl", "timm", "transformers"):
        make_wheel(wheels, name, "9")
    suites = (
        "--suite",
        "huggingface",
        "--suite",
        "huggingface_performance",
        "--suite",
        "microbench",
    )
    chosen = ("--cell", "linux", *suites, "-k", "amp_bf16 or softmax")
    ran = on_one_battlemage_card(project, "torch-xpu-ops-models", *chosen)
    assert ran.code == 0, ran
    row = "softmax.py::case_name=softmax,shape=[8, 8],backward="
    assert [(each["suite"], each["id"], each["verdict"]) for each in ran.results] == [
        ("huggingface", "Bert[amp_bf16-inference]", "ok"),
        ("huggingface", "Bert[amp_bf16-training]", "known"),
        ("huggingface_performance", "Bert[amp_bf16-inference]", "ok"),
        ("huggingface_performance", "Bert[amp_bf16-training]", "ok"),
        ("microbench", f"{row}True", "ok"),
        ("microbench", f"{row}False", "ok"),
    ]
    assert ran.results[0]["metrics"] == {"batch_size": 16}
    assert ran.results[-1]["metrics"] == {"time(us)": 12.5}
