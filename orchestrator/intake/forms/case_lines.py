"""`suite,package.module.Class,name`, as under `Cases:` in torch-xpu-ops, or cells pasted from a sheet."""

import re

from orchestrator.intake.claims import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import (
    TEST_NAME,
    first,
    from_dotted,
)
from orchestrator.model.cases import HEADING, parse_case

_MARKS = re.compile(r"^(?:[-*+] |\d+\. )?(?:\[[ xX]\] )?`*")
_MODULE = re.compile(r"((?:[\w-]+\.)*test\w+)(?:\.py)?(?![\w.])")
_PASTED = re.compile(
    rf"(?:\w{{1,60}} +)?((?:[\w-]{{1,100}}\.){{0,12}}test_\w{{1,100}}\.[A-Z]\w{{0,200}})(?: +|, ?)({TEST_NAME})(?![\w*.])"
)
_FINE = re.compile(r"(?i)[ ,]+(?:pass(?:ed)?|skipped|xfail(?:ed)?)\b")
_DOTTED = re.compile(r"[\w.-]*")


def read(lines: list[Line], found: Findings) -> None:
    """The shape is distinct enough to be read without its heading, which people leave out."""
    for line in lines:
        if "test" not in line.text:
            continue
        pasted = _PASTED.match(_MARKS.sub("", line.failing))
        if pasted and not _FINE.match(_MARKS.sub("", line.text), pasted.end()):
            found.tests.add(from_dotted(pasted[1], pasted[2]), MentionRole.RUN, line)
        if line.text.count(",") < 2:
            continue
        heading = HEADING.match(line.text)
        text = line.text[heading.end() :].lstrip("*_ ") if heading else line.text
        case = parse_case(line.number, _MARKS.sub("", text))
        if not case or not line.failing or not _DOTTED.fullmatch(case.classname):
            continue
        if case.classname and (name := first(rf"^({TEST_NAME})", case.name)):
            if "test" in case.classname.lower():
                found.tests.add(from_dotted(case.classname, name), MentionRole.LISTED, line)
        elif not case.classname and (module := _MODULE.match(case.name)):
            found.tests.add(from_dotted(module[1], None), MentionRole.LISTED, line)
