"""GoogleTest's `[  FAILED  ] Suite.Name`, and a `[ RUN      ]` that never ends."""

import re

from orchestrator.intake.claims import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.model.facts import ReportedTest

_RESULT = re.compile(r"\[ {0,8}(RUN|OK|FAILED|SKIPPED) {0,8}\] ([A-Za-z_][\w/]*)\.([\w/]+)")


def read(lines: list[Line], found: Findings) -> None:
    for line in lines:
        if "] " not in line.text or not (result := _RESULT.search(line.text)):
            continue
        status, suite, name = result.groups()
        if status in ("OK", "SKIPPED"):
            found.tests.passed(suite, name, line)
        elif line.failing:
            role = MentionRole.FAILED if status == "FAILED" else MentionRole.RUN
            found.tests.add(ReportedTest(None, suite, name, is_gtest=True), role, line)
