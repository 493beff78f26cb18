"""Which back end a report is about. Few say so outright, so the signs are weighed."""

import re
from collections import Counter

from orchestrator.intake.claims import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import backend_in
from orchestrator.model.facts import ReportedTest

_IN_CLASS = re.compile(r"(XPU|CUDA|MPS|CPU)$|^(?:Test)?(CPU|Cpu|Cuda|CUDA|MPS|Xpu|XPU)")
_IN_NAME = re.compile(
    r"_(xpu|cuda|mps|cpu)(?:_(?:b?float|u?int|complex|bool)\w{0,20})?$",
)
_IN_FILE = re.compile(r"(?<![a-z])(xpu|cuda|mps)(?![a-z])")
# collect_env names every back end, whichever the machine has.
_ABOUT_ABSENCE = re.compile(
    r"(?i)(?:n/a|none|false|no cuda|could not collect|not compiled.{0,40})$|^cc @|\bskipped\b"
)


def backend_of(tests: list[ReportedTest], found: Findings, lines: list[Line]) -> str | None:
    devices = Counter(device for test in tests if (device := _device_of(test)))
    tested = max(devices, key=lambda each: (each != "cpu", devices[each]), default="")
    title = backend_in(lines[0].failing[:300]) if lines and lines[0].is_title else ""
    wheel = backend_in(f"{found.best('torch')} {found.best('index_url')}")
    stated = [found.best("backend") or "", title, wheel, found.best("available") or ""]
    if tested == "cuda":  # ROCm's tests carry CUDA's name, and so do some that were ported
        others = (each for each in stated if each in ("rocm", "xpu"))
        return next(others, "rocm" if _mentioned(lines) == "rocm" else "cuda")
    if tested == "cpu" and title in ("", "cpu"):
        return "cpu"
    if tested not in ("", "cpu"):
        return tested
    return next(filter(None, stated), None) or _mentioned(lines) or None


def _device_of(test: ReportedTest) -> str:
    in_file = _IN_FILE.search(test.file or "")
    own = _IN_CLASS.search(test.test_class or "") or _IN_NAME.search(test.name or "")
    device = own[own.lastindex or 0].lower() if own else ""
    return in_file[1] if in_file and (in_file[1] == "xpu" or not device) else device


def _mentioned(lines: list[Line]) -> str:
    said = (line.failing for line in lines if not line.is_reply and len(line.failing) > 2)
    text = "\n".join(each for each in said if not _ABOUT_ABSENCE.search(each))
    return backend_in(text).replace("cpu", "")
