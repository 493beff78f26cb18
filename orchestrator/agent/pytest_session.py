"""Runs a pytest session's tests after `pytest.main` has returned, and only then ends the session.

torch formats the whole stack whenever it seeds a device that has not started, which OpInfo tests
do for each sample. Without the frames of `pytest.main`, they take a fifth less time.
"""

from __future__ import annotations

import os
from typing import Any

import pytest

_POSTPONED = ("pytest_runtestloop", "pytest_sessionfinish")


class Postponement:
    def __init__(self) -> None:
        self._session: pytest.Session | None = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Any:
        result = yield
        if result.excinfo is None:
            config = session.config
            self._session, self._folder = session, os.getcwd()
            self._variables = os.environ.copy()
            self._hooks = {name: getattr(config.hook, name) for name in _POSTPONED}
            vars(config.hook).update(dict.fromkeys(_POSTPONED, _nothing))
            vars(config)["_ensure_unconfigure"] = _nothing

    def resumed(self) -> pytest.Session | None:
        """As it was when it had collected. None if it never got that far, and has ended."""
        if session := self._session:
            vars(session.config.hook).update(self._hooks)
            del vars(session.config)["_ensure_unconfigure"]
            os.chdir(self._folder)
            os.environ.update(self._variables)
        return session


def finish(session: pytest.Session) -> None:
    session.exitstatus = pytest.ExitCode.TESTS_FAILED if session.testsfailed else pytest.ExitCode.OK
    os.chdir(session.startpath)
    try:
        session.config.hook.pytest_sessionfinish(session=session, exitstatus=session.exitstatus)
    finally:
        session.config._ensure_unconfigure()


def _nothing(**_: object) -> None:
    pass
