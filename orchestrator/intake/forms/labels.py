"""`Label: value`, in a list, a table, an issue form or collect_env's output."""

import re

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import (
    DRIVER,
    HASH,
    INTEL_BUILD,
    PYTHON,
    VERSION,
    backend_in,
    first,
    project_named,
    starts_list,
    system_in,
    without_dates,
)

_LABELLED = re.compile(
    r"(?:[-*+•] |\d+\. )?([A-Za-z*_`][^:=|]{0,70})(?::(?!//|:|\\)|\uff1a|==?| - )(.*)"
)
# `device = "cpu"` and `device: str = "cpu"` are code, unlike `GPU_DEVICE=Intel Arc`.
_ASSIGNMENT = re.compile(
    r"(?i:device|backend|platform|system|arch|gpu)s? ?(?:: ?[\w.]{1,30} ?)?="
    r"(?:(?<![A-Z]=)| ?[\"'(\[]| ?\w{1,30}[.(])"
)
_LISTED = re.compile(r"(?:[-*+] )?([A-Za-z][\w-]{1,40}) +(v?\d\S*|[0-9a-f]{7,40})(?: +/\S+)?")
_BULLET = re.compile(rf"[-*+] `?(?:{VERSION}|nightly)`?")
_FILLER = re.compile(
    r"\([^()]*\)|\b(?:version|commit|id|hash|sha|rev(?:ision)?|head|branch|repo(?:sitory)?|current|stock"
    r"|latest|first|bad|fail(?:ing|ed)?|broken|the|used|nightly|upstream|wheel|installed|pin|info|on)s?\b"
)
_SYSTEM = re.compile(
    r"(?:host |container )?os(?: pretty name)?|operating system|system|platforms?|python platform|machine|host|distro|env(?:ironment)?"
)
_DEVICE = re.compile(
    r"(?:(?:impacted|affected) )?(?:platforms?|machine|devices?|hw|hardware|backend|arch"
    r"|[gn]pus?(?: device| model| type)?|accelerator)"
)
_DRIVER = re.compile(r"(?!cuda|.*\b(?:min(?:imum)?|required|recommended|old)\b)(?:.* )?drivers?")
_INTEL_RUNTIME = re.compile(
    r"(?:intel )?(?:level[ -]zero(?: gpu| runtime)?|compute[ -]runtime|neo|agama)"
    r"|intel-(?:opencl-icd|level-zero-gpu|compute-runtime)|libze-intel-gpu1"
)
_INDEX = re.compile(r"(?:(?:package|pip|torch|pytorch) )?index(?:[ -]url)?")
_PACKAGE = re.compile(rf"(?<![\w-])([A-Za-z][\w-]{{1,40}})(?:==| |: ){VERSION}")
_REPOSITORY = re.compile(r"https://[\w.-]+/[\w.-]+/[\w.-]+(?=\s|$)")
_VERSIONS_HEADING = re.compile(r"(?i)\W*(?:versions?|environment)\W*")


def read(lines: list[Line], found: Findings) -> None:
    subject = ""  # of the line above, for a `commit:` that stands under it
    for index, line in enumerate(lines):
        text = line.failing
        label = value = ""
        if line.is_heading and ":" not in text:
            label = line.heading if text else ""
        elif pair := _LABELLED.match(text.lstrip("# ")) or _LISTED.fullmatch(text):
            label, value = pair[1], pair[2].strip("*_` ")
        if not label or _ASSIGNMENT.match(text) or (line.is_title and not is_label(label)):
            subject = ""
            continue
        value = value or _value_below(lines[index + 1 : index + 3])
        if label == "Version" and subject and not line.is_heading and not line.follows_gap:
            label = subject  # as `pip show` and `dpkg -s` print it
        elif not _subject(label) and not _is_versions(label):
            above = project_named(subject) or project_named(_subject(line.heading))
            label = f"{above} {label}"
        subject = _subject(value if label in ("Name", "Package") else label)
        read_value(label, value, line, found)


def _value_below(lines: list[Line]) -> str:
    if not lines or lines[0].is_heading:
        return ""
    value = lines[0].failing
    is_list = len(lines) > 1 and all(_BULLET.fullmatch(each.failing) for each in lines)
    return "" if is_list or _LABELLED.match(value) or "|" in value else value


