"""`repro` on a stranger's report. Local repositories stand in for GitHub's."""

import json
import os
import pty
import subprocess
import sys

import pytest
import yaml

from orchestrator.reproduce.issue_block import as_block
from support.packages import Repo, make_wheel
from support.reproducers import reproducer
from support.servers import file_server

NN = """
    import os, torch, listed
    class TestNNCPU:
        def test_norm_cpu_float32(self):
            assert not (torch.__version__, os.environ["PYTORCH_TEST_WITH_SLOW"])
        def test_other_cpu(self): pass
"""
BENCHMARK = """
    import sys
    given = dict(zip(sys.argv, sys.argv[1:]))
    status = {"Wrong": "fail_accuracy", "Broken": "fail_to_run"}.get(given["--only"], "pass")
    with open(given["--output"], "w") as file:
        print(f"dev,name,accuracy,speedup\\n{given['-d']},{given['--only']},{status},1.5", file=file)
"""
REPORT = """\
[Windows] norm is not close
test_nn_xpu.py::TestNNXPU::test_norm_xpu_float32
AssertionError: Scalars are not close!

```
pip install torch==2.8.0
git clone https://github.com/pytorch/pytorch.git
cd pytorch
git checkout {pytorch}
cd third_party
git clone https://github.com/intel/torch-xpu-ops.git
cd torch-xpu-ops
git checkout {ops}
pip install -r .ci\\docker\\requirements-ci.txt
touch {planted}
cd test\\xpu
set PYTORCH_TEST_WITH_SLOW=1
```

| Driver | 32.0.101.6881 |
|---|---|
"""


@pytest.fixture
def github(project, wheels, tmp_path):
    pytorch, ops = (
        Repo(tmp_path / "gh/pytorch/pytorch.git"),
        Repo(tmp_path / "gh/intel/torch-xpu-ops.git"),
    )
    commits = {"ops": ops.commit({"test/xpu/test_nn_xpu.py": NN})}
    commits["pytorch"] = pytorch.commit(
        {
            ".ci/docker/requirements-ci.txt": "listed\nmkl==1",
            "third_party/xpu.txt": commits["ops"],
            "test/deep/test_heur.py": "import unittest\nclass HeurTest(unittest.TestCase):\n    def test_heur_cpu(self): assert 0",
            "test/test_broken.py": "raise KeyError\ndef test_hidden(): pass",
            "test/test_add.py": "class TestA:\n    def test_add(self): pass\n    def test_add_relu(self): assert 0",
            "benchmarks/dynamo/huggingface.py": BENCHMARK,
        }
    )
    files = {"torch/version.py": f"git_version = '{commits['pytorch']}'"}
    for version in ("2.8.0", "2.9.0+cpu"):
        make_wheel(wheels, "torch", version, files)
    for name in ("numpy", "scipy", "expecttest", "hypothesis", "listed"):
        make_wheel(wheels, name, "1.0")
    project.variables |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{(tmp_path / 'gh').as_uri()}/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/",
    }
    project.write("report.md", REPORT.format(**commits, planted=tmp_path / "planted"))
    return ops


def test_a_report_from_windows_on_an_xpu_runs_on_this_cpu(project, github, tmp_path):
    refused = project.call("repro", "report.md")
    assert (refused.code, "--backend cpu" in refused.stderr) == (3, True), refused
    ran = project.call("repro", "report.md", "--backend", "cpu", "--out", "out", folder="out")
    assert ran.code == 1, ran
    messages = ran.by_id("message")
    assert list(messages) == ["test_nn_xpu.py::TestNNCPU::test_norm_cpu_float32"]
    assert "('2.8.0', '1')" in "".join(messages.values())
    assert "so pytorch/.ci/docker/requirements-ci.txt is used instead" in ran.stderr
    assert "os windows -> linux" in ran.stdout and "Reproduced" in ran.stdout
    assert not (tmp_path / "planted").exists()


def test_the_plan_is_written_with_the_pins_as_reported(project, github):
    assert (
        project.call("repro", "report.md", "--write-matrix", "p.yaml", "--python", "3.10").code == 0
    )
    (spec,) = yaml.safe_load((project.path / "p.yaml").read_bytes())["environments"].values()
    pins = spec["os"], spec["backend"], spec["driver"], spec["python"], spec["torch"]["version"]
    assert pins == ("windows", "xpu", "32.0.101.6881", "3.10", "2.8.0")
    assert project.call("list", "p.yaml").code == 0


@pytest.mark.parametrize(
    "text",
    [
        "DISABLED test_heur_cpu (__main__.HeurTest)\n\nPyTorch version: 2.9.0+cpu\n",
        "It fails:\n\npython test_heur.py -k test_heur\n",
    ],
)
def test_a_loosely_named_test_is_found_in_the_repository(project, github, text):
    ran = project.call("repro", "-", "--out", "out", stdin=text, folder="out")
    assert ran.code == 1, ran
    assert list(ran.by_id()) == ["deep/test_heur.py::HeurTest::test_heur_cpu"]


@pytest.mark.parametrize(
    ("text", "code", "answer"),
    [
        ("`test_join` fails", 3, "Cannot tell: no file of pytorch defines test_join."),
        ("`test_hidden` fails", 3, "Cannot tell: test_broken.py cannot be loaded"),
        ("pytest test_add.py -k test_add", 0, "Not reproduced"),
    ],
)
def test_only_the_reported_tests_own_failure_reproduces_it(project, github, text, code, answer):
    ran = project.call("repro", "-", stdin=text)
    assert (ran.code, ran.stdout.splitlines()[-1].startswith(answer)) == (code, True), ran


