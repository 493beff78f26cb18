"""Times the orchestrator and pytest on one folder of tests, in one environment."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

TORCH = {"torch": "2.13.0", "packages": ["numpy", "expecttest", "pytest-xdist"]}
Row = tuple[str, str, str, bool]


@dataclass
class Timing:
    seconds: float
    megabytes: float
    """The peak of the command's own process, without its children."""
    output: str
    outcomes: Counter[str]
    failed: set[str]

    def __add__(self, other: "Timing") -> "Timing":
        both = self.outcomes + other.outcomes, self.failed | other.failed
        return Timing(self.seconds + other.seconds, 0, "", *both)


def timed(argv: list[Any], folder: Path, variables: dict[str, str]) -> Timing:
    peak, began = 0, time.perf_counter()
    with open(folder / "output.log", "w+", encoding="utf-8", errors="replace") as log:
        process = psutil.Popen(argv, cwd=folder, env=variables, stdout=log, stderr=log)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        log.seek(0)
        return Timing(seconds, peak / 1e6, log.read(), Counter(), set())


def check_same(ours: Timing, theirs: Timing) -> None:
    if not ours.outcomes or (ours.outcomes, ours.failed) != (theirs.outcomes, theirs.failed):
        sys.exit(
            f"the outcomes differ: {ours.outcomes} and {theirs.outcomes}, in"
            f" {sorted(ours.failed ^ theirs.failed)[:20]}\n{ours.output[-2000:]}"
        )


class Contest:
    def __init__(self, folder: Path, environment: dict[str, Any] = TORCH) -> None:
        self.folder, self._environment, self._runs = folder, environment, 0
        self.variables = {
            name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
        } | {"ORCHESTRATOR_CACHE_DIR": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
        self.pytest_script: Path | None = None

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def matrix(self, suite: dict[str, Any]) -> None:
        matrix = {"environments": {"e": self._environment}, "suites": {"s": suite}}
        self.write("m.yaml", json.dumps(matrix))

    def orchestrate(self, *arguments: str) -> str:
        argv = [sys.executable, "-m", "orchestrator", *arguments]
        return subprocess.check_output(argv, cwd=self.folder, env=self.variables, text=True)

    def ours(self, suite: dict[str, Any], *flags: str) -> Timing:
        self.matrix(suite)
        return self.run("--workers=2", *flags)

    def run(self, *flags: str) -> Timing:
        self._runs += 1
        out = self.folder / f"run{self._runs}"
        argv = [sys.executable, "-m", "orchestrator", "run", "m.yaml", *flags]
        timing = timed([*argv, "--out", out], self.folder, self.variables)
        with open(out / "results.jsonl", encoding="utf-8") as results:
            for result in map(json.loads, results):
                outcome = result["outcome"].replace("crashed", "failed")
                timing.outcomes[outcome] += 1
                timing.failed |= {result["id"]} if outcome == "failed" else set()
        return timing

    def pytest(self, folder: str, *arguments: str, **variables: str) -> Timing:
        """The `pytest` script, since `python -m pytest` is far slower on OpInfo tests."""
        if self.pytest_script is None:
            found = self.orchestrate("shell", "m.yaml", "--", "sh", "-c", "command -v pytest")
            self.pytest_script = Path(found.strip())
        argv = [
            self.pytest_script,
            "-q",
            "-rf",
            "--tb=native",
            "-p",
            "no:cacheprovider",
            *arguments,
        ]
        timing = timed(argv, self.folder / folder, self.variables | variables)
        counts = re.findall(
            r"(\d+) (passed|failed|skipped|xfailed)", timing.output.strip().rpartition("\n")[2]
        )
        timing.outcomes = Counter({outcome: int(count) for count, outcome in counts})
        timing.failed = set(re.findall(r"(?m)^FAILED (\S+)", timing.output))
        return timing


def faster(what: str, ours: Timing, peer: str, theirs: Timing, times: float) -> Row:
    check_same(ours, theirs)
    ratio = theirs.seconds / ours.seconds
    figure = f"{ours.seconds:.1f} s; {peer} {theirs.seconds:.1f} s: {ratio:.1f}x faster"
    return what, figure, f"{times}x faster", ratio >= times


def fraction(what: str, ours: Timing, serial: Timing, limit: float) -> Row:
    check_same(ours, serial)
    ratio = ours.seconds / serial.seconds
    figure = f"{ours.seconds:.1f} s; serial pytest {serial.seconds:.1f} s: {ratio:.2f}x the time"
    return what, figure, f"at most {limit}x", ratio <= limit
