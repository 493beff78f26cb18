"""One file's pytest session: reports what was collected, then runs what it is handed."""

from __future__ import annotations

import os
import sys
import traceback
import warnings
from collections import deque
from contextlib import AbstractContextManager, ExitStack
from time import perf_counter
from typing import Any

import pytest

from .devices import sees_device
from .frames import Message
from .pytest_outcome import clipped, collection_problem, outcome
from .tolerances import ToleranceOverride
from .worker import Worker

# A batch that turns out slow goes back, so that idle workers can share it.
_BATCH_SECONDS = 1.0


class FileSession:
    def __init__(
        self, worker: Worker, order: Message, importing: AbstractContextManager[None]
    ) -> None:
        self._worker = worker
        self._timeout: float = order["within"]
        self._loading = ExitStack()
        self._loading.enter_context(importing)
        self._collection_problems: list[pytest.CollectReport] = []
        self._deselected: list[str] = []
        self._items: dict[str, pytest.Item] = {}
        self._queue: deque[str] = deque()
        self._order: Message = {}
        self._handed_at = self._waited = 0.0
        self._reports: list[pytest.TestReport] = []
        self._expected_error = ""
        self._warned: set[str] = set()
        self._loosener = ToleranceOverride()
        self.reported = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._collection_problems.append(report)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += map(self._name, items)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str) -> None:
        text = f"{warning_message.category.__name__}: {warning_message.message}\n"
        if when == "runtest" and text not in self._warned:
            self._warned.add(text)
            self._worker.channel.print(text.encode(errors="backslashreplace"))

    @pytest.hookimpl(trylast=True)
    def pytest_exception_interact(self) -> None:
        self._worker.watchdog.rearm()  # pytest has just cancelled it

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: pytest.CallInfo[None]) -> None:
        # An expected failure can lose the device too, and its report does not say how it failed.
        raised = call.excinfo or next(iter(getattr(item, "_excinfo", None) or ()), None)
        if raised is not None:
            error = raised.value.__context__ if raised.typename == "XFailed" else raised.value
            lines = traceback.format_exception_only(type(error), error) if error else []
            self._expected_error = clipped("".join(lines), 4000)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        worker = self._worker
        collected = self._describe(session)
        self._loading.close()
        obstacle = worker.fork_obstacle()
        if obstacle and "torch" in sys.modules and (device := worker.settings["torch_device"]):
            # Without its device, torch generates none of the device's tests and says nothing.
            collected["blind"] = not sees_device(sys.modules["torch"], device)
        forks = worker.forks
        self.reported = True
        self._take(worker.ask({**collected, "obstacle": obstacle}))
        self._choose_next_test_at_teardown(session)
        # The loop stays in this frame: OpInfo tests pay for each one, in every sample.
        while self._queue:
            name = self._queue.popleft()
            self._begin(name, session.config)
            began, sound = perf_counter(), True
            try:
                if item := self._items.pop(name, None):
                    following = self._items.get(self._queue[0] if self._queue else "")
                    following = following or self._successors[name]
                    item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                    result = outcome(self._reports)
                else:
                    result = {"outcome": "not-run", "message": _UNSTABLE}
            except BaseException as error:  # pytest.exit, KeyboardInterrupt, or a broken hook
                result, sound = _escaped(error), False
            self._finish(result, perf_counter() - began - self._waited)
            if not sound:
                os._exit(0)
            self._go_on(result)
        worker.watchdog.disarm()
        if worker.forks > forks:
            # The session's end is the parent's: it would remove what other children still use.
            session._setupstate.teardown_exact(None)
            worker.leave()
        return True

    def _name(self, item: pytest.Item) -> str:
        plain, bracket, parameters = (item.nodeid.partition("::")[2] or item.name).partition("[")
        for secret in self._worker.settings["secrets"]:
            parameters = parameters.replace(secret, "***")
        return plain + bracket + parameters

    def _describe(self, session: pytest.Session) -> Message:
        for item in session.items:
            name = base = self._name(item)
            copies = 1
            while name in self._items:
                copies += 1
                name = f"{base} #{copies}"
            self._items[name] = item
        self._successors = dict(zip(self._items, [*session.items[1:], None]))
        event: Message = {
            "event": "collected",
            "tests": list(self._items),
            "deselected": self._deselected,
            "path": session.items[0].nodeid.partition("::")[0] if session.items else "",
        }
        if problems := [r for r in self._collection_problems if r.failed or not session.items]:
            event["problem"] = collection_problem(problems)
        return event

    def _begin(self, name: str, config: pytest.Config) -> None:
        self._worker.begin_test(name, self._timeout)
        self._reports, self._waited, self._expected_error = [], 0.0, ""
        self._warned.clear()
        # Python shows a warning once for each line, which would hide a fallback from later tests.
        with warnings.catch_warnings():
            pass
        self._loosener.choose(config, self._order.get("tolerances", {}).get(name))

    def _take(self, order: Message) -> None:
        self._order = order
        self._queue = deque(order.get("tests", ()))
        self._handed_at = perf_counter()

    def _choose_next_test_at_teardown(self, session: pytest.Session) -> None:
        """pytest keeps the fixtures that the next test needs, so it must know that test.

        Asking only now means that no test waits behind a slow one while another worker is idle.
        """
        state = session._setupstate
        tear_down = state.teardown_exact

        def teardown_exact(nextitem: pytest.Item | None) -> None:
            asked_at = perf_counter()
            is_due = not self._queue or asked_at - self._handed_at > _BATCH_SECONDS
            if is_due and self._order.get("ahead"):
                self._take(self._worker.ask({"event": "hungry"}))
                self._waited += perf_counter() - asked_at
            tear_down(next(filter(None, map(self._items.get, self._queue)), None))

        state.teardown_exact = teardown_exact  # type: ignore[method-assign]

    def _finish(self, result: Message, duration: float) -> None:
        if result["outcome"] == "xfailed":
            result["details"] = self._expected_error
        if self._loosener.applied:
            result["tolerance"] = self._loosener.applied
        self._worker.channel.send({"event": "finished", "duration": round(duration, 6), **result})

    def _go_on(self, result: Message) -> None:
        is_suspect = result["outcome"] in ("failed", "xfailed")
        if is_suspect and self._worker.ask({"event": "paused"})["order"] == "exit":
            self._take({})
        elif not self._queue and self._order["order"] == "run":
            self._take(self._worker.ask({"event": "hungry"}))


_UNSTABLE = (
    "a new process did not collect this test again: make its id the same every time "
    "(no addresses, times or random values in parameters)"
)


def _escaped(error: BaseException) -> Message:
    return {
        "outcome": "failed",
        "message": f"{type(error).__name__}: {error}",
        "details": clipped(traceback.format_exc()),
    }
