"""One JSON value a line, in ASCII. msgspec is several times as fast as the standard library.

It neither escapes other characters nor takes a lone surrogate, which a test's name or output may
hold. Those lines go through the standard library.
"""

import json
from typing import Any

import msgspec

_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder().decode


def encode_line(value: object, is_spaced: bool = False) -> bytes:
    try:
        if (line := _encode(value)).isascii():
            return msgspec.json.format(line, indent=0) if is_spaced else line
    except UnicodeEncodeError:
        pass
    return json.dumps(value, separators=None if is_spaced else (",", ":")).encode()


def decode_line(line: bytes) -> Any:
    """Raises `ValueError` for what is not JSON."""
    try:
        return _decode(line)
    except (msgspec.DecodeError, ValueError):
        return json.loads(line.decode(errors="replace"))
