"""A cell's JUnit file, with class names as pytest writes them."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element, tostring
from xml.sax.saxutils import escape, quoteattr

from orchestrator.model.attempt import Result
from orchestrator.model.excerpts import start_of
from orchestrator.model.ids import junit_names
from orchestrator.reports.phrases import findings_of
from orchestrator.system.files import replacing
from orchestrator.system.junit import EXCUSED_MARK, NOT_RUN_MARK
from orchestrator.system.text import one_line, printable

_LONG_CASE = 1000
_NEEDS_CARE = re.compile(r"[^ !#-%'-;=?-~]")


def _quoted(text: str) -> str:
    return quoteattr(printable(text)) if _NEEDS_CARE.search(text) else f'"{text}"'


@lru_cache(maxsize=1024)
def _xml(tag: str, message: str, type_: str, text: str = "") -> str:
    """Cached, since thousands of tests are skipped for one reason."""
    attributes = {"message": message, "type": type_}
    element = Element(tag, {key: value for key, value in attributes.items() if value})
    element.text = printable(text)
    return tostring(element, encoding="unicode")


def _properties(values: Mapping[str, str]) -> str:
    pairs = (f"<property name={_quoted(k)} value={_quoted(v)}/>" for k, v in values.items())
    return f"<properties>{''.join(pairs)}</properties>"


def _content(result: Result) -> tuple[str, str]:
    """What a case holds, and what it counts as. CI turns red exactly where the exit code does."""
    last, deciding = result.last, result.deciding
    message, content, kind = one_line(deciding.message, 1000), "", "passed"
    if result.verdict == "missing":
        content, kind = _xml("error", NOT_RUN_MARK + message, "not-run"), "errors"
    elif result.verdict == "new":
        is_error = deciding.outcome != "failed" or not deciding.name
        tag, kind = ("error", "errors") if is_error else ("failure", "failures")
        content = _xml(tag, message, result.cause, deciding.details or deciding.message)
    elif last.has_failed:
        message = f"{result.verdict}{EXCUSED_MARK}{one_line(result.rule or '')}): {message}"
        # For a later run's --baseline: a signature may need more than the first line.
        start = start_of(deciding.message, _LONG_CASE) if "\n" in deciding.message else ""
        content, kind = _xml("skipped", message, "pytest.xfail", start), "skipped"
    elif last.outcome != "passed":
        type_ = "pytest.skip" if last.outcome == "skipped" else "pytest.xfail"
        content, kind = _xml("skipped", message, type_), "skipped"
    if deciding.has_failed and deciding.output:
        content += f"<system-out>{escape(printable(deciding.output))}</system-out>"
    if result.cause and (findings := findings_of(result)):
        content = _properties({"findings": "; ".join(findings)}) + content
    return content, kind


def _case(classname: str, name: str, seconds: float, content: str) -> str:
    """Written as text, since an element for each case is slow."""
    start = f'<testcase classname={_quoted(classname)} name={_quoted(name)} time="{seconds:.3f}"'
    return f"{start}>{content}</testcase>\n" if content else f"{start}/>\n"


class JUnitWriter:
    """Streams, because a tree of 280,000 cases would not fit the memory that a run may take."""

    def __init__(self, path: Path, cell: str, pins: Mapping[str, str]) -> None:
        self._path, self.cell = path, cell
        self._properties = f"{_properties(pins)}\n" if pins else ""
        self._cases = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._suites = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._counts, self._totals = Counter[str](), Counter[str]()
        self._seconds = 0.0

    def add(self, results: Sequence[Result]) -> None:
        cases = []
        for result in results:
            last = result.attempts[-1]
            classname, name = junit_names(
                result.path or ("" if last.name else last.file), last.name
            )
            self._seconds += last.duration
            content = ""
            if last.outcome != "passed" or result.cause:
                content, kind = _content(result)
                self._counts[kind] += 1
            cases.append(_case(classname, name, last.duration, content))
            if len(content) > _LONG_CASE:
                self._cases.write("".join(cases))
                cases = []
        self._cases.write("".join(cases))
        self._counts["tests"] += len(results)

    def end_suite(self, name: str, problems: Sequence[str], notes: Sequence[str] = ()) -> None:
        """A suite that is incomplete without any test to show for it gets a case that says so."""
        if problems and not self._counts["errors"]:
            error = _xml("error", printable("\n".join(problems)), "incomplete")
            self._cases.write(_case(name, "incomplete", 0, error))
            self._counts.update(["tests", "errors"])
        self._suites.write(
            f'<testsuite name={_quoted(name)}{_attributes(self._counts)} time="{self._seconds:.3f}">\n'
        )
        self._suites.write(self._properties)
        self._cases.seek(0)
        shutil.copyfileobj(self._cases, self._suites)
        if text := printable("\n".join(notes)):
            self._suites.write(f"<system-out>{escape(text)}</system-out>\n")
        self._suites.write("</testsuite>\n")
        self._cases.seek(0)
        self._cases.truncate()
        self._totals += self._counts
        self._counts, self._seconds = Counter(), 0.0

    def close(self) -> None:
        with self._cases, self._suites, replacing(self._path) as file:
            file.write(
                f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name={_quoted(self.cell)}{_attributes(self._totals)}>\n'
            )
            self._suites.seek(0)
            shutil.copyfileobj(self._suites, file)
            file.write("</testsuites>\n")


def _attributes(counts: Counter[str]) -> str:
    return "".join(
        f' {name}="{counts[name]}"' for name in ("tests", "failures", "errors", "skipped")
    )