def test_a_benchmarks_command_runs_as_a_model_job(project, github, wheels):
    for name in ("pandas", "psutil", "pyyaml", "tqdm", "transformers"):
        make_wheel(wheels, name, "1.0")
    line = "python benchmarks/dynamo/huggingface.py --{} -d xpu --only {}\n"
    text = "Got fail_accuracy\n" + "".join(line.format("accuracy", m) for m in ("Wrong", "Broken"))
    text += line.format("performance", "Slow")
    answers = {}
    for model in ("Wrong", "Broken", "Slow"):
        ran = project.call("repro", "-", "--trust", "--backend", "cpu", "--test", model, stdin=text)
        answers[model] = ran.code, ran.stdout.splitlines()[-1].partition(":")[0]
    assert "Slow: speedup 1.5" in ran.stdout and "but the report is about xpu" in ran.stdout
    assert answers == {
        "Wrong": (1, "Reproduced"),
        "Broken": (1, "Failing differently"),
        "Slow": (3, "Cannot tell"),
    }


def test_a_commit_that_only_a_fork_holds_needs_consent(project, github):
    text, published = (project.path / "report.md").read_text(), github.git("rev-parse", "HEAD")
    github.git("checkout", "-q", "--detach")
    github.git("update-ref", "refs/pull/1/head", fork := github.commit({"x": ""}))
    ran = project.call("repro", "-", "--backend", "cpu", stdin=text.replace(published, fork))
    assert (ran.code, fork in ran.stderr, "--trust" in ran.stderr) == (2, True, True), ran


def test_the_ecosystems_own_reproducer_needs_no_consent_until_its_lock_adds_a_package(
    project, github
):
    project.call("repro", "report.md", "--backend", "cpu", "--out", "out")
    text = project.call("issue", "out").stdout
    assert project.call("repro", "-", stdin=text).code == 1
    added = text.replace('"listed":{', '"unheard-of":{')
    ran = project.call("repro", "-", stdin=added)
    assert (ran.code, "the package unheard-of" in ran.stderr) == (2, True), ran


@pytest.mark.parametrize(("typed", "code"), [("y", 0), ("n", 2)])
def test_a_terminal_asks_for_consent(project, typed, code):
    project.write("report.md", as_block(reproducer({"environment": {"packages": ["unheard-of"]}})))
    ours, theirs = pty.openpty()
    os.write(ours, f"{typed}\n".encode())
    argv = [sys.executable, "-m", "orchestrator", "repro", "report.md", "--no-run"]
    ran = subprocess.run(argv, cwd=project.path, env=project.variables, stdin=theirs, stderr=theirs)
    assert (ran.returncode, b"the package unheard-of" in os.read(ours, 9999)) == (code, True)
    os.close(ours)
    os.close(theirs)


def test_a_report_that_is_nothing_but_a_reproducer_needs_consent_too(project):
    text = json.dumps(reproducer({"environment": {"packages": ["unheard-of"]}}).stored())
    codes = {}
    for name in ("saved.json", "report.md"):
        project.write(name, text)
        codes[name] = project.call("repro", name, "--no-run").code
    assert codes == {"saved.json": 0, "report.md": 2}
    assert project.call("repro", "/dev/stdin", "--no-run", stdin=text).code == 2


@pytest.mark.parametrize(
    ("package", "flag", "code"),
    [("cpu", "--backend", 2), ("none", "--triton", 2), ("x", "--image", 2), ("x", "--package", 0)],
)
def test_a_flag_consents_only_to_what_it_sets(project, package, flag, code):
    text = json.dumps(reproducer({"environment": {"packages": [package]}}).stored())
    ran = project.call("repro", "-", "--no-run", flag, package, stdin=text)
    assert (ran.code, f"the package {package}" in ran.stderr) == (code, code == 2), ran


def test_a_class_chooses_among_a_reproducers_tests(project):
    tests = ["test_a.py::TestA::test_one[1]", "test_a.py::TestB::test_two"]
    project.write("saved.json", json.dumps(reproducer({"top": {"tests": tests}}).stored()))
    ran = project.call("repro", "saved.json", "--no-run", "--test", "test_a.py::TestA")
    assert (ran.code, [test in ran.said for test in tests]) == (0, [True, False]), ran


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("x" * 5_300_000, "5 MB"),
        ("It is broken.", "names no test"),
        ('{"version": 2}', "newer"),
        ('{"version": 1,', "damaged"),
    ],
    ids=["large", "empty", "newer", "cut"],
)
def test_a_bad_report_is_refused_with_its_cause(project, text, said):
    project.write("report.md", text)
    ran = project.call("repro", "report.md")
    assert (ran.code, said in ran.stderr) == (2, True), ran


def test_an_issue_is_read_from_its_url_with_its_title(project):
    issue = {
        "number": 1,
        "title": "DISABLED test_a_xpu (__main__.TestA)",
        "body": "Platforms: xpu\r\n",
    }
    project.write("api/repos/o/r/issues/7", json.dumps(issue))
    with file_server(project.path / "api") as api:
        project.variables |= {"GITHUB_API_URL": api, "no_proxy": "127.0.0.1"}
        ran = project.call("repro", "https://github.com/o/r/issues/7#top", "--facts")
        other = project.call("repro", f"{api}/repos/o/r/issues/7")
    assert ran.lines[0]["tests"] == [{"file": None, "class": "TestA", "name": "test_a_xpu"}]
    assert (other.code, "not the URL of a GitHub issue" in other.stderr) == (2, True)
