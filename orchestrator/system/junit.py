"""Reads other programs' JUnit files."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO
from xml.etree.ElementTree import Element, ParseError, fromstring

from orchestrator.errors import InputError
from orchestrator.model.attempt import Outcome
from orchestrator.model.excerpts import end_of, start_of
from orchestrator.model.ids import SUITE_SCOPE

NOT_RUN_MARK, EXCUSED_MARK = "not run: ", " failure ("
"""In the messages of our own files, for what JUnit has no element for. They are part of the format."""
_KEPT = 16_000
_PROLOGUE = re.compile(rb"(?s)(?:[\xef\xbb\xbf\xff\xfe\s]|<\?[^>]*(?:>|\Z)|<!--.*?(?:-->|\Z))*")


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
    further: Sequence[tuple[str, str]] = ()
    """The message and the details of each failure after the first."""
    is_of_ctest: bool = False
    properties: Sequence[tuple[str, str]] = ()

    @property
    def did_not_load(self) -> bool:
        """pytest and unittest each report a file that they cannot import as one failed case."""
        is_file = self.message == "collection failure" or self.classname.endswith("._FailedTest")
        return is_file and self.outcome == "failed"


def _seconds(text: str | None) -> float:
    """JSON has no NaN or infinity."""
    seconds = float(text.replace(",", "")) if text else 0
    return seconds if math.isfinite(seconds) else 0


def _take_failures(case: JUnitCase, element: Element) -> None:
    texts = [
        (start_of(each.get("message") or each.text or "", _KEPT), end_of(each.text or "", _KEPT))
        for each in element
        if each.tag in ("failure", "error")
    ]
    if texts:
        case.outcome, (case.message, case.details), case.further = "failed", texts[0], texts[1:]
        output = element.findtext("system-out", "") + element.findtext("system-err", "")
        case.output = end_of(output, _KEPT)


def _case(suite: str, element: Element) -> JUnitCase:
    classname, name = element.get("classname", ""), element.get("name", "")
    case = JUnitCase(suite, classname, name, _seconds(element.get("time")))
    if not name and not classname:  # how gtest reports a failure outside any test
        case.classname, case.name = suite, SUITE_SCOPE
    if (properties := element.find("properties")) is not None:
        case.properties = [(each.get("name", ""), each.get("value", "")) for each in properties]
    status = element.get("status")  # gtest's and CTest's
    case.is_of_ctest = status in ("fail", "notrun") and classname == name
    _take_failures(case, element)
    if case.outcome == "failed":
        return case
    if (skipped := element.find("skipped")) is not None:
        case.outcome = "xfailed" if "xfail" in skipped.get("type", "") else "skipped"
        case.message = start_of(skipped.get("message", ""), _KEPT)
        case.details = start_of(skipped.text or "", _KEPT) if case.outcome == "xfailed" else ""
        # CTest calls a test skipped that it could not start. A real skip names its SKIP_ property.
        if case.is_of_ctest and not case.message.startswith("SKIP_"):
            case.outcome = "not-run"
    elif status in ("notrun", "disabled"):
        case.outcome = "skipped"
    elif status == "fail":
        case.outcome = "failed"
    return case


def _cases(suite: Element) -> Iterator[JUnitCase]:
    """With a case for a failure that the suite has, and none of its tests."""
    name = suite.get("name", "")
    cases = [_case(name, each) for each in suite.iterfind("testcase")]
    cases += [case for inner in suite.iterfind("testsuite") for case in _cases(inner)]
    own = JUnitCase(name, name, SUITE_SCOPE, 0)
    _take_failures(own, suite)
    counts = [suite.get(key, "") for key in ("failures", "errors")]
    claimed = sum(int(each) for each in counts if each.isdecimal())
    if claimed and all(each.outcome not in ("failed", "not-run") for each in (own, *cases)):
        own.outcome, own.message = "failed", "the JUnit file counts failures that no case shows"
    yield from cases
    if own.outcome == "failed":
        yield own


def read_cases(file: IO[bytes], name: object) -> list[JUnitCase]:
    content = file.read()
    start = content[:65536].replace(b"\0", b"")
    if b"<testsuite" not in start:
        rest = _PROLOGUE.sub(b"", start, count=1)
        if b"<testsuite".startswith(rest) or b"<!--".startswith(rest):
            raise InputError(f"{name}: is not a JUnit file: it is empty or cut off")
        raise NotJUnit(f"{name}: is not a JUnit file")
    try:
        root = fromstring(content)
        if root.tag not in ("testsuite", "testsuites"):
            raise ValueError(f"its root is <{root.tag}>")
        return list(_cases(root))
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{name}: is a damaged JUnit file: {error}") from None
