"""Titles and sentences, which are believed only where nothing better speaks."""

import re
from dataclasses import replace

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import (
    DRIVER,
    HASH,
    INTEL_BUILD,
    PROJECTS,
    PYTHON,
    TEST_FILE,
    TEST_NAME,
    VERSION,
    from_dotted,
    project_named,
    starts_list,
    system_in,
)
from orchestrator.model.facts import ReportedTest

_NAMES = "|".join(sorted(PROJECTS.keys() - {"pt"}, key=len, reverse=True)).replace("-", "[-_]")
_PROJECT = rf"(?i)(?<![\w./-])({_NAMES})"
_JOINT = r"(?:[ :=@`*(\[]{1,4}(?:version|commit|nightly|main|release|hash|id|was|is|now|at|of)\b){0,4}[ :=@`*(\[]{1,5}"
_COMMIT = re.compile(rf"{_PROJECT}{_JOINT}{HASH}")
_RELEASE = re.compile(
    rf"{_PROJECT}{_JOINT}{VERSION}(?! or | and (?:later|newer|above|up)| onwards?)"
)
# Only torch and its siblings have such a version, so people leave the name out.
_WHEEL = re.compile(
    rf"(?i)\b(?:nightly|wheel|build)[ :`(]{{1,3}}(?=2\.\d{{1,2}}\.\d(?:\.dev20\d{{6}}|(?:a0)?\+(?:cpu|xpu|cu|rocm))){VERSION}"
)
_SIBLING = re.compile(r"(?i)audio|ipex|extension|npu|xla")
# `torch2.1.0`, and Chinese, which puts no space around a name or a number.
_NO_SPACE = re.compile(r"(?i)(?<=torch|h_npu)(?=\d\.\d)|[\u3000-\u9fff\uff00-\uffef]+")
_PYTHON = re.compile(rf"(?i)\bpython[ =]{{0,2}}{PYTHON}(?!\+)")
_DRIVER = re.compile(rf"(?i)(?<!cuda )\bdriver(?: version)?(?: is)?[ :`(]{{1,3}}{DRIVER}")
_RUNTIME = re.compile(
    rf"(?i)\b(?:level[ _-]zero|compute[ -]runtime)(?: version)?(?: is)?[ :`(]{{1,3}}{INTEL_BUILD}"
)
_SYSTEM = re.compile(r"(?i)\b(?:on|under|in) (?:an? |my |the )?(\w{1,20}(?: \w{1,20}){0,2})")
_ABOUT_HISTORY = re.compile(
    r"(?i)\b(?:since|starting (?:from|with|in)|added in|deprecated|before|until|introduced|guilty|caused by|fix(?:ed)?|requires?|supported"
    r"|between (?=\S{0,30} ?\S{0,40}\d)\S+|downgrad\w+|revert\w*|roll\w* back)\b"
)
_UPGRADE = re.compile(
    rf"(?i)\bfrom (?:([\w-]{{1,30}}) )?(?:{VERSION}|{HASH}) to (?:\1 )?(?=v?[\da-f]{{1,40}}\b)"
)
# Named only as a contrast or a requirement, up to the end of its clause.
_CONTRAST = re.compile(
    r"(?i)(?:\b(?:unlike|except|other than|instead of|compared (?:to|with)|vs\.?(?= (?:py)?torch)|duplicate of"
    r"|(?:unrelated|similar) to|skips? for(?= `?[Tt]est)|at least|minimum|built against)"
    r"|(?:\bnot|n't) (?:yet )?(?:tested|tried|checked)|(?:,|\bbut|\band) not) (?:[^,;.()]|\.\w){1,120}"
)
_VERSIONS = re.compile(r"(?i)versions?|environment")
_QUALIFIED = re.compile(rf"(?<![\w.:])([A-Z]\w{{1,200}})\.({TEST_NAME})(?!\w|\.py|\*)")
_BARE = re.compile(rf"(?<![\w./\\:-])(?=test_)({TEST_NAME})(?![\w/\\*-]|\.\w|\.\.\.)")
_ALONE = re.compile(
    rf"(?:[-*+] |\d+\. )?(?:\[[ xX]\] )?[`\"']?(?:([\w.-]{{1,400}})\.)?(?=test_)({TEST_NAME})[`\"',]{{0,2}}"
)
_RESULT = re.compile(
    rf"(?:[-*+] |\d+\. )?(FAILED:? |ERROR:? )?`?(?=test_)({TEST_NAME})`?"
    r"(?: +(?:(FAILED|ERROR)|(PASSED|SKIPPED|XFAIL))\b| - |$)"
)
_ITEM = re.compile(
    rf"(?:[-*+] |\d+\. |FAILED:? )(?:\[[ xX]\] )?`?(?:{TEST_FILE}`?:? `?)?((?:[\w-]{{1,100}}\.){{0,12}}[A-Z]\w{{0,200}})\.({TEST_NAME})(?![\w*]|\.py)"
)
# In a sentence, a mark inside a name is believed only where the name plainly goes on after it.
_WHOLE_NAME = re.compile(r"\w+(?:\[.*)?|\w+_[-(<'].*|\w+\W\w*_.*|\w+\de-\d+")
_MODULE = re.compile(
    r"(?<![\w./\\:-])(?!test_)((?:[a-z_][\w-]{0,40}/){1,6}test_\w{1,100})(?![\w/\\*\[-]|\.\w)"
)
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|inductor|dynamo|distributed|export|functorch|nn|fx|jit|onnx|optim|profiler"
    r"|quantization|higher_order_ops|torch_np|xpu|language)/"
)
_NO_MODULE = re.compile(r"\b(?:bin|build|cpp|tmp)/")
_SUITE = re.compile(
    r"(?i)\b(?:(?:tests|cases) (?:\w{1,12} )?(?:in|of|from)|suite|module|file) `?(test_\w{1,100})(?![\w./\[*-])"
    r"|(?<![\w./])(test_\w{1,100})`? (?:test )?(?:suite|module|file)\b"
)
_SETTING = re.compile(
    r"\b(?:with|under|using|[Ww]hen setting) `?([A-Z][A-Z0-9]*_[A-Z0-9_]+)=([\w:,+/-]+)`?(?![\w:,+/`-]| (?:to|for)\b)"
)
_ADVICE = re.compile(
    r"(?i)\b(?:try|please|consider|can|could|should|may|re-?run|workaround|hint)\b|Error"
)


