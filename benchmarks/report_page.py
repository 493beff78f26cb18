"""The reports of 280,000 invented results: size, writing, opening and filtering. Needs Chromium."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

from playwright.sync_api import sync_playwright

from orchestrator.model.attempt import Attempt

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.journals import STARTED, write_run

RESULTS, DEVICES, TESTS_IN_A_FILE = 280_000, 4, 2_000
CELLS = [f"{card}+torch={torch}" for card in ("bmg", "pvc") for torch in ("2.12", "nightly")]
SUITES = {"op_ut": 0.7, "inductor": 0.2, "distributed": 0.1}
CHECKS = ["out", "dtypes", "compare_cpu", "noncontiguous_samples", "python_ref", "fn_grad", "vjp"]
STEMS = ["add", "conv", "norm", "pool", "fft", "scatter", "cumsum", "solve", "histc", "sort"]
FAMILIES = ["", "nn_functional_", "linalg_", "masked_", "special_", "foreach_", "refs_"]
DTYPES = ["float32", "float16", "bfloat16", "float64", "complex64", "int64", "int32", "bool"]
ERRORS = [
    "NotImplementedError: The operator 'aten::{op}' is not currently implemented for the XPU device.",
    "torch.OutOfMemoryError: XPU out of memory. Tried to allocate {size} GiB.",
    "RuntimeError: level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)",
    "RuntimeError: {op} expected a tensor of {size} dimensions",
]
FILTERS = ["q=conv", "q=float16+norm", "q=not+close", "q=zzz", "verdict=skipped", "cause=accuracy"]
FILTERS += ["suite=op_ut", "order=slowest"]
UNTIL_PAINTED = """async (filter) => {
    const began = performance.now();
    history.pushState(null, "", `#view=tests&${filter}`);
    dispatchEvent(new Event("hashchange"));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - began;
}"""


def _fail(attempt: Attempt, op: str, chance: random.Random) -> None:
    attempt.outcome, kind = "failed", chance.random()
    if kind < 0.6:
        atol, rtol = chance.choice([(1e-5, 1.3e-6), (1e-5, 1e-3), (1e-3, 0.016), (1e-7, 1e-7)])
        excess = [1 + chance.lognormvariate(1, 1.6) for _ in range(2)]
        attempt.message = (
            "AssertionError: Tensor-likes are not close!\n\nMismatched elements: 3 / 400 (0.8%)\n"
            f"Greatest absolute difference: {atol * excess[0]} at index (1,) (up to {atol} allowed)\n"
            f"Greatest relative difference: {rtol * excess[1]} at index (7,) (up to {rtol} allowed)"
        )
    elif kind < 0.98:
        error = chance.choices(ERRORS, [20, 6, 1, 8])[0]
        attempt.message = error.format(op=op, size=chance.randrange(2, 40))
    else:
        attempt.outcome, attempt.message = "crashed", "the process was killed by SIGSEGV"
    frames = (
        f'  File "torch/testing/_internal/common_utils.py", line {chance.randrange(5000)}, in wrapper\n'
        "    method(*args, **kwargs)\n"
        for _ in range(10)
    )
    attempt.details = f"Traceback (most recent call last):\n{''.join(frames)}{attempt.message}"


def _attempts(cell: str, suite: str, failing: float, clocks: list[float]) -> Iterator[Attempt]:
    """No two cells share an id, which is the worst case for the size."""
    chance, process = random.Random(f"{cell} {suite}"), 0
    names = product(range(1000), CHECKS, FAMILIES, STEMS, DTYPES)
    count = round(RESULTS / len(CELLS) * SUITES[suite])
    for number, (variant, check, family, stem, dtype) in enumerate(islice(names, count)):
        file, op = number // TESTS_IN_A_FILE, f"{family}{stem}{variant % 3 + 1}d"
        if number % TESTS_IN_A_FILE == 0:
            process, device = process + 1, clocks.index(min(clocks))
            clocks[device] += 20
        attempt = Attempt(
            f"test_{suite}_{CELLS.index(cell)}{file:02}_xpu.py",
            f"TestCommonXPU::test_{check}_{op}_v{variant}_xpu_{dtype}",
            "passed",
            duration=round(chance.lognormvariate(-3, 1.5), 4),
            started=clocks[device],
            process=process,
            worker=device,
            device=str(device),
        )
        clocks[device] += attempt.duration
        if (luck := chance.random()) < failing:
            _fail(attempt, op, chance)
            process += attempt.outcome == "crashed" or "LOST" in attempt.message
        elif luck > 0.85:
            attempt.outcome, attempt.message = "skipped", f"{dtype} is not supported"
        elif stem in ("histc", "solve") and luck < 0.1 + len(family) / 40:
            attempt.fallback_ops = [f"aten::{family}{stem}"]
        yield attempt


def invent_run(path: Path, failing: float) -> None:
    clocks = [STARTED] * DEVICES
    jobs = {job: _attempts(*job, failing, clocks) for job in product(CELLS, SUITES)}
    write_run(path, jobs, "xpu").update(ended=max(clocks))


def _write_reports(run: Path) -> tuple[float, float]:
    """Seconds and megabytes of the whole command."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "orchestrator", "report", str(run)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) not in (0, 1):
        sys.exit(f"`orchestrate report` ended with {code}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - began, usage.ru_maxrss * unit / 1e6


def _browse(page_file: Path) -> tuple[float, float]:
    """Seconds until the page answers, and milliseconds until the slowest filter is painted."""
    openings, filters = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page = browser.new_page()
            began = time.perf_counter()
            page.goto(page_file.as_uri())
            page.wait_for_selector("html[data-ready]")
            openings.append(time.perf_counter() - began)
            filters.append(max(page.evaluate(UNTIL_PAINTED, each) for each in FILTERS))
            page.close()
    return statistics.median(openings), statistics.median(filters)


def measure(scratch: Path) -> list[tuple[str, str, str, bool]]:
    rows = []
    for failing, label in ((0.005, "0.5% failing"), (1, "all failing")):
        invent_run(run := scratch / str(failing), failing)
        seconds, memory = _write_reports(run)
        size = (run / "report.html").stat().st_size / 1e6
        opening, filtering = _browse(run / "report.html")
        figures = [
            ("size of report.html", size, 10, "MB"),
            ("memory to write all reports", memory, 400, "MB"),
            ("opening report.html", opening, 2, "s"),
            ("slowest search or filter", filtering, 200, "ms"),
        ]
        if failing < 1:  # where all fail, the time goes to finding the cause of each
            figures.insert(1, ("writing all reports", seconds, 10, "s"))
        for what, value, most, unit in figures:
            work = f"{RESULTS:,} results, {label}: {what}"
            rows.append((work, f"{value:.3g} {unit}", f"under {most} {unit}", value < most))
    return rows
