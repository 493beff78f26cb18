"""Reduces the reports of one test, subtests and reruns included, to one outcome."""

from __future__ import annotations

import traceback
from typing import Any

import pytest

from .protocol import Finished, LoadProblem

_KEPT = 32_000
_WITH_DETAILS = 20


def clipped(text: str, limit: int = _KEPT) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - limit} characters left out ...]\n{text[-half:]}"


def raised(error: BaseException) -> Finished:
    """For an error that pytest has made no report of."""
    details = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    message = "".join(traceback.format_exception_only(type(error), error)).strip()
    return Finished("failed", clipped(message, 8000), clipped(details))


def grouped(error: BaseException) -> list[BaseException]:
    """pytest puts the errors of several finalizers into a group."""
    inner = getattr(error, "exceptions", None) if type(error).__name__.endswith("Group") else None
    return [leaf for each in inner for leaf in grouped(each)] if inner else [error]


def failure_message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return clipped(crash.message, 8000)
    text: str = report.longreprtext
    marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E  ")]
    return clipped("\n".join(marked) or text.strip(), 8000)


def _skip_reason(report: Any) -> str:
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return clipped(str(reason).removeprefix("Skipped: "), 2000)


def collection_problem(reports: list[pytest.CollectReport]) -> LoadProblem:
    """The result of a file or a folder, from those of its reports that did not pass."""
    if not (failed := [report for report in reports if report.failed]):
        return LoadProblem("skipped", _skip_reason(reports[0]))
    details = clipped("\n".join(report.longreprtext for report in failed))
    return LoadProblem("failed", failure_message(failed[0]), details)


def _failure(reports: list[pytest.TestReport]) -> Finished:
    parts = []
    for report in reports[:_WITH_DETAILS]:
        context = getattr(report, "context", None)
        if context is not None:
            parts.append(f"In subtest {context.msg or ''}{context.kwargs or ''}:")
        elif report.when != "call":
            parts.append(f"In {report.when}:")
        parts.append(report.longreprtext)
    parts += [f"--- {title} ---\n{text}" for title, text in reports[-1].sections]
    distinct = {failure_message(report): report for report in reports}
    first, *others = distinct
    further = [
        Finished("failed", message, clipped(distinct[message].longreprtext, 4000))
        for message in others
    ]
    result = Finished("failed", first, clipped("\n".join(parts)), further=further or ())
    result.failed_subtests = sum(hasattr(report, "context") for report in reports)
    return result


def outcome(reports: list[pytest.TestReport], has_silent_subtests: bool = False) -> Finished:
    """A test's own report says `passed` even when its subtests failed, or were all skipped.

    `has_silent_subtests`: some passed, for which the plugin pytest-subtests makes no report.
    """
    if all(report.outcome == "passed" for report in reports):
        if any(report.when == "call" for report in reports):
            return Finished("passed")
        return Finished("not-run", "pytest did not call this test")
    reruns = [number for number, report in enumerate(reports) if str(report.outcome) == "rerun"]
    if reruns:
        last = outcome(reports[reruns[-1] + 1 :], has_silent_subtests)
        last.earlier = [_failure([reports[number]]) for number in reruns]
        return last
    if failed := [report for report in reports if report.failed]:
        return _failure(failed)
    for report in reports:
        if report.skipped and not hasattr(report, "context"):
            if hasattr(report, "wasxfail"):
                return Finished("xfailed", str(report.wasxfail))
            return Finished("skipped", _skip_reason(report))
    subtests = [report for report in reports if hasattr(report, "context")]
    if subtests and not has_silent_subtests and all(report.skipped for report in subtests):
        if expected := [report for report in subtests if hasattr(report, "wasxfail")]:
            return Finished("xfailed", str(expected[0].wasxfail))
        return Finished("skipped", f"all its subtests were skipped: {_skip_reason(subtests[0])}")
    return Finished("passed")
