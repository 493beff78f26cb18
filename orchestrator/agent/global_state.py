"""Notices a test that leaves torch's global state changed, which can break the tests after it."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, Callable


def _default_device(torch: Any) -> object:
    # `torch.get_default_device` can make a tensor, and so start the device's runtime.
    chosen = getattr(sys.modules.get("torch.utils._device"), "CURRENT_DEVICE", None)
    return str(chosen or torch._C._get_default_device())


_SETTINGS: dict[str, Callable[[Any], object]] = {
    "default dtype": lambda torch: str(torch.get_default_dtype()),
    "default device": _default_device,
    "grad mode": lambda torch: "on" if torch.is_grad_enabled() else "off",
    "determinism": lambda torch: "on" if torch.are_deterministic_algorithms_enabled() else "off",
    "matmul precision": lambda torch: torch.get_float32_matmul_precision(),
    "threads": lambda torch: torch.get_num_threads(),
}
_AT_IMPORT: dict[str, object] = {
    "default dtype": "torch.float32",
    "default device": "cpu",
    "grad mode": "on",
    "determinism": "off",
    "matmul precision": "highest",
}
"""For a test that is the first to import torch."""


def _read() -> dict[str, object]:
    if (torch := sys.modules.get("torch")) is None:
        return _AT_IMPORT
    values = {}
    for name, read in _SETTINGS.items():
        try:  # noqa: SIM105 - `suppress` would double the time
            values[name] = read(torch)
        except Exception:  # an old torch lacks it, or a test has patched it
            pass
    return values


class GlobalStateWatch:
    """What the fixtures of a class or a module do is no test's change. Nor is putting a value back."""

    def __init__(self) -> None:
        self._usual: dict[str, object] = {}
        self._last = _AT_IMPORT
        self._changes: list[str] = []

    def start(self) -> None:
        """Before the first test of a process."""
        self._last = _read()
        self._usual = dict(self._last)

    def _changed(self) -> list[tuple[str, object, object]]:
        old, self._last = self._last, _read()
        if old == self._last:
            return []
        for name, value in self._last.items():
            self._usual.setdefault(name, value)
        values = ((name, old.get(name, new), new) for name, new in self._last.items())
        return [(name, before, new) for name, before, new in values if before != new]

    def _blame_test(self) -> None:
        self._changes += [
            f"{name}: {before} -> {new}"
            for name, before, new in self._changed()
            if new != self._usual[name]
        ]

    @contextlib.contextmanager
    def shared_fixture(self) -> Iterator[None]:
        self._blame_test()
        try:
            yield
        finally:
            self._usual.update((name, new) for name, _, new in self._changed())

    def left_by_test(self) -> list[str]:
        self._blame_test()
        changes, self._changes = self._changes, []
        return changes
