"""unittest's `FAIL: name (module.Class)` and `name (module.Class) ... ERROR`."""

import re
from dataclasses import replace

from orchestrator.intake.claims import Findings
from orchestrator.intake.forms.traces import defining_file
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import (
    TEST_NAME,
    from_dotted,
)

_RESULT = re.compile(
    r"(?:[-*] )?`?(?P<heading>(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: )?"
    rf"(?P<name>{TEST_NAME}) \((?P<place>(?:\w+\.)+[A-Z_]\w*)(?:\.{TEST_NAME})?\)(?P<rest>.*)"
)
_FINE = re.compile(r"(?:^|\.\.\. )(?:ok|skip(?:ped)?|expected failure)\b")


def read(lines: list[Line], found: Findings) -> None:
    for index, line in enumerate(lines):
        if " (" not in line.text or not (result := _RESULT.match(line.text)):
            continue
        test = from_dotted(result["place"].removeprefix("main."), result["name"])
        # A docstring, or what the test prints, pushes its result to the next line.
        after = [each.text for each in lines[index + 1 : index + 2] if not _RESULT.match(each.text)]
        if result["heading"]:
            found.tests.add(test, MentionRole.FAILED, line)
            if file := defining_file(result["name"], lines, index):
                found.tests.add(replace(test, file=file), MentionRole.TRACED, line)
        elif re.search(r"\.\.\. (?:FAIL|ERROR)", result["rest"]):
            found.tests.add(test, MentionRole.FAILED, line)
        elif any(map(_FINE.search, [result["rest"], *after])):
            found.tests.passed(test.test_class, test.name, line)
        elif line.failing:
            found.tests.add(test, MentionRole.RUN, line)
