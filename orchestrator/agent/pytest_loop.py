"""One file's pytest session: reports what was collected, then runs what it is handed."""

from __future__ import annotations

import errno
import os
import sys
import traceback
import warnings
from collections import deque
from contextlib import AbstractContextManager, ExitStack
from time import perf_counter
from typing import Any

import pytest

from . import stack_cache
from .devices import sees_device, still_works
from .fork_safety import holds_in_a_child
from .metrics import recorded_numbers
from .protocol import (
    BATCH_LIFE_SECONDS,
    Collected,
    Exit,
    Failing,
    Finished,
    Load,
    NeedsWork,
    Order,
    Paused,
    Run,
)
from .pytest_outcome import clipped, collection_problem, failure_message, outcome, raised
from .pytest_scopes import Scopes
from .pytest_unreported import UnreportedErrors
from .tolerances import ToleranceOverride
from .worker import Worker


class FileSession:
    """The pytest plugin that takes over the test loop of one file."""

    def __init__(
        self, worker: Worker, order: Load, importing: AbstractContextManager[None]
    ) -> None:
        self._worker = worker
        self._timeout = order.within
        self._loading = ExitStack()
        self._loading.enter_context(importing)
        self._collection_problems: list[pytest.CollectReport] = []
        self._deselected: list[str] = []
        self._generated = self._filtered = 0
        self._items: dict[str, pytest.Item] = {}
        self._queue: deque[str] = deque()
        self._order: Run | None = None
        self._handed_at = self._waited = 0.0
        self._reports: list[pytest.TestReport] = []
        self._expected_error = ""
        self._lacked_descriptors = False
        self._warned: set[str] = set()
        self._tolerance = ToleranceOverride()
        self._has_passed_subtest = False
        self._unreported = UnreportedErrors(worker)
        self.scopes = Scopes(worker, order.within)
        self.reported = self.has_failures = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.has_failures |= report.failed
        if not report.passed:
            self._collection_problems.append(report)

    def pytest_itemcollected(self) -> None:
        self._generated += 1

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += map(self._name, items)
        callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
        self._filtered += len(items) if "deselect_by_keyword" in callers else 0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)
        if report.failed:
            self.has_failures = True
            self._worker.channel.send(Failing(failure_message(report)))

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
        self._unreported.before_report(call)
        # An expected failure can lose the device too, and its report does not say how it failed.
        caught = call.excinfo or next(iter(getattr(item, "_excinfo", None) or ()), None)
        if caught is not None:
            error = caught.value.__context__ if caught.typename == "XFailed" else caught.value
            lines = traceback.format_exception_only(type(error), error) if error else []
            self._expected_error = clipped("".join(lines), 4000)
            self._lacked_descriptors |= _is_lack_of_descriptors(error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        worker = self._worker
        collected = self._describe(session)
        self._loading.close()
        if worker.settings.cache_stacks:
            stack_cache.install(worker.settings.torch_device)
        collected.fork_obstacle = worker.fork_obstacle()
        if worker.settings.restart == "auto" and not collected.fork_obstacle:
            collected.fork_obstacle = _conftest_obstacle(session.config)
        collected.sees_device = self._sees_device(will_fork=not collected.fork_obstacle)
        forks = worker.forks
        self.reported = True
        self._take(worker.ask(collected))
        self._choose_next_test_at_teardown(session)
        if self._queue:
            self.scopes.global_state.start()
        # The loop stays in this frame: OpInfo tests pay for each one, in every sample.
        while self._queue:
            name = self._queue.popleft()
            self.scopes.tear_down_for(self._items.get(name))  # in case the batch has changed
            self._begin(name, session.config)
            began, is_intact = perf_counter(), True
            try:
                item = self._items[name]
                following = self._items[self._queue[0]] if self._queue else self._successors[name]
                self._watch_subtests(item)
                self._unreported.watch(item)
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                result = self._outcome()
            except BaseException as error:  # pytest.exit, KeyboardInterrupt, or a broken hook
                result, is_intact = raised(error), False
                self._lacked_descriptors |= _is_lack_of_descriptors(error)
            self._finish(result, perf_counter() - began - self._waited)
            if not is_intact:
                os._exit(0)
            self._go_on(result)
        self.scopes.tear_down_for(None)
        worker.watchdog.disarm()
        if worker.forks > forks:
            # The session's end is the parent's: it would remove what other children still use.
            worker.leave()
        return True

    def _outcome(self, teardown_error: BaseException | None = None) -> Finished:
        result = outcome(self._reports, self._has_passed_subtest)
        result = self._unreported.added_to(result, teardown_error)
        result.is_of_setup = self.scopes.setup_has_failed
        if self._reports and (properties := self._reports[-1].user_properties):
            result.metrics = recorded_numbers(properties)
        return result

    def _watch_subtests(self, item: Any) -> None:
        if add_subtest := getattr(type(item), "addSubTest", None):

            def watched(case: object, subtest: object, error: object) -> None:
                self._has_passed_subtest |= error is None
                add_subtest(item, case, subtest, error)

            item.addSubTest = watched

    def _sees_device(self, will_fork: bool) -> bool | None:
        torch, device = sys.modules.get("torch"), self._worker.settings.torch_device
        if not torch or not device:
            return None
        # The question can start the runtime, after which this process could not be forked.
        if will_fork and holds_in_a_child(lambda: sees_device(torch, device)):
            return True
        return sees_device(torch, device)

    def _name(self, item: pytest.Item) -> str:
        plain, bracket, parameters = (item.nodeid.partition("::")[2] or item.name).partition("[")
        for secret in self._worker.settings.secrets:
            parameters = parameters.replace(secret, "***")
        return plain + bracket + parameters

    def _describe(self, session: pytest.Session) -> Collected:
        for item in session.items:
            name = base = self._name(item)
            copies = 1
            while name in self._items:
                copies += 1
                name = f"{base} #{copies}"
            self._items[name] = item
        self._successors = dict(zip(self._items, [*session.items[1:], None]))
        path = session.items[0].nodeid.partition("::")[0] if session.items else ""
        problems = [r for r in self._collection_problems if r.failed or not session.items]
        problem = collection_problem(problems) if problems else None
        serial = [name for name, item in self._items.items() if item.get_closest_marker("serial")]
        dropped = max(self._generated - self._filtered - len(session.items), 0)
        return Collected(list(self._items), self._deselected, path, problem, dropped, serial)

    def _begin(self, name: str, config: pytest.Config) -> None:
        self._worker.begin_test(name, self._timeout)
        self._reports, self._waited, self._expected_error = [], 0.0, ""
        self._lacked_descriptors = self._has_passed_subtest = False
        self.scopes.setup_has_failed = self.scopes.teardown_has_failed = False
        self._warned.clear()
        stack_cache.begin_test()
        # Python shows a warning once for each line, which would hide a fallback from later tests.
        with warnings.catch_warnings():
            pass
        self._tolerance.choose(config, self._order.tolerances.get(name) if self._order else None)

    def _take(self, order: Order | None) -> None:
        self._order = order if isinstance(order, Run) else None
        self._queue = deque(self._order.tests if self._order else ())
        self._handed_at = perf_counter()

    def _needs_work(self) -> bool:
        """A batch that turns out slow goes back, so that idle workers can share it."""
        return not self._queue or perf_counter() - self._handed_at > BATCH_LIFE_SECONDS

    def _choose_next_test_at_teardown(self, session: pytest.Session) -> None:
        """pytest keeps the fixtures that the next test needs, so it must know that test.

        Asking only now means that no test waits behind a slow one while another worker is idle.
        """
        self.scopes.attach(session)

        def teardown_exact(nextitem: pytest.Item | None) -> None:
            asked_at = perf_counter()
            if self._needs_work() and self._order and self._order.may_ask_ahead:
                self._take(self._worker.ask(NeedsWork()))
                self._waited += perf_counter() - asked_at
            following = next(filter(None, map(self._items.get, self._queue)), None)
            self.scopes.tear_down_for(following, self._outcome)

        session._setupstate.teardown_exact = teardown_exact  # type: ignore[method-assign]

    def _finish(self, result: Finished, duration: float) -> None:
        if result.outcome == "xfailed":
            result.details = self._expected_error
        elif result.outcome == "failed" and result.message.startswith("Failed: Timeout"):
            result.outcome = "timeout"  # pytest-timeout's signal method
        result.duration, result.tolerance = round(duration, 6), self._tolerance.applied
        result.ran_out_of_descriptors = self._lacked_descriptors and result.outcome != "passed"
        result.left_state = self.scopes.global_state.left_by_test() or ()
        if device := self._worker.settings.torch_device:
            result.device_works = still_works(device)
        self._worker.channel.send(result)

    def _go_on(self, result: Finished) -> None:
        is_suspect = result.outcome in ("failed", "xfailed", "timeout")
        is_suspect |= result.device_works is False or result.ran_out_of_descriptors
        is_suspect |= self.scopes.teardown_has_failed
        if is_suspect and isinstance(self._worker.ask(Paused()), Exit):
            self._take(None)
        elif self._order and self._needs_work():
            self._take(self._worker.ask(NeedsWork()))


def _is_lack_of_descriptors(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno == errno.EMFILE


def _conftest_obstacle(config: pytest.Config) -> str | None:
    """Such a hook may check what the tests did, and a fork would hide that from it."""
    for hook in config.pluginmanager.hook.pytest_sessionfinish.get_hookimpls():
        if hook.plugin_name.endswith("conftest.py"):
            return "a conftest.py has pytest_sessionfinish, which must see what the tests did"
    return None
