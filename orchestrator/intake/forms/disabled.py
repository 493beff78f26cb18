"""PyTorch's `DISABLED test_name (__main__.Class)` issues."""

import re

from orchestrator.intake.findings import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import Role
from orchestrator.intake.vocabulary import (
    TEST_FILE,
    TEST_NAME,
    first,
    from_dotted,
)
from orchestrator.model.facts import ReportedTest

_TITLE = re.compile(rf"\b(?:DISABLED|UNSTABLE) +({TEST_NAME}) +\(([\w.]{{1,300}})\)")


def read(lines: list[Line], found: Findings) -> None:
    test = None
    for line in lines:
        # Markdown that was copied as it is shown has lost the underscores around `main`.
        if "ABLE" in line.text and (title := _TITLE.search(line.text)):
            place = title[2].removeprefix("main.").removesuffix(f".{title[1]}")
            test = from_dotted(place, title[1])
            found.tests.add(test, Role.LISTED, line)
        elif (
            test
            and line.text.startswith("Test file path")
            and (file := first(TEST_FILE, line.text))
        ):
            found.tests.add(ReportedTest(file, test.test_class, test.name), Role.FAILED, line)
