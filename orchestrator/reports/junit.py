"""A cell's JUnit file, with class names as pytest writes them."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import quoteattr

from junitparser import Error, Failure, Skipped, TestCase

from orchestrator.model.attempt import Result
from orchestrator.model.ids import junit_names
from orchestrator.reports.wording import one_line, printable
from orchestrator.system.files import replacing


def _case(result: Result, classname: str, name: str) -> tuple[Element, str]:
    """The case, and what it counts as. A CI server turns red exactly where the exit code does."""
    last, telling = result.last, result.telling
    case = TestCase(name, classname, round(last.duration, 3))
    message, kind = one_line(telling.message, 1000), "passed"
    if result.verdict == "missing":
        case.result, kind = [Error(f"not run: {message}", "not-run")], "errors"
    elif result.verdict == "new":
        is_error = telling.outcome != "failed" or not telling.name
        failure = (Error if is_error else Failure)(message, result.cause)
        failure.text = printable(telling.details or telling.message)
        case.result, kind = [failure], "errors" if is_error else "failures"
    elif last.has_failed:
        case.result, kind = (
            [Skipped(f"{result.verdict} failure ({result.rule}): {message}", "pytest.xfail")],
            "skipped",
        )
    elif last.outcome != "passed":
        case.result, kind = (
            [Skipped(message, f"pytest.{'skip' if last.outcome == 'skipped' else 'xfail'}")],
            "skipped",
        )
    if telling.has_failed and telling.output:
        SubElement(case._elem, "system-out").text = printable(telling.output)
    return case._elem, kind


class JUnitWriter:
    """Streams, because a tree of 280,000 cases would not fit the memory that a run may take."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._cases = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._suites = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._counts, self._totals = Counter[str](), Counter[str]()
        self._seconds = 0.0

    def add(self, results: Sequence[Result]) -> None:
        for result in results:
            last = result.attempts[-1]
            classname, name = map(
                printable, junit_names(result.path or ("" if last.name else last.file), last.name)
            )
            self._seconds += last.duration
            if last.outcome == "passed" and not result.cause:
                # Nearly every case, and ten times as fast as through junitparser.
                self._cases.write(
                    f'<testcase classname={quoteattr(classname)} name={quoteattr(name)} time="{last.duration:.3f}"/>\n'
                )
            else:
                self._write(*_case(result, classname, name))
        self._counts["tests"] += len(results)

    def _write(self, case: Element, kind: str) -> None:
        self._cases.write(tostring(case, encoding="unicode") + "\n")
        self._counts[kind] += 1

    def end_suite(self, name: str, problems: Sequence[str]) -> None:
        """A suite that is incomplete without any test to show for it gets a case that says so."""
        if problems and not self._counts["errors"]:
            case = TestCase("incomplete", name, 0)
            case.result = [Error(printable("\n".join(problems)), "incomplete")]
            self._write(case._elem, "errors")
            self._counts["tests"] += 1
        self._suites.write(
            f'<testsuite name={quoteattr(name)}{_attributes(self._counts)} time="{self._seconds:.3f}">\n'
        )
        self._cases.seek(0)
        shutil.copyfileobj(self._cases, self._suites)
        self._suites.write("</testsuite>\n")
        self._cases.seek(0)
        self._cases.truncate()
        self._totals += self._counts
        self._counts, self._seconds = Counter(), 0.0

    def close(self, name: str) -> None:
        with self._cases, self._suites, replacing(self._path) as file:
            file.write(
                f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name={quoteattr(printable(name))}{_attributes(self._totals)}>\n'
            )
            self._suites.seek(0)
            shutil.copyfileobj(self._suites, file)
            file.write("</testsuites>\n")


def _attributes(counts: Counter[str]) -> str:
    return "".join(
        f' {name}="{counts[name]}"' for name in ("tests", "failures", "errors", "skipped")
    )
