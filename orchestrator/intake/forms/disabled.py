"""PyTorch's `DISABLED test_name (__main__.Class)` issues."""

import re
from dataclasses import replace
from urllib.parse import unquote

from orchestrator.intake.claims import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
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
            found.tests.add(test, MentionRole.LISTED, line)
        elif test and (file := _file_of(test, line.text)):
            found.tests.add(replace(test, file=file), MentionRole.FAILED, line)


def _file_of(test: ReportedTest, text: str) -> str:
    """The link to recent failures is often copied from a sibling's issue, so its name is not read."""
    if text.startswith("Test file path"):
        return first(TEST_FILE, text)
    if "%3A%3A" not in text:
        return ""
    return first(rf"{TEST_FILE}::{re.escape(test.test_class or '')}::", unquote(text))
