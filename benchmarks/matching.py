"""Reads large skip lists and matches them against a nightly's tests, and triages a large log."""

import json
import random
import time
from pathlib import Path

from orchestrator.commands.triage import triage_log
from orchestrator.model.expectations import ExpectationSource
from orchestrator.verdicts.list_reader import read_source
from orchestrator.verdicts.matcher import Matcher

Test = tuple[str, str, str]
Row = tuple[str, str, str, bool]

_KINDS = (
    "compare_cpu",
    "noncontiguous_samples",
    "out",
    "python_ref",
    "fn_grad",
    "conj_view",
    "errors",
)
_STEMS = (
    "nn_functional_conv",
    "linalg_solve",
    "_refs_special_erf",
    "masked_prod",
    "fft_rfft",
    "add",
)
_DTYPES = ("float16", "bfloat16", "float32", "float64", "complex64", "int8", "int64", "bool")


def _tests(files: int) -> list[Test]:
    """280,000, named as OpInfo tests are."""
    return [
        (
            f"test_ops{op % files}_xpu.py",
            f"TestCommon{op % 7}XPU",
            f"test_{kind}_{_STEMS[op % 6]}{op}_xpu_{dtype}",
        )
        for op in range(5000)
        for kind in _KINDS
        for dtype in _DTYPES
    ]


def _lists(chosen: list[Test]) -> dict[str, tuple[str, object]]:
    classes: dict[str, list[str]] = {}
    for _, owner, name in chosen:
        classes.setdefault(owner, []).append(name)
    patterns = [f"*::{name.replace('_xpu_', '_*_')}" for _, _, name in chosen]
    return {
        "disabled tests": (
            "a.json",
            {f"{name} (__main__.{owner})": ["", []] for _, owner, name in chosen},
        ),
        "node ids": ("a.txt", "\n".join(map("::".join, chosen))),
        "cases": (
            "a.txt",
            "\n".join(f"s,{file[:-3]}.{owner},{name}" for file, owner, name in chosen),
        ),
        "DIPU names": ("a.py", f"DISABLED_TESTS = {json.dumps(classes, indent=1)}"),
        "rules": ("a.yaml", {"rules": [{"expect": "fail", "tests": list(map("::".join, chosen))}]}),
        "rules with *": ("a.yaml", {"rules": [{"expect": "fail", "tests": patterns}]}),
    }


def _match(
    what: str, path: Path, content: object, tests: list[Test], least: int, limit: int
) -> Row:
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    files: dict[str, list[str]] = {}
    for file, owner, name in tests:
        files.setdefault(file, []).append(f"{owner}::{name}")
    began = time.perf_counter()
    matcher = Matcher(read_source(ExpectationSource(file=str(path))).entries)
    hits = sum(len(matcher.matches(file, file, names)) for file, names in files.items())
    took = time.perf_counter() - began
    title = f"read {least:,} {what}, and match {len(tests):,} tests"
    return title, f"{took:.1f} s", f"under {limit} s", took < limit and hits >= least


def _triage(path: Path, tests: list[Test]) -> Row:
    with path.open("w") as log:
        for number, test in enumerate(tests * 3):
            log.write(f"2026-01-01T02:00:00.{number:07}Z {'::'.join(test)} PASSED [ 42%]\n")
        log.write("RuntimeError: UR_RESULT_ERROR_DEVICE_LOST\n")
    began = time.perf_counter()
    causes = [problem.cause for problem in triage_log(path)]
    took, size = time.perf_counter() - began, path.stat().st_size / 1e6
    return f"triage a log of {size:.0f} MB", f"{took:.1f} s", "none", causes == ["device-lost"]


def measure(scratch: Path) -> list[Row]:
    chance, tests = random.Random(0), _tests(files=134)
    rows = [
        _match(what, scratch / name, content, tests, 35_000, 5)
        for what, (name, content) in _lists(chance.sample(tests, 35_000)).items()
    ]
    tests = _tests(files=1)  # the worst case: every entry is tried on every test
    words = [name[chance.choice((0, 5)) :] for _, _, name in chance.sample(tests, 3000)]
    skip_dict = f"skip_dict = {json.dumps({tests[0][0]: words}, indent=1)}"
    rows.append(_match("substrings", scratch / "a.py", skip_dict, tests, 3000, 10))
    return [*rows, _triage(scratch / "log.txt", tests)]
