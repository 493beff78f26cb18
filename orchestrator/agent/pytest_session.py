"""Runs a pytest session's tests after `pytest.main` has returned, and only then ends the session.

torch formats the whole stack whenever it seeds a device that has not started, which OpInfo tests
do for each sample. Without the frames of `pytest.main`, they take a fifth less time.
"""

from __future__ import annotations

import os
from typing import Any

import pytest

_POSTPONED = ("pytest_runtestloop", "pytest_sessionfinish")


class DeferredSession:
    """The pytest plugin that lets `pytest.main` return once it has collected."""

    def __init__(self) -> None:
        self._session: pytest.Session | None = None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Any:
        result = yield
        config = session.config
        if result.excinfo is None and not _is_wrapped(config):
            self._session, self._folder = session, os.getcwd()
            self._variables = os.environ.copy()
            self._hooks = {name: getattr(config.hook, name) for name in _POSTPONED}
            vars(config.hook).update(dict.fromkeys(_POSTPONED, _nothing))
            vars(config)["_ensure_unconfigure"] = _nothing

    def resumed(self) -> pytest.Session | None:
        """As it was when it had collected. None if it was not postponed, and has ended."""
        if session := self._session:
            vars(session.config.hook).update(self._hooks)
            del vars(session.config)["_ensure_unconfigure"]
            os.chdir(self._folder)
            os.environ.update(self._variables)
        return session


def _is_wrapped(config: pytest.Config) -> bool:
    """Whether the suite has code around `pytest.main`, which must outlast the tests."""
    return any(
        (hook.hookwrapper or getattr(hook, "wrapper", False))
        and not hook.function.__module__.startswith(("_pytest.", f"{__package__}."))
        for hook in config.hook.pytest_cmdline_main.get_hookimpls()
    )


class _Untouched(int):
    """A status that no hook has replaced, not even with the same number."""


def check_status(status: int, is_of_failures: bool) -> None:
    usual = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if status not in usual and not (status == pytest.ExitCode.TESTS_FAILED and is_of_failures):
        raise RuntimeError(f"a hook gave pytest the exit status {int(status)}")


def finish(session: pytest.Session) -> None:
    status = pytest.ExitCode.TESTS_FAILED if session.testsfailed else pytest.ExitCode.OK
    session.exitstatus = _Untouched(status)
    os.chdir(session.startpath)
    try:
        session.config.hook.pytest_sessionfinish(session=session, exitstatus=status)
    finally:
        session.config._ensure_unconfigure()
    check_status(session.exitstatus, isinstance(session.exitstatus, _Untouched))


def _nothing(**_: object) -> None:
    pass
