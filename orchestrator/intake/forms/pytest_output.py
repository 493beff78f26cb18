"""pytest's header, the headings of its failures, and files that it cannot collect."""

import re

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.forms.traces import defining_file
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import (
    PYTHON,
    TEST_FILE,
    TEST_NAME,
    system_in,
)
from orchestrator.model.facts import ReportedTest

_PLATFORM = re.compile(rf"\b(linux|win32|darwin) -- Python {PYTHON}(?:, pytest-)?")
_HEADING = re.compile(
    rf"_+ (?:ERROR at \w+ of )?(?:([A-Z_][\w.]{{0,200}})\.)?({TEST_NAME}) _+$",
)
_UNCOLLECTED = re.compile(rf"(?:_+ )?ERROR (?:collecting )?{TEST_FILE}(?!:)")


def read(lines: list[Line], found: Findings) -> None:
    for index, line in enumerate(lines):
        if " -- " in line.failing and (platform := _PLATFORM.search(line.failing)):
            found.claim("os", system_in(platform[1]), Reliability.TOOL, line)
            found.claim("python", platform[2], Reliability.TOOL, line)
        elif line.text[0] not in "_E":
            continue
        elif heading := _HEADING.match(line.text):
            file = defining_file(heading[2], lines, index)
            test_class = heading[1] and heading[1].replace(".", "::")
            found.tests.add(ReportedTest(file, test_class, heading[2]), MentionRole.TRACED, line)
        elif uncollected := _UNCOLLECTED.match(line.text):
            found.tests.add(ReportedTest(uncollected[1], None, None), MentionRole.FAILED, line)
