"""Reads other programs' JUnit files."""

import math
from dataclasses import dataclass
from typing import IO

from orchestrator.errors import InputError
from orchestrator.model.attempt import Outcome

NOT_RUN_MARK, EXCUSED_MARK = "not run: ", " failure ("
"""In the messages of our own files, for what JUnit has no element for. They are part of the format."""
_KEPT = 16_000


class NotJUnit(InputError):
    """Some other XML."""


@dataclass(slots=True)
class JUnitCase:
    """One `testcase` element."""

    suite: str
    classname: str
    name: str
    seconds: float
    outcome: Outcome = "passed"
    message: str = ""
    details: str = ""
    output: str = ""


def _seconds(time: float | None) -> float:
    """JSON has no NaN or infinity."""
    return time if time and math.isfinite(time) else 0


def read_cases(file: IO[bytes], name: object) -> list[JUnitCase]:
    from junitparser import JUnitXml, Skipped

    content = file.read()
    if b"<testsuite" not in content[:65536].replace(b"\0", b""):
        raise NotJUnit(f"{name}: is not a JUnit file")
    cases = []
    try:
        for suite in JUnitXml.fromstring(content):
            for case in suite:
                read = JUnitCase(
                    suite.name or "", case.classname or "", case.name or "", _seconds(case.time)
                )
                results = case.result
                if failure := [each for each in results if not isinstance(each, Skipped)]:
                    read.outcome, read.details = "failed", (failure[0].text or "")[-_KEPT:]
                    read.message = (failure[0].message or read.details)[:_KEPT]
                    read.output = ((case.system_out or "") + (case.system_err or ""))[-_KEPT:]
                elif results:
                    read.outcome = "xfailed" if "xfail" in (results[0].type or "") else "skipped"
                    read.message = (results[0].message or "")[:_KEPT]
                elif case._elem.get("status") in ("notrun", "disabled"):  # gtest's and CTest's
                    read.outcome = "skipped"
                cases.append(read)
    except Exception as error:  # the XML parser's and junitparser's errors share no base class
        raise InputError(f"{name}: is a damaged JUnit file: {error}") from None
    return cases
