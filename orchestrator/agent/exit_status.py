"""Says how a process ended."""

from __future__ import annotations

import signal
import sys

_WINDOWS_CODES = {
    0x80000003: "breakpoint",
    0xC0000005: "access violation",
    0xC0000006: "in-page error",
    0xC0000017: "out of memory",
    0xC000001D: "illegal instruction",
    0xC0000094: "integer division by zero",
    0xC00000FD: "stack overflow",
    0xC0000135: "a DLL was not found",
    0xC0000139: "an entry point was not found",
    0xC000013A: "Ctrl-C",
    0xC0000374: "heap corruption",
    0xC0000409: "abort, or a stack buffer overrun",
    0xE06D7363: "an unhandled C++ exception",
}


def is_crash(code: int) -> bool:
    return code < 0 or code >= 0x80000000


def describe_exit(code: int | None) -> str:
    if code is None:
        return "was killed together with its parent"
    if not is_crash(code):
        return f"exited with status {code}"
    if sys.platform == "win32":
        return f"ended with 0x{code:08X} ({_WINDOWS_CODES.get(code, 'an exception')})"
    names = {int(number): number.name for number in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')} ({signal.strsignal(-code)})"
