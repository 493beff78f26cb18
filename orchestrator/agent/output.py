"""The head and the tail of what one test printed."""

from __future__ import annotations

import re

from .metrics import PrintedNumbers

_HEAD, _TAIL = 8_000, 24_000
_LONGEST_MESSAGE = 400


class Output:
    """The ends of what was printed, the operators that it says fell back, and its numbers."""

    def __init__(
        self, fallback_messages: list[re.Pattern[bytes]], metric_patterns: dict[str, str] | None
    ) -> None:
        self.numbers = PrintedNumbers(metric_patterns) if metric_patterns else None
        self._patterns = fallback_messages
        self._recent = b""
        self.fallback_ops: dict[str, None] = {}
        self._head = self._tail = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        # Before it is cut, and across the edges of reads.
        if self.numbers:
            self.numbers.add(chunk)
        window = self._recent + chunk
        self._recent = window[-_LONGEST_MESSAGE:]
        for pattern in self._patterns:
            for match in pattern.finditer(window):
                self.fallback_ops[match[min(1, pattern.groups)].decode(errors="replace")] = None
        self._size += len(chunk)
        room = _HEAD - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[max(room, len(chunk) - _TAIL) :])[-_TAIL:]

    def text(self) -> str:
        dropped = self._size - len(self._head) - len(self._tail)
        gap = b"\n[... %d bytes left out ...]\n" % dropped if dropped else b""
        return (self._head + gap + self._tail).decode("utf-8", "backslashreplace")
