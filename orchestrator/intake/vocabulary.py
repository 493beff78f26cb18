"""The words and shapes that several forms share. Every pattern takes linear time."""

import re

from orchestrator.model.facts import ReportedTest

VERSION = r"(?<![\w.+])v?(\d{1,4}(?:\.\d{1,6}){1,4}(?:\.?(?:a|b|rc|dev|post)\d{1,14}){0,3}(?:\+\w{1,60}(?:\.\w{1,30}){0,8})?)(?![\w+]|\.\w)"
HASH = r"(?<![\w.+-])((?=\d{0,39}[a-f])(?=[a-f]{0,39}\d)[0-9a-f]{7,40})(?![\w-]|\.\w)"
PYTHON = r"(?<![\d.])(3\.\d{1,2}(?:\.\d{1,2})?)(?!\d|\.\d)"
DRIVER = r"(?<![\w.])(\d{1,5}(?:\.\d{1,6}){1,4}(?:[+-]\d{1,6})?)(?!\w|\.\d)"
TEST_FILE = r"(?<![\w./\\-])((?:[A-Za-z]:)?(?:[\w./\\-]{0,400}[/\\])?(?:test_[\w-]{1,100}|(?!run_)\w{1,100}_tests?)\.py)\b"
TEST_NAME = r"test\w{1,300}(?:\[[^\[\]]{0,300}(?:\[[^\[\]]{0,100}\][^\[\]]{0,100}){0,5}\])?"

# The projects whose commits and versions are believed wherever a report names them.
PROJECTS = {
    "pytorch": "pytorch",
    "torch": "pytorch",
    "pt": "pytorch",
    "xpu-ops": "torch-xpu-ops",
    "intel-xpu-backend-for-triton": "triton",
} | {
    name: name
    for name in (
        *("torch-xpu-ops", "triton", "pytorch-triton", "pytorch-triton-xpu", "triton-xpu"),
        *("pytorch-triton-rocm", "triton-rocm", "triton-windows", "torchvision", "torchaudio"),
        *("torchao", "torchbench", "torch-npu", "transformers", "transformer", "timm", "numpy"),
        *("scipy", "ipex", "intel-extension-for-pytorch"),
    )
}

_SYSTEMS = {
    "linux": r"linux|ubuntu|debian|centos|rhel|red hat|fedora|sles|(?:open)?suse|almalinux|wsl2?",
    "windows": r"windows(?: ?1[01])?|win(?: ?1[01]|32|64)?",
    "macos": r"mac ?os|mac|macbook|os ?x|darwin|apple silicon",
}
_BACKENDS = {
    "xpu": r"xpu|xccl|bmg|pvc|lnl|mtl|ptl|arl|dg2|sycl|oneapi|level[ _-]zero|intel(?:\(r\))? (?:arc|gpu|graphics|data center gpu)|arc ?[ab]\d{3}",
    "rocm": r"rocm[\d.]{0,9}|hip|gfx\d{3,4}[a-z]?|mi\d{3}x?|radeon",
    "cuda": r"cuda|cu1\d\d|nvidia|[ahbv][12]00|rtx|sm_?\d{2,3}",
    "mps": r"mps",
    "cpu": r"cpu",
}


def _any_of(words: dict[str, str]) -> re.Pattern[str]:
    groups = "|".join(f"(?P<{name}>{pattern})" for name, pattern in words.items())
    return re.compile(rf"(?<![a-z0-9])(?:{groups})(?![a-z0-9])")


_SYSTEM, _BACKEND = _any_of(_SYSTEMS), _any_of(_BACKENDS)


def system_in(text: str) -> str:
    """The one system that the text names, if it names just one."""
    text = text.lower()
    named = {found.lastgroup or "" for found in _SYSTEM.finditer(text)}
    if named and "wsl" in text:
        return "linux"
    return named.pop() if len(named) == 1 else ""


def backend_in(text: str) -> str:
    """Other back ends borrow CUDA's name, and all compare with the CPU, so those two give way."""
    named = {found.lastgroup or "" for found in _BACKEND.finditer(text.lower())}
    named = named - {"cuda", "cpu"} or named - {"cpu"} or named
    return named.pop() if len(named) == 1 else ""


def first(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""


def project_named(name: str) -> str:
    return PROJECTS.get(name.lower().replace("_", "-").replace(" ", "-"), "")


def from_dotted(classname: str, name: str | None) -> ReportedTest:
    """From JUnit's or unittest's `package.module.Class`."""
    parts = [part for part in classname.split(".") if part and part != "__main__"]
    classes: list[str] = []
    while parts and (
        parts[-1].lstrip("_")[:1].isupper() or (len(parts) == 1 and "test" not in parts[0])
    ):
        classes.append(parts.pop())
    file = f"{'/'.join(parts)}.py" if parts else None
    return ReportedTest(file, "::".join(reversed(classes)) or None, name)
