"""`suite,package.module.Class,name`, as under `Cases:` in torch-xpu-ops."""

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
_DOTTED = re.compile(r"[\w.-]*")


def read(lines: list[Line], found: Findings) -> None:
    """The shape is distinct enough to be read without its heading, which people leave out."""
    for line in lines:
        if line.text.count(",") < 2 or "test" not in line.text:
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
