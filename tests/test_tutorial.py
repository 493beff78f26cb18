"""The commands of docs/tutorial.md run in one shell, and print what the page shows.

To see where the page and the product differ: pytest -m slow tests/test_tutorial.py
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from dataclasses import dataclass

import pytest

from orchestrator.hardware.backends import built_in_backends
from orchestrator.matrix.loader import load_matrix
from support.packages import Repo
from support.project import ROOT, Project, absent, read_results

PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
README = (ROOT / "README.md").read_text("utf-8")
# What differs between machines and between runs, on the page and in the real output alike.
VARYING = {
    r"\d{8}-\d{6}": "TIME",
    r"\b[0-9a-f]{7,40}\b": "HASH",
    r"linux-\w+-3\.\d+": "PLATFORM",
    r"python +3\.\d+": "PYTHON",
    r"\+cpu\b": "",
    r"\d+ packages": "PACKAGES",
    r"fallback=\w+ ops: device": "CELL: device",
}
# Printed every 30 seconds, so a quick machine has none of these lines.
PROGRESS = r"(?m)^(\[[\d. a-z]+ s\] |  sim:\d ).*\n"


@dataclass
class Step:
    commands: str
    needs_the_internet: bool
    shown: str
    """Without a block of output, the commands must print nothing."""
    code: int


def read_steps():
    parts = re.split(r"(?ms)^(<!-- needs the internet -->\n)?```sh\n(.*?)^```\n", PAGE)
    for mark, commands, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        shown = re.match(r"(?ms)\n```text\n(.*?)^```", after)
        code = re.search(r"The exit code is (\d+)", " ".join(after.split()))
        yield Step(commands, bool(mark), shown[1] if shown else "", int(code[1]) if code else 0)


INSTALL, CHOOSE_CPU = (step for step in read_steps() if step.needs_the_internet)
STEPS = [step for step in read_steps() if not step.needs_the_internet]


def steady(text):
    for pattern, name in VARYING.items():
        text = re.sub(pattern, name, text)
    return "".join(f"{line.rstrip()}\n" for line in text.strip("\n").splitlines())


def first_difference(shown, printed):
    """The first line of the page that was not printed in its place. `...` is anything."""
    pattern, printed = "", steady(printed)
    for line in steady(shown).splitlines():
        parts = map(re.escape, line.split("..."))
        pattern += r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(parts) + "\n"
        if not re.match(pattern, printed):
            return f"not printed here: {line!r}"
    return None if re.fullmatch(pattern, printed) else "more is printed than the page shows"


def follow(home, cache):
    """Runs the steps in a clone, for a user whom git does not know. Yields what each gave."""
    clone = Repo(home / "clone")
    for folder in ("torch_sim", "suites", "matrices"):
        shutil.copytree(ROOT / folder, clone.path / folder)
    head = clone.commit({".gitignore": (ROOT / ".gitignore").read_text()})
    (logs := home / "logs").mkdir()
    script = "trap 'code=$?' ERR\n"
    for number, step in enumerate(STEPS):
        log = shlex.quote(str(logs / str(number)))
        script += f"code=0\n{{\n{step.commands}}} >{log}.out 2>&1\necho $code >{log}.code\n"
    variables = Project(clone.path, cache).variables | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    command = ["bash", "-c", script]
    subprocess.run(command, cwd=clone.path, env=variables, stdin=subprocess.DEVNULL, timeout=1800)
    assert (clone.git("status", "--short"), clone.git("rev-parse", "HEAD")) == ("", head)
    for number in range(len(STEPS)):
        printed = re.sub(PROGRESS, "", (logs / f"{number}.out").read_text("utf-8"))
        code = int((logs / f"{number}.code").read_text())
        yield code, printed.replace(f"{home}/tutorial/", "")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def followed(home, shared_cache, torch_python):
    if not shutil.which("g++"):
        absent("g++ must be installed")
    return list(follow(home, shared_cache))


@pytest.mark.slow
@pytest.mark.parametrize("number", range(len(STEPS)))
def test_a_step_prints_what_the_page_shows_and_exits_as_it_says(followed, number):
    step, (code, printed) = STEPS[number], followed[number]
    found = code, first_difference(step.shown, printed)
    assert found == (step.code, None), f"{found}\n$ {step.commands}{printed}"


@pytest.mark.slow
@pytest.mark.usefixtures("followed")
@pytest.mark.parametrize(("cell", "unimplemented"), [("on", 0), ("off", 1)])
def test_the_green_run_loses_a_device_and_no_test(home, cell, unimplemented):
    everything = read_results(home / "tutorial/runs/good")
    results = [each for each in everything if each["cell"] == f"sim+fallback={cell}"]
    causes = {None: 75 - unimplemented, "not-implemented": unimplemented}
    expected = Counter(causes | {"device-lost": 1, "crash": 1})
    assert Counter(each["cause"] for each in results) == expected
    assert "skipped" not in {each["outcome"] for each in results}
    assert len({each["device"] for each in everything}) > 1


def test_the_tutorial_installs_as_the_readme_does():
    assert INSTALL.commands.splitlines()[0] + " && " in README


def test_the_readme_shows_a_run_of_the_tutorial():
    shown = "...\n" + re.search(r"(?ms)^```text\n(.*?)^```", README)[1]
    assert None in [first_difference(shown, step.shown) for step in STEPS]


@pytest.mark.skipif(sys.platform != "linux", reason="the tutorial is for Linux")
def test_the_step_for_the_cpu_build_gives_the_matrix_that_index(tmp_path):
    for folder in ("suites/sim", "matrices"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    subprocess.run(["bash", "-ec", CHOOSE_CPU.commands], cwd=tmp_path, check=True)
    cells = load_matrix(tmp_path / "matrices/sim.yaml", built_in_backends()).cells
    assert {cell.spec.torch.index for cell in cells} == {"https://download.pytorch.org/whl/cpu"}


@pytest.mark.parametrize(
    ("shown", "is_same"),
    [
        ("a\nb 1234abc\nc\n", True),
        ("...\nb ...\n...\n", True),
        ("a\nc\n", False),
        ("a\nb 1234abc\n", False),
        ("...\nc\n...\na\n", False),
        ("", False),
    ],
)
def test_only_dots_hide_a_difference(shown, is_same):
    assert (first_difference(shown, "a\nb fedc987\nc\n") is None) == is_same
