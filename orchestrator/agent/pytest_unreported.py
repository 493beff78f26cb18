"""The errors of a test that are in none of pytest's reports.

pytest reports one error for each phase of a test. It queues the further ones of a unittest test for the
next phase, where they replace that phase's own error, and drops what is left. A rule for the reported
errors would then excuse the others too.
"""

from __future__ import annotations

import unittest
from collections.abc import Iterable
from typing import Any

import pytest

from .protocol import Failing, Finished
from .pytest_outcome import clipped, grouped, raised
from .worker import Worker

_NO_FAILURES = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


class UnreportedErrors:
    """Follows one test at a time."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._item: Any = None
        self._hidden: list[BaseException] = []

    def watch(self, item: Any) -> None:
        self._item, self._hidden = item, []
        if queue := getattr(type(item), "_addexcinfo", None):

            def announce(error: object) -> None:
                queue(item, error)
                # Its report comes only after `tearDown`, which may end the process.
                for failure in _failures([item._excinfo[-1].value]):
                    self._worker.channel.send(Failing(failure.message))

            item._addexcinfo = announce

    def before_report(self, call: pytest.CallInfo[None]) -> None:
        if call.when == "setup":
            self._hidden = []  # pytest-rerunfailures may begin another try
        elif call.when == "teardown" and call.excinfo:
            errors = grouped(call.excinfo.value)
            if self._queued() or errors != [call.excinfo.value]:
                self._hidden += errors

    def added_to(self, result: Finished, teardown_error: BaseException | None = None) -> Finished:
        """`teardown_error` is one of the test's own fixtures, which pytest has not seen yet."""
        errors = [*self._queued(), *self._hidden]
        errors += grouped(teardown_error) if teardown_error else []
        if not errors or result.outcome == "xfailed" or not (failures := _failures(errors)):
            return result
        if result.outcome != "failed":
            failures[0].earlier = result.earlier
            result = failures.pop(0)
        result.further = [*result.further, *failures]
        return result

    def _queued(self) -> list[BaseException]:
        return [each.value for each in getattr(self._item, "_excinfo", None) or ()]


def _failures(errors: Iterable[BaseException]) -> list[Finished]:
    """Each has the message that its report would have, so that its signature is the same."""
    failures = []
    for error in errors:
        if not isinstance(error, _NO_FAILURES):
            caught = pytest.ExceptionInfo.from_exc_info((type(error), error, error.__traceback__))  # type: ignore[arg-type]
            message = clipped(caught.exconly(tryshort=True), 8000)
            failures.append(Finished("failed", message, clipped(raised(error).details, 4000)))
    return failures
