"""Loosens `assertEqual` for one test that is built on PyTorch's TestCase.

`precision` is thread-local in device-type tests, so setting it would leak into later tests, and
decorators overwrite it. The test's instance gets a subclass instead, whose properties never
answer less than the rule.
"""

from __future__ import annotations

from typing import Any

import pytest

_ATTRIBUTES = {"atol": "precision", "rtol": "rel_tol"}


class ToleranceOverride:
    """The pytest plugin that applies a rule's tolerance to the next test."""

    def __init__(self) -> None:
        self._wanted: dict[str, float] | None = None
        self.applied: dict[str, float] | None = None

    def choose(self, config: pytest.Config, tolerance: dict[str, float] | None) -> None:
        self._wanted, self.applied = tolerance, None
        if tolerance and not config.pluginmanager.is_registered(self):
            config.pluginmanager.register(self)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        case = getattr(item, "_testcase", None) or getattr(item, "instance", None)
        if self._wanted and _has_tolerances(type(case)):
            case.__class__ = _loosened(type(case), self._wanted)
            self.applied = self._wanted


def _has_tolerances(kind: type) -> bool:
    """A back end's base class may hide torch's property behind a plain number, as DIPU's does."""
    return any(isinstance(vars(each).get("precision"), property) for each in kind.__mro__)


class _Raised(float):
    """Remembers the value beneath it, since torch saves a tolerance and later writes it back."""

    own: float


def _loosened(base: Any, wanted: dict[str, float]) -> type:
    floors = dict(wanted)

    def raised(key: str) -> property:
        name = _ATTRIBUTES[key]
        inherited: Any = getattr(base, name)
        if not hasattr(inherited, "fget"):
            inherited = property(
                lambda case: vars(case).get(name, getattr(base, name)),
                lambda case, value: vars(case).update({name: value}),
            )

        def read(case: Any) -> float:
            own = inherited.fget(case)
            value = _Raised(max(own, floors.get(key, 0)))
            value.own = own
            return value

        return property(
            read, lambda case, value: inherited.fset(case, getattr(value, "own", value))
        )

    def assert_not_equal(case: Any, *arguments: Any, **keywords: Any) -> Any:
        # It is `assertEqual` turned round, so a looser tolerance would make it stricter.
        floors.clear()
        try:
            return base.assertNotEqual(case, *arguments, **keywords)
        finally:
            floors.update(wanted)

    members: dict[str, Any] = {
        _ATTRIBUTES[key]: raised(key) for key in wanted if hasattr(base, _ATTRIBUTES[key])
    }
    members.update(
        assertNotEqual=assert_not_equal, __module__=base.__module__, __qualname__=base.__qualname__
    )
    return type(base.__name__, (base,), members)
