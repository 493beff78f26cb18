"""Which back end a report is about. Few say so outright, so the signs are weighed."""

import re
from collections import Counter

from orchestrator.intake.claims import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import PLUG_INS, backend_in, backends_in
from orchestrator.model.facts import ReportedTest

_DEVICES = "|".join(("xpu", "cuda", "mps", *PLUG_INS))
_IN_CLASS = re.compile(
    rf"({_DEVICES.upper()}|CPU)$|^(?:Test)?(CPU|Cpu|Cuda|CUDA|MPS|Xpu|XPU|Npu|NPU)"
)
_IN_NAME = re.compile(
    rf"_({_DEVICES}|cpu)(?:_(?:b?float|u?int|complex|bool|[ft][pf]\d)\w{{0,20}})?$"
)
_IN_FILE = re.compile(rf"(?<![a-z])({_DEVICES})(?![a-z])")
_IN_CODE = re.compile(
    rf"(?i:device(?:_type)?(?:: ?\w{{1,20}})? ?[=(] ?)[\"']({_DEVICES}|cpu)\b"
    rf"|\.to\([\"']({_DEVICES})\b|\.({_DEVICES})\(|(?: -d| --devices?)[ =]({_DEVICES}|cpu)\b"
)
_TAGS = re.compile(r"\[[^\[\]]{1,40}\]")
_NOT_BUILT = re.compile(r"(?i)not compiled with \w{1,10}")
# collect_env names every back end, whichever the machine has.
_ABOUT_ABSENCE = re.compile(
    r"(?i)(?:n/a|none|false|no cuda|could not collect|not compiled.{0,40})$|^cc @|\bskipped\b"
)
# What is installed need not be what was used.
_INVENTORY = re.compile(
    r"(?i)\[(?:pip3?|conda|uv)\] |/\S{1,200}\.so[\d.]{0,20}$|GPU \d{1,2}: |(?:py)?torch(?: version)?[ :=]{1,3}\d\S{0,60}$"
    r"|(?:cuda|cudnn|nvidia driver|gpu models|is cuda)[\w ]{0,30}(?<!error):"
)


def backend_of(tests: list[ReportedTest], found: Findings, lines: list[Line]) -> str | None:
    devices = Counter(device for test in tests if (device := _device_of(test)))
    tested = max(devices, key=lambda each: (each != "cpu", devices[each]), default="")
    title = _in_title(lines[0].failing[:300]) if lines and lines[0].is_title else ""
    label = found.best("backend") or ""
    wheel = backend_in(f"{found.best('torch')} {found.best('index_url')}")
    available = found.best("available") or ""
    text = [line.failing for line in lines if not line.is_reply and len(line.failing) > 2]
    if tested == "cuda":  # ROCm's tests carry CUDA's name, and so do some that were ported
        stated = (label, title, wheel, available)
        others = (each for each in stated if each in ("rocm", "xpu", *PLUG_INS))
        return next(others, "rocm" if _mentioned(text) == "rocm" else "cuda")
    if tested == "cpu" and title in ("", "cpu"):
        return "cpu"
    if tested not in ("", "cpu"):
        return tested
    # A label `device: cpu` is often the output of the run that is compared with.
    named = (title or label) if label == "cpu" else (label or title)
    if named == "cuda" and "rocm" in (wheel, available):
        return "rocm"
    return named or _from_set_up(wheel, available, text) or None


def _from_set_up(wheel: str, available: str, text: list[str]) -> str:
    """For a report that names no device. An ordinary wheel says little of where it ran."""
    used = _in_code(text)
    if len(special := used - {"cpu"}) == 1 and special != {"cuda"}:
        return special.pop()
    if wheel not in ("", "cpu", "cuda"):
        return wheel
    if available not in ("", "cpu", "cuda"):
        return available
    said = _mentioned([each for each in text if not _INVENTORY.match(each)])
    if used == {"cpu"} and not said:
        return "cpu"
    if available == "cuda":
        return "cuda"
    mentioned = _mentioned(text)
    if plug_in := next((each for each in (said, mentioned) if each in PLUG_INS), ""):
        return plug_in
    if said == "mps":  # a Mac's wheels are in the CPU's index
        return said
    if available == "cpu" and not said and mentioned in ("", "cuda"):
        return "cpu"
    return wheel or mentioned


def _device_of(test: ReportedTest) -> str:
    in_file = _IN_FILE.search(test.file or "")
    own = _IN_CLASS.search(test.test_class or "") or _IN_NAME.search(test.name or "")
    device = own[own.lastindex or 0].lower() if own else ""
    return in_file[1] if in_file and (in_file[1] == "xpu" or not device) else device


def _in_title(title: str) -> str:
    tagged = backend_in(" ".join(_TAGS.findall(title)))
    return tagged if tagged not in ("", "cuda") else backend_in(_NOT_BUILT.sub("", title)) or tagged


def _in_code(text: list[str]) -> set[str]:
    """The devices that scripts and commands ask for, unless they take whichever there is."""
    code = (each for each in text if not each.startswith("#") and "is_available" not in each)
    return {"".join(groups) for each in code for groups in _IN_CODE.findall(each)}


def _mentioned(text: list[str]) -> str:
    """The back end that most lines speak of. A line that lists many is the dispatcher's."""
    named = (backends_in(each) - {"cpu"} for each in text if not _ABOUT_ABSENCE.search(each))
    counts = Counter(name for names in named if len(names) < 3 for name in names)
    cuda = counts.pop("cuda", 0)
    if not counts:
        return "cuda" if cuda else ""
    (name, most), *others = counts.most_common(2)
    if others and most < 2 * others[0][1]:
        return ""
    return "cuda" if name in PLUG_INS and 2 * most < cuda else name
