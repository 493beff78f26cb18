"""The package lists and device lines of `torch.utils.collect_env`. The rest of it is labels."""

import re

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import (
    VERSION,
    project_named,
)

_PACKAGE = re.compile(rf"\[(pip3?|conda|uv)\] +([A-Za-z][\w.-]*)(?:==| +){VERSION}")
# libze1, which is listed beside these, is only the loader.
_INTEL_DRIVER = re.compile(
    r"[*-] (?:intel-opencl(?:-icd)?|libze-intel-gpu1|intel-level-zero-gpu): +(\d+(?:\.\d+)+)"
)
_AVAILABLE = re.compile(
    r"(?i)Is (XPU|CUDA) available *: True|(ROCM) used to build PyTorch *: \d",
)
_NO_DEVICE = re.compile(r"(?i)Is CUDA available *: False|CUDA used to build PyTorch *: None")


def read(lines: list[Line], found: Findings) -> None:
    from_conda = []
    has_pip = False
    for line in lines:
        if package := _PACKAGE.match(line.failing):
            if package[1] == "conda":
                from_conda.append((package, line))
            else:
                has_pip = True
                found.package(package[2], package[3], Reliability.TOOL, line)
        elif driver := _INTEL_DRIVER.match(line.failing):
            found.claim("driver", driver[1], Reliability.TOOL, line)
        elif device := _AVAILABLE.match(line.failing):
            name = (device[1] or device[2]).lower()
            found.claim(
                "available", name, Reliability.LABEL if name == "cuda" else Reliability.TOOL, line
            )
        elif _NO_DEVICE.match(line.failing):
            found.claim("available", "cpu", Reliability.PROSE, line)
    for package, line in from_conda:
        # conda may list another environment than the one that ran, and more than Python packages.
        if not has_pip or project_named(package[2]):
            found.package(package[2], package[3], Reliability.TRACE, line)