def read(lines: list[Line], found: Findings) -> None:
    for line in lines:
        if not line.is_code and _CONTRAST.search(line.failing):
            line = replace(line, failing=_CONTRAST.sub("", line.failing))
        text = line.failing
        if "test" in text:
            _read_tests(line, found)
        if len(text) < 6 or (line.is_code and "river" not in text):
            continue
        source = Reliability.TITLE if line.is_title else Reliability.PROSE
        if line.is_title or (_VERSIONS.fullmatch(line.heading) and not line.is_reply):
            found.claim("os", system_in(text), source, line)
        elif not line.is_reply:
            found.claim("os", system_in(" ".join(_SYSTEM.findall(text))), source, line)
        if "." in text or "orch" in text or "riton" in text:
            _read_versions(line, found)
        if "=" in text and not _ADVICE.search(text):
            for name, value in _SETTING.findall(text):
                found.claim("env", value.rstrip(",:"), source, line, name)


def _read_versions(line: Line, found: Findings) -> None:
    text = _UPGRADE.sub(r"\1 ", _NO_SPACE.sub(" ", line.failing))
    if driver := _DRIVER.search(text) or _RUNTIME.search(text):
        found.claim("driver", driver[1], Reliability.PROSE, line)
    if line.is_reply or "|" in text:
        return
    text = ". ".join(each for each in text.split(". ") if not _ABOUT_HISTORY.search(each))
    if (python := _PYTHON.search(text)) and not starts_list(python):
        found.claim("python", python[1], Reliability.PROSE, line)
    for name, commit in _COMMIT.findall(text):
        found.claim("commits", commit, Reliability.PROSE, line, project_named(name))
    if (wheel := _WHEEL.search(text)) and not _SIBLING.search(text) and not starts_list(wheel):
        found.claim("torch", wheel[1], Reliability.PROSE, line)
    for release in _RELEASE.finditer(text):
        name, version = release.groups()
        if starts_list(release, 2):
            continue
        if version.count(".") > 1:
            found.package(name, version, Reliability.PROSE, line)
        elif project_named(name) == "pytorch":  # "triton 3.2" is left to torch's own pin
            found.package(name, version, Reliability.SERIES, line)


def _read_tests(line: Line, found: Findings) -> None:
    text = line.failing
    if alone := _ALONE.fullmatch(text):
        test = from_dotted(alone[1] or "", alone[2])
        found.tests.add(test, MentionRole.RUN if test.test_class else MentionRole.NAMED, line)
        return
    result = _RESULT.match(line.text)
    if result and result[4]:
        found.tests.passed(None, result[2], line)
        return
    if result and (result[1] or result[3]):
        found.tests.add(ReportedTest(None, None, result[2]), MentionRole.NAMED, line)
        return
    if item := _ITEM.match(text):
        test = from_dotted(item[2], item[3])
        found.tests.add(
            ReportedTest(item[1] or test.file, test.test_class, test.name), MentionRole.RUN, line
        )
        return
    if "::" in text or " -k " in text or text.startswith(("File ", "def ")) or line.is_reply:
        return
    role = MentionRole.NAMED if line.is_title else MentionRole.ASIDE
    text = re.sub(r"https?://\S+", " ", text)
    for test_class, name in _QUALIFIED.findall(text):
        name = name if _is_whole(name, text) else re.split(r"\W", name)[0]
        found.tests.add(ReportedTest(None, test_class, name), role, line)
    if not line.is_code:
        for name in _BARE.findall(text):
            if _is_whole(name, text):
                found.tests.add(ReportedTest(None, None, name), role, line)
        for module in _modules(text, line.is_title):
            found.tests.add(ReportedTest(f"{module}.py", None, None), role, line)
    if not line.is_code or re.match(rf"{TEST_FILE}(?!:)", text):
        for file in re.findall(TEST_FILE, text):
            found.tests.add(ReportedTest(file, None, None), role, line)


def _is_whole(name: str, text: str) -> bool:
    return bool(_WHOLE_NAME.fullmatch(name)) or f"{name}`" in text[:2000]


def _modules(text: str, is_title: bool) -> list[str]:
    """Test files without their `.py`, as run_test.py and CI name them."""
    paths = [
        path
        for path in _MODULE.findall(text)
        if (is_title or _TEST_FOLDER.search(path)) and not _NO_MODULE.search(path)
    ]
    return paths + ["".join(names) for names in _SUITE.findall(text) if is_title]
