"""What a commit of torch_sim costs in `orchestrate run`, beside a rebuild without a compiler cache."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contest import Contest, Row, timed

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {"torch": "2.13.0", "packages": ["numpy", "setuptools>=70.1"]}
# The shell's `times` writes the build's CPU time into its log.
BUILD = "cd torch_sim && python setup.py bdist_wheel --dist-dir ../dist && times"
TEST = """\
import torch
def test_neg():
    assert torch.ones(1, device="sim").neg().item() == -1
"""


@dataclass
class Cost:
    """In seconds. `build` runs from the line `building the source` to the line `built`."""

    command: float
    build: float
    build_cpu: float

    def __str__(self) -> str:
        return f"build {self.build:.1f} s ({self.build_cpu:.1f} s of CPU), run {self.command:.1f} s"


def run(contest: Contest, **variables: str) -> Cost:
    argv = [sys.executable, "-m", "orchestrator", "run", "m.yaml"]
    began, lines = time.perf_counter(), list[tuple[float, str]]()
    with subprocess.Popen(
        argv,
        cwd=contest.folder,
        env=contest.variables | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        lines += ((time.perf_counter(), line) for line in process.stdout or ())
    whole, output = time.perf_counter() - began, "".join(line for _, line in lines)
    if process.returncode:
        sys.exit(output)
    if not (log := re.search("its log is (.*)", output)):
        return Cost(whole, 0, 0)
    start, end = (at for at, line in lines if re.search(": (building the source|built) ", line))
    times = re.findall(r"(\d+)m([\d.]+)s", Path(log[1]).read_text("utf-8").splitlines()[-1])
    return Cost(whole, end - start, sum(60 * int(m) + float(s) for m, s in times))


def commit(clone: Path, file: str, text: str) -> None:
    with open(clone / file, "a", encoding="utf-8") as changed:
        changed.write(text)
    git = ["git", "-C", clone, "-c", "user.name=benchmark", "-c", "user.email=b@example.invalid"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "change"]):
        subprocess.run([*git, *arguments], check=True)


def measure(scratch: Path) -> Iterator[Row]:
    if not shutil.which("ccache"):
        sys.exit("ccache must be installed")
    # torch is unpacked beforehand, so that the cold build is not charged for that.
    (warm := Contest(scratch, PACKAGES)).matrix({"dir": "."})
    timed(
        [sys.executable, "-m", "orchestrator", "shell", "m.yaml", "--", "true"],
        scratch,
        warm.variables,
    )
    shutil.copytree(ROOT / "torch_sim", (clone := scratch / "clone") / "torch_sim")
    commit(clone, "test_neg.py", TEST)
    source = {"url": str(clone), "build": BUILD, "build_inputs": ["torch_sim"]}
    cards = {"SIM_CARDS": "{workspace}/sim/torch_sim/cards"}
    contest = Contest(scratch, PACKAGES | {"sources": {"sim": source}, "env": cards})
    contest.variables = {n: v for n, v in contest.variables.items() if "CCACHE_" not in n}
    contest.matrix({"source": "sim", "tests": ["test_neg.py"]})

    def after_change(file: str, name: str, **variables: str) -> Cost:
        # Real code, since ccache sees through a comment.
        commit(clone, f"torch_sim/csrc/{file}", f"int {name}() {{ return 1; }}\n")
        return run(contest, **variables)

    def shares(cost: Cost) -> str:
        parts = (
            cost.build / cold.build,
            cost.build_cpu / cold.build_cpu,
            cost.command / cold.command,
        )
        return "{}: {:.2f}x ({:.2f}x), {:.2f}x".format(cost, *parts)

    cold = run(contest)
    yield "a cold build of torch_sim", str(cold), "none", True
    commit(clone, "test_neg.py", "def test_more(): pass\n")
    tests = run(contest)
    figure = f"{'a' if tests.build else 'no'} build, run {tests.command:.1f} s"
    yield "a commit that changes only tests", figure, "no build", not tests.build
    kernel = after_change("kernels/neg.cpp", "first")
    holds = kernel.build <= cold.build / 3
    yield "a change to kernels/neg.cpp", shares(kernel), "build at most 0.33x", holds
    plain = after_change("kernels/neg.cpp", "second", CCACHE_DISABLE="1")
    yield "the same without a compiler cache", shares(plain), "none", True
    yield "a change to device.cpp", shares(after_change("device.cpp", "third")), "none", True
    yield "a change to operators.cpp", shares(after_change("operators.cpp", "fourth")), "none", True
