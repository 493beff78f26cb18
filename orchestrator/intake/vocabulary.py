"""The words and shapes that several forms share. Every pattern takes linear time."""

import re

from orchestrator.model.facts import ReportedTest

VERSION = r"(?<![\w.+])v?(\d{1,4}(?:\.\d{1,6}){1,4}(?:\.?(?:a|b|rc|dev|post)\d{1,14}){0,3}(?:\+\w{1,60}(?:\.\w{1,30}){0,8})?)(?![\w+]|\.\w)"
HASH = r"(?<![\w.+-])((?=\d{0,39}[a-f])(?=[a-f]{0,39}\d)[0-9a-f]{7,40})(?![\w-]|\.\w)"
PYTHON = r"(?<![\d.])(3\.\d{1,2}(?:\.\d{1,2})?)(?!\d|\.\d)"
DRIVER = r"(?<![\w.])(\d{1,5}(?:\.\d{1,6}){1,4}(?:[+-]\d{1,6})?)(?!\w|\.\d)"
# Level Zero's driver has a build number of five digits, which its loader (1.21.9) has not.
INTEL_BUILD = rf"(?=\d{{1,2}}\.\d{{1,2}}\.\d{{5}}){DRIVER}"
TEST_FILE = r"(?<![\w./\\-])((?:[A-Za-z]:)?(?:[\w./\\-]{0,400}[/\\])?(?:test_[\w-]{1,100}|(?!run_)\w{1,100}_tests?)\.py)\b"
# PyTorch's parametrize writes a value into the name as it prints: `2d/3d`, `-1`, `cuda:0`, `(2, 3)`.
# A slash before another test, a device or a dtype only means "or".
_NAME_PART = (
    r"\w|[+=-](?!test_)(?=\w)|:(?=\d{1,2}(?:_|\b))(?<=[a-z][aus]:)"
    r"|/(?!test_|(?:cpu|cuda|xpu|mps|(?:b?float|u?int|complex)?\d{1,3})\b)(?=\w)"
    r"|(?<=_)(?:\([^()]{0,60}\)|<[^<>]{1,60}>|'\w{1,30}')"
)
TEST_NAME = (
    rf"test(?:{_NAME_PART}){{1,300}}"
    r"(?:\[[^\[\]]{0,300}(?:\[[^\[\]]{0,100}\][^\[\]]{0,100}){0,5}\])?"
)
_DATE = re.compile(
    r"(?i)(?<![a-z\d.+])(?:20\d\d(?:[01]\d[0-3]\d|([-/.])\d\d?\1\d\d?)|\d\d?/\d\d?(?:/20\d\d)?"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6} \d\d?(?:, 20\d\d)?)(?![a-z\d]|\.\d)-?"
)
_LIST_JOINT = r"[`'\"*]{0,2}(?:,? (?:and|or|to|through|&) | ?[,/~\u2013-] ?| )[`'\"*]{0,2}"
_NEXT_VERSION = re.compile(rf"{_LIST_JOINT}(?:v|release/)?(\d{{1,4}})\.\d")
_NEXT_BRANCH = re.compile(
    r"[`'\"*]{0,2}(?:,? (?:and|or|&) |, ?)[`'\"*]{0,2}(?:nightly|main)\W{0,3}$"
)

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
    "linux": r"linux|ubuntu|debian|centos|rhel|red hat|fedora|sles|(?:open)?suse|almalinux|openeuler|euleros|wsl2?",
    "windows": r"windows(?: ?1[01])?|win(?: ?1[01]|32|64)?",
    "macos": r"mac ?os|mac|macbook|os ?x|darwin|apple silicon",
}
_BACKENDS = {
    "xpu": r"xpu|xccl|bmg|pvc|lnl|mtl|ptl|arl|dg2|sycl|oneapi|level[ _-]zero|intel(?:\(r\))? (?:arc|gpu|graphics|data center gpu)|arc ?[ab]\d{3}|a7[57]0|b5[78]0|battlemage",
    "rocm": r"rocm[\d.]{0,9}|hip|gfx\d{2,4}[a-z]?|mi\d{3}[ax]?|radeon|therock|miopen|rocblas|hipblas(?:lt)?|rccl",
    "cuda": r"cuda|cu1\d\d|nvidia|[ahbv][12]00|g[bh][23]00|blackwell|rtx|sm_?\d{2,3}|cudnn|cublas|nccl",
    "mps": r"mps",
    "npu": r"npu[s\d]?|ascend(?:\d{3}[a-z\d]{0,10})?|cann|910[abc]\d?|310p\d?|aclnn[a-z\d]{1,60}|\u6607\u817e\d{0,3}",
    "hpu": r"hpus?|gaudi\d?|habana(?:labs|ai)?",
    "musa": r"musa|mthreads|moore ?threads|mtt s\d{2,4}",
    "mlu": r"mlu\d{0,3}|cambricon",
    "xla": r"xla|tpus?",
    "cpu": r"cpu",
}
PLUG_INS = ("npu", "hpu", "musa", "mlu", "xla")
"""The devices that a package adds to an ordinary torch, so that the wheel does not name them."""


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


def backends_in(text: str) -> set[str]:
    named = {found.lastgroup or "" for found in _BACKEND.finditer(text.lower())}
    # Intel's and AMD's laptops have an NPU too, which is not Ascend's.
    return named - {"npu"} if named & {"xpu", "rocm"} else named


def backend_in(text: str) -> str:
    """Other back ends borrow CUDA's name, and all compare with the CPU, so those two give way."""
    named = backends_in(text)
    named = named - {"cuda", "cpu"} or named - {"cpu"} or named
    return named.pop() if len(named) == 1 else ""


def starts_list(version: re.Match[str], group: int = 1) -> bool:
    """Whether more versions follow it, as in `2.9, 2.10` or `3.10-3.13`, so that none is the one."""
    rest = version.string[version.end(group) : version.end(group) + 30]
    if following := _NEXT_VERSION.match(rest):
        return following[1] == version[group].partition(".")[0]
    return bool(_NEXT_BRANCH.match(rest))


def without_dates(text: str) -> str:
    """A date can look like a version or a short commit, or be joined to one."""
    return _DATE.sub(" ", text).replace("- ", " ")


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