def _subject(label: str) -> str:
    words = _FILLER.sub(" ", re.sub(r"[*`_\[\]]", " ", label[:100].lower())).split()
    return " ".join(words).strip(":- ")


def _is_versions(heading: str) -> bool:
    return bool(_VERSIONS_HEADING.fullmatch(heading))


def is_label(text: str) -> bool:
    subject = _subject(text)
    patterns = (_SYSTEM, _DEVICE, _DRIVER, _INTEL_RUNTIME)
    is_known = subject == "python" or any(each.fullmatch(subject) for each in patterns)
    return is_known or bool(project_named(subject))


def read_value(label: str, value: str, line: Line, found: Findings) -> None:
    subject, value = _subject(label), value[:2000]
    if not value:
        return
    if _SYSTEM.fullmatch(subject):
        found.claim("os", system_in(value), Reliability.LABEL, line)
    if _DEVICE.fullmatch(subject):
        found.claim("backend", backend_in(value), Reliability.LABEL, line)
    if _DRIVER.fullmatch(subject):
        driver = first(DRIVER, value) or first(r"^\D{0,20}(\d{3,5})\W*$", value)
        found.claim("driver", driver, Reliability.LABEL, line)
    elif _INTEL_RUNTIME.fullmatch(subject):
        # It stands in for a driver that has no label of its own.
        driver = first(r"^\W{0,3}(\d{3,4}(?:\.\d+)?)\b", value) if subject == "agama" else ""
        found.claim("driver", driver or first(INTEL_BUILD, value), Reliability.TITLE, line)
    elif _INDEX.fullmatch(subject):
        found.claim(
            "index_url", first(r"(https?://[\w./%+:-]*[\w/])", value), Reliability.LABEL, line
        )
    elif subject in ("python", "conda"):
        _read_python(subject, value, line, found)
    elif project := project_named(subject):
        _read_project(project, label, value, line, found)
    elif subject == "xpu" and re.search(r"(?i)commit|repo", label):
        _read_project("torch-xpu-ops", label, value, line, found)
    elif not subject and (_is_versions(label) or _is_versions(line.heading)):
        # PyTorch's own issue form asks for `Versions`, and gets a bare version or hash.
        if re.fullmatch(rf"\W{{0,3}}(?:{VERSION}|{HASH})\W{{0,3}}", value):
            _read_project("pytorch", label, value, line, found)
    elif _is_versions(line.heading) and re.fullmatch(r"[\w-]+ [0-9a-f]{40}", f"{subject} {value}"):
        found.claim("commits", value, Reliability.LABEL, line, subject)
    if _is_versions(line.heading) or project_named(subject):
        for package in _PACKAGE.finditer(value):
            if project_named(package[1]) and not starts_list(package, 2):
                found.package(package[1], package[2], Reliability.LABEL, line)


def _read_python(subject: str, value: str, line: Line, found: Findings) -> None:
    """Of a list of versions, none is the one."""
    if subject == "conda":
        value = first(r"(?i)python[ =]{0,2}(\S+)", value)
    version = re.search(PYTHON, value)
    if version and version.end() <= 30 and not starts_list(version):
        found.claim("python", version[1], Reliability.LABEL, line)


def _read_project(project: str, label: str, value: str, line: Line, found: Findings) -> None:
    if re.search(r"(?i)\bbranch", label) and (branch := first(r"^`?(\w[\w./-]*)`?$", value)):
        found.claim("branches", branch, Reliability.LABEL, line, project)
        return
    if url := _REPOSITORY.match(value):
        found.claim("repositories", url[0], Reliability.LABEL, line, project)
    links = re.findall(rf"/(?:commits?|tree)/{HASH}", value)
    value = without_dates(re.sub(r"https?://\S+", " ", value))
    # One short hash in 27 has no letter, and a few have no digit.
    alone = first(r"^\W{0,9}(?:main\W{1,5})?([0-9a-f]{7})\W{0,9}$", value)
    for commit in [first(HASH, value), *links[:1], alone]:
        found.claim("commits", commit, Reliability.LABEL, line, project)
    version = re.search(VERSION, value)
    if version and project != "torch-xpu-ops" and not starts_list(version):
        before = value[: version.start()]
        # `release/2.8` is a branch, and `pytorch-triton-xpu 3.4.0` names its own package.
        if not _FILLER.sub("", before.lower()).strip("`*([ :-") and len(before) < 30:
            found.package(project, version[1], Reliability.LABEL, line)
