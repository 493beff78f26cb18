"""How a worker's events share one pipe with its output.

A frame is a random token, flags, a length and a piece of JSON. It is written in one call that is
small enough to be atomic, so whatever a test writes, to whichever descriptor, is only ever output.
One pipe also keeps the order, so output belongs to the right test even after a crash.
"""

from __future__ import annotations

import select
from collections.abc import Iterator

from . import protocol
from .protocol import Event

_PIECE = getattr(select, "PIPE_BUF", 4096) - 64
_HEADER = 5
_FIRST, _LAST = 1, 2


def _marker(token: str) -> bytes:
    # The control bytes keep a test that prints the token from forging a frame.
    return b"\x00\x1e" + token.encode()


def encode(token: str, event: Event) -> Iterator[bytes]:
    text = protocol.encode(event).encode()
    for start in range(0, len(text), _PIECE):
        piece = text[start : start + _PIECE]
        flags = (_FIRST if start == 0 else 0) | (_LAST if start + _PIECE >= len(text) else 0)
        yield b"%s%c%04x%s" % (_marker(token), flags, len(piece), piece)


class Splitter:
    """Parts a pipe's bytes into output and events, wherever the reads happen to end."""

    def __init__(self, token: str) -> None:
        self._marker = _marker(token)
        self._held = b""
        self._pieces: list[bytes] = []

    def feed(self, chunk: bytes) -> Iterator[bytes | Event]:
        data, position = self._held + chunk, 0
        while (found := data.find(self._marker, position)) >= 0:
            if found > position:
                yield data[position:found]
            body = found + len(self._marker) + _HEADER
            if body > len(data) or (end := body + int(data[body - 4 : body], 16)) > len(data):
                self._held = data[found:]
                return
            flags = data[body - _HEADER]
            if flags & _FIRST:
                self._pieces = []  # drops what a writer that was killed in mid-event left
            self._pieces.append(data[body:end])
            if flags & _LAST:
                yield protocol.decode(b"".join(self._pieces).decode())
            position = end
        cut = data.rfind(b"\x00", max(position, len(data) - len(self._marker)))
        if cut < 0 or not self._marker.startswith(data[cut:]):
            cut = len(data)
        self._held = data[cut:]
        if cut > position:
            yield data[position:cut]
