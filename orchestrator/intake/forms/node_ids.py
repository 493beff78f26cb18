"""pytest's `file.py::Class::name[params]`, wherever it stands."""

import re
from urllib.parse import unquote

from orchestrator.intake.findings import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import Role
from orchestrator.intake.vocabulary import (
    TEST_NAME,
)
from orchestrator.model.facts import ReportedTest

_NODE_ID = re.compile(
    r"(?<![\w./\\-])((?:[A-Za-z]:)?[\w./\\-]{1,400}\.py)((?:::[A-Z_]\w{0,200}){0,4})(?:::\(\))?"
    rf"(?:(?:::|\.)({TEST_NAME})|(?<!\.py)(?![\w:]))"
)
_CLASS_AND_NAME = re.compile(rf"(?<![\w:.])([A-Z]\w{{1,200}})::({TEST_NAME})")
_FINE = re.compile(r"\b(?:PASSED|SKIPPED|XFAIL|(?<=\.\.\. )ok)\b")
_FAILED = re.compile(r"\b(?:FAILED|ERROR|XPASS|crashed)\b")
_NOT_A_RESULT = re.compile(r"(?:--deselect[= ]['\"]?|\ds (?:call|setup|teardown) {1,8})$")


def read(lines: list[Line], found: Findings) -> None:
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if "::" not in line.text and "%3A%3A" not in line.text:
            continue
        text, failing = unquote(line.text), unquote(line.failing)
        if "Running " in text and "items in this shard" in text:
            continue
        if status := _FAILED.search(text) or _FINE.search(text):
            is_fine = status.re is _FINE
        else:  # what a test prints pushes its result to a later line
            is_fine = bool(following and "::" not in following.text and _FINE.match(following.text))
        for test in _tests(text if status or is_fine else failing):
            if is_fine:
                found.tests.passed(test.test_class, test.name, line)
            elif line.failing or status:
                found.tests.add(test, Role.FAILED if status else Role.RUN, line)


def _tests(text: str) -> list[ReportedTest]:
    tests = [
        ReportedTest(each[1], each[2].removeprefix("::") or None, each[3])
        for each in _NODE_ID.finditer(text)
        if not _NOT_A_RESULT.search(text[max(0, each.start() - 20) : each.start()])
        and text[each.end() : each.end() + 1] != "*"
        and not text.startswith("...", each.end())
    ]
    return tests + [ReportedTest(None, *each) for each in _CLASS_AND_NAME.findall(text)]
