"""The errors of a test that are in none of pytest's reports.

pytest reports one error for each phase of a test. It queues the further ones of a unittest test for the
next phase, where they replace that phase's own error, and drops what is left. A rule for the reported
errors would then excuse the others too.
"""

from __future__ import annotations

import unittest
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
        self._item = item
        if queue := getattr(type(item), "_addexcinfo", None):

            def announce(error: object) -> None:
                queue(item, error)
                # Its report comes only after `tearDown`, which may end the process.
                if not isinstance(queued := item._excinfo[-1].value, _NO_FAILURES):
                    self._worker.channel.send(Failing(_message(queued)))

            item._addexcinfo = announce

    def before_report(self, call: pytest.CallInfo[None]) -> None:
        if call.when == "setup":
            self._hidden = []  # for each try, since pytest-rerunfailures may make several
        elif call.when == "teardown" and call.excinfo:
            errors = grouped(call.excinfo.value)
            if self._queued() or errors != [call.excinfo.value]:
                self._hidden += errors

    def added_to(self, result: Finished, teardown_error: BaseException | None = None) -> Finished:
        """`teardown_error` is one of the test's own fixtures, which pytest has not seen yet."""
        errors = [*self._queued(), *self._hidden]
        errors += grouped(teardown_error) if teardown_error else []
        errors = [each for each in errors if not isinstance(each, _NO_FAILURES)]
        if not errors or result.outcome == "xfailed":
            return result
        failures = [
            Finished("failed", _message(each), clipped(raised(each).details, 4000))
            for each in errors
        ]
        if result.outcome != "failed":
            failures[0].earlier = result.earlier
            result = failures.pop(0)
        result.further = [*result.further, *failures]
        return result

    def _queued(self) -> list[BaseException]:
        return [each.value for each in getattr(self._item, "_excinfo", None) or ()]


def _message(error: BaseException) -> str:
    """The one that its report would have, so that its signature is the same."""
    caught = pytest.ExceptionInfo.from_exc_info((type(error), error, error.__traceback__))  # type: ignore[arg-type]
    return clipped(caught.exconly(tryshort=True), 8000)
