"""pytest's `file.py::Class::name[params]`, wherever it stands."""

import re

from orchestrator.intake.claims import Findings
from orchestrator.intake.last_good import says_fails
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import (
    TEST_NAME,
)
from orchestrator.model.facts import ReportedTest

_NODE_ID = re.compile(
    r"(?<![\w./\\-])((?:[A-Za-z]:)?[\w./\\-]{1,400}\.py)((?:::[A-Z_]\w{0,200}){0,4})(?:::\(\))?"
    rf"(?:(?:::|\.)({TEST_NAME})|(?<!\.py)(?![\w:]))"
)
# A module in the file's place: `inductor/test_x::TestX::test_y`, or `test.test_x::test_y`.
_WITHOUT_SUFFIX = re.compile(r"(?<![\w./\\:-])((?:[\w-]{1,60}[./]){0,12}test_\w{1,100})(?=::\w)")
_CLASS_AND_NAME = re.compile(rf"(?<![\w:.])([A-Z]\w{{1,200}})::({TEST_NAME})")
_STATUS = re.compile(
    r"\b(?:FAILED|ERROR|XPASS|crashed|(?P<fine>PASSED|SKIPPED|XFAIL|(?<=\.\.\. )ok))\b"
    r"|(?P<cell>\| *(?i:pass|passed|skipped) *(?:\||$))"
)
_NOT_A_RESULT = re.compile(r"(?:--deselect[= ]['\"]?|\ds (?:call|setup|teardown) {1,8})$")


def read(lines: list[Line], found: Findings) -> None:
    is_warning = False
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if line.text.startswith(("==", "-- Docs")) or line.is_heading:
            is_warning = "warnings summary" in line.text
        if "::" not in line.text or "items in this shard" in line.text:
            continue
        status = _STATUS.search(line.text)
        is_failure = bool(status and not status.lastgroup)
        if not status and following and "::" not in following.text:
            status = _STATUS.match(following.text)  # what a test prints pushes its result down
        if (
            status
            and status.lastgroup
            and not (status.lastgroup == "cell" and says_fails(line.text))
        ):
            for test in _tests(line.text):
                found.tests.passed(test.test_class, test.name, line)
        elif is_failure or not is_warning:
            for test in _tests(line.text if is_failure else line.failing):
                found.tests.add(test, MentionRole.FAILED if is_failure else MentionRole.RUN, line)


def _tests(text: str) -> list[ReportedTest]:
    text = _WITHOUT_SUFFIX.sub(lambda module: f"{module[1].replace('.', '/')}.py", text)
    tests = [
        ReportedTest(each[1], each[2].removeprefix("::") or None, each[3])
        for each in _NODE_ID.finditer(text)
        if not _NOT_A_RESULT.search(text[max(0, each.start() - 20) : each.start()])
        and text[each.end() : each.end() + 1] != "*"
        and not text.startswith("...", each.end())
    ]
    return tests + [ReportedTest(None, *each) for each in _CLASS_AND_NAME.findall(text)]
