"""The numbers that a test records or prints."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable
from numbers import Real

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LONGEST_LINE = 100_000


def number_in(text: str) -> float | None:
    """JSON has no NaN and no infinity."""
    number = float(text) if _NUMBER.fullmatch(text.strip()) else math.nan
    return number if math.isfinite(number) else None


def recorded_numbers(properties: Iterable[tuple[str, object]]) -> dict[str, float]:
    """Of pytest's `record_property`. A tensor of one element counts too."""
    numbers = {}
    for name, value in properties:
        with contextlib.suppress(Exception):  # the value is the test's, and can raise anything
            value = getattr(value, "item", lambda: value)()  # noqa: B023
            if isinstance(value, (Real, str)) and (number := number_in(str(value))) is not None:
                numbers[str(name)] = number
    return numbers


class PrintedNumbers:
    """Applies the `pattern` of each metric to whole lines, however the output arrives."""

    def __init__(self, patterns: dict[str, str]) -> None:
        self._patterns = {name: re.compile(each) for name, each in patterns.items()}
        self._numbers: dict[str, float] = {}
        self._unended = b""

    def add(self, chunk: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", self._unended + chunk)
        self._unended = rest[-_LONGEST_LINE:]
        for line in (each.decode(errors="replace") for each in lines):
            for name, pattern in self._patterns.items():
                for text in pattern.findall(line):
                    if (number := number_in(text)) is not None:
                        self._numbers[name] = number

    def found(self) -> dict[str, float]:
        self.add(b"\n")
        return self._numbers
