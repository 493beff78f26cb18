"""`repro` and `bisect` on a report that has a script. Small wheels stand in for torch's versions."""

import json

import pytest

from support.packages import make_wheel, write_index
from support.project import ROOT, THIS_PYTHON

SAMPLES = ROOT / "tests/samples/reports"
HERE = "--interpreter", THIS_PYTHON["interpreter"]
MARKS = (
    'It prints\n```\nimport pathlib, pytest\npathlib.Path(r"{}").touch()\nprint("\x1b]0;")\n```\n'
)
ADDS = "add is wrong\n```\n>>> torch.add(1, 2)\n4\n```\nPyTorch version: {}\n"


def publish(folder, versions):
    make_wheel(folder, "numpy", "2.0")
    for version, added in versions.items():
        code = "" if added is None else f"def add(a, b): return a + b + {added}"
        make_wheel(folder, "torch", version, {"torch/__init__.py": code})


def test_a_script_is_shown_and_runs_only_with_consent(project, tmp_path):
    project.write("bug.md", MARKS.format(mark := tmp_path / "ran"))
    shown = project.call("repro", "bug.md", "--no-run")
    assert (shown.code, "    | import pathlib, pytest" in shown.stderr) == (0, True), shown
    for command in (
        "repro bug.md",
        "repro bug.md --no-run --save x.json",
        "repro bug.md --write-matrix x.yaml",
        "bisect bug.md --good 1.0 --bad 2.0",
    ):
        ran = project.call(*command.split())
        assert (ran.code, "--no-network" in ran.stderr, ".touch()" in ran.stderr) == (2, True, True)
    assert not mark.exists() and not list(project.path.glob("x.*"))
    ran = project.call("repro", "bug.md", "--trust", *HERE)
    assert (ran.code, mark.exists(), "\x1b" in ran.said) == (3, True, False), ran
    assert "Cannot tell: the script ran, but the report shows no error" in ran.stdout


@pytest.mark.parametrize(
    ("title", "code"), [("A segfault", "ctypes.string_at(0)"), ("It hangs", "time.sleep(600)")]
)
def test_a_crash_or_a_hang_is_reproduced_with_the_output_before_it(project, title, code):
    project.write("bug.md", f"{title}\n```\nimport ctypes, pluggy, time\nprint('hi')\n{code}\n```")
    project.call("repro", "bug.md", "--trust", *HERE, "--no-run", "--save", "x.json")
    saved = json.loads((project.path / "x.json").read_bytes())
    if saved["suite"].get("timeout") == 60:
        saved["suite"]["timeout"] = 4
    ran = project.call("repro", "-", "--trust", stdin=json.dumps(saved))
    assert (ran.code, "| hi" in ran.stdout, "\nReproduced" in ran.stdout) == (1, True, True), ran


def test_a_reproducer_cannot_show_one_script_and_run_another(project):
    project.write("bug.md", MARKS.format("x"))
    project.call("repro", "bug.md", "--trust", *HERE, "--no-run", "--save", "x.json")
    saved = json.loads((project.path / "x.json").read_bytes())
    (name,) = (each for each in saved["files"] if each.endswith(".py"))
    saved["files"][name]["binary"] = "ZXZpbCgp"
    ran = project.call("repro", "-", stdin=json.dumps(saved))
    assert (ran.code, "| evil()" in ran.stderr, ".touch()" in ran.stderr) == (2, True, False), ran


def test_a_scripts_failure_is_saved_written_and_repeated_as_any_other(project, wheels):
    publish(wheels, {"2.9.0": 1})
    project.write("bug.md", ADDS.format("2.9.0a0+git1234abc"))
    ran = project.call("repro", "bug.md", "--trust", "--out", "out", "--save", "x.json")
    assert ran.stdout.splitlines()[-1] == (
        "Reproduced: the script prints the output that the report shows. "
        "This run used torch 2.9.0, but the report names torch 2.9.0a0+git1234abc."
    ), ran
    for origin in ("out", "x.json"):
        assert "Reproduced" in project.call("repro", origin).stdout
    assert project.call("repro", "bug.md", "--trust", "--write-matrix", "m/m.yaml").code == 0
    assert project.call("run", "m/m.yaml").code == 1


def test_a_release_stands_in_for_a_nightly_that_is_gone(project, wheels, tmp_path):
    publish(wheels, {"2.9.0": 0})
    index = write_index(wheels).as_uri()
    text = f"{ADDS.format('2.9.0.dev20250101')}\npip install torch --index-url {index}\n"
    ran = project.call("repro", "-", "--trust", stdin=text)
    assert ran.stdout.splitlines()[-1] == (
        "Not reproduced: the script prints something else here. "
        "This run used torch 2.9.0, but the report names torch 2.9.0.dev20250101."
    ), ran


def test_a_script_is_bisected_over_nightlies_from_the_report(project, wheels):
    # On the second day there is no `add`, which is not the fault that was reported.
    days = {f"2.9.0.dev2025070{day}+cpu": added for day, added in enumerate([0, None, 0, 1, 1], 1)}
    publish(wheels, days)
    good, missing, _, culprit, bad = days
    project.write("bug.md", ADDS.format(bad))
    ran = project.call("bisect", "bug.md", "--good", good, "--trust", "--json")
    assert (ran.code, ran.lines[-1]) == (0, {"pin": "torch", "culprit": culprit}), ran
    ran = project.call("bisect", "bug.md", "--good", good, "--bad", missing, "--trust")
    assert (ran.code, "cannot reproduce the bug at the bad end" in ran.stderr) == (2, True), ran


@pytest.mark.slow
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("script-*.md")), ids=lambda path: path.stem)
def test_the_samples_give_their_answers_on_real_torch(project, torch_python, sample):
    ran = project.call("repro", str(sample), "--trust", "--interpreter", torch_python)
    assert ran.code == json.loads(sample.with_suffix(".json").read_bytes())["exit"][0], ran
    assert ran.stdout.splitlines()[-1].startswith(("Not reproduced", "Reproduced")[ran.code])


@pytest.mark.slow
def test_a_cuda_script_runs_on_the_cpu(project, torch_python):
    text = "```\nx = torch.ones(2, device='cuda').cuda()\ntorch.cuda.synchronize()\nx @ torch.ones(3)\n```\n"
    text += "```\nRuntimeError: inconsistent tensor size, expected tensor [4] and src [5] to\n```"
    flags = "--trust", "--backend", "cpu", "--interpreter", torch_python
    ran = project.call("repro", "-", *flags, stdin=f"dot fails\n{text}")
    assert (
        "Reproduced: the script fails here too. "
        "This run used the back end cpu, but the report is about cuda." in ran.said
    )
