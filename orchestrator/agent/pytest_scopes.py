"""Tells the failures of a class, a module or a session apart from those of a test.

pytest books them on whichever test happens to be the first or the last. That test's rule would then
excuse them.
"""

from __future__ import annotations

import contextlib
import unittest
from collections.abc import Iterator
from typing import Any, Callable

import pytest

from .global_state import GlobalStateWatch
from .protocol import Finished, ScopeFinished, ScopeStarted
from .pytest_outcome import grouped, raised
from .worker import Worker

_SKIPS = (pytest.skip.Exception, unittest.SkipTest)


class Scopes:
    """The pytest plugin that sees wide fixtures being set up. It also tears them down."""

    def __init__(self, worker: Worker, timeout: float) -> None:
        self._worker, self._timeout = worker, timeout
        self.global_state = GlobalStateWatch()
        self._setup_errors: list[BaseException] = []
        self._is_setting_up = self._is_reporting = False
        self.setup_has_failed = self.teardown_has_failed = False
        """Since the current test began."""

    def attach(self, session: pytest.Session) -> None:
        self._state = session._setupstate
        self._tear_down: Callable[[Any], None] = session._setupstate.teardown_exact

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Any:
        if fixturedef.scope != "function" and hasattr(request, "param"):
            self._watch_change_of_parameter(fixturedef, _teardown_name(request.node))
        if fixturedef.scope == "function" or self._is_setting_up:
            yield
            return
        self._is_setting_up = True
        self._worker.channel.send(ScopeStarted("(setup)", None))
        with self.global_state.shared_fixture():
            result = yield
        self._worker.channel.send(ScopeFinished())
        self._is_setting_up = False
        if result.excinfo:
            self._setup_errors.append(result.excinfo[1])

    def _watch_change_of_parameter(self, fixturedef: Any, name: str) -> None:
        """pytest tears the fixture down for one parameter while it sets the next test up."""

        def finish(request: object) -> None:
            with contextlib.nullcontext() if self._is_reporting else self.reporting(name):
                type(fixturedef).finish(fixturedef, request)

        fixturedef.finish = finish

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        # pytest raises the same error again for each test that needs the fixture.
        if call.excinfo and any(call.excinfo.value is each for each in self._setup_errors):
            self.setup_has_failed = True

    def tear_down_for(
        self,
        following: pytest.Item | None,
        so_far: Callable[[BaseException | None], Finished | None] = lambda own_error: None,
    ) -> None:
        """Ends what `following` does not need. Only an error of the test's own fixtures is raised."""
        needed = following.listchain() if following else []
        own_error = None
        # pytest-rerunfailures replaces the stack, so it is looked up each time.
        for node in reversed([each for each in self._state.stack if each not in needed]):
            if not isinstance(node, pytest.Item):
                with self.reporting(_teardown_name(node), so_far(own_error)):
                    self._tear_down(node.parent)
                continue
            try:
                self._tear_down(node.parent)
            except BaseException as error:
                own_error = error
        if own_error:
            raise own_error

    @contextlib.contextmanager
    def reporting(self, name: str, so_far: Finished | None = None) -> Iterator[None]:
        """Whatever goes wrong inside is the result of `name`."""
        self._worker.watchdog.arm(self._timeout)
        self._worker.channel.send(ScopeStarted(name, self._timeout, so_far))
        failure, self._is_reporting = None, True
        try:
            with self.global_state.shared_fixture():
                yield
        except _SKIPS:
            pass
        except BaseException as error:
            failure, *further = map(raised, grouped(error))
            failure.further, self.teardown_has_failed = further, True
        self._is_reporting = False
        self._worker.channel.send(ScopeFinished(failure))


def _teardown_name(node: Any) -> str:
    if isinstance(node, pytest.Class):
        return f"{node.nodeid.partition('::')[2]}::(teardown)"
    is_of_file = node.getparent(pytest.File) and not isinstance(node, pytest.Package)
    return "(teardown)" if is_of_file else "(session teardown)"
