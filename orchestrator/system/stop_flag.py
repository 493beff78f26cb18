"""One flag that ends every wait of a run: for a program, a lock, a download or a device."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator

from orchestrator.errors import Interrupted

INTERRUPTED = "the run was interrupted"

# A plain list, because a signal handler must not take a lock.
_reasons: list[str] = []


def request(why: str) -> None:
    _reasons.append(why)


def reason() -> str | None:
    return _reasons[0] if _reasons else None


def was_interrupted() -> bool:
    return INTERRUPTED in _reasons


def comes_within(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not _reasons and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(_reasons)


def check() -> None:
    if _reasons:
        raise Interrupted


@contextlib.contextmanager
def own_reasons() -> Iterator[None]:
    """For a run inside another. Of the reasons to stop, only an interruption passes in or out."""
    outer = _reasons.copy()
    for why in {*outer} - {INTERRUPTED}:
        _drop(why)
    try:
        yield
    finally:
        for why in {*_reasons} - {INTERRUPTED}:
            _drop(why)
        _reasons[:0] = outer


def _drop(why: str) -> None:
    while why in _reasons:
        _reasons.remove(why)


@contextlib.contextmanager
def scope() -> Iterator[None]:
    """Inside, Ctrl-C and SIGTERM only raise the flag, so that everything ends in order."""
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {number: signal.getsignal(number) for number in numbers}
    for number, handler in previous.items():
        if not (handler == signal.SIG_IGN and number.name == "SIGHUP"):  # nohup
            signal.signal(number, lambda *_: request(INTERRUPTED))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _reasons.clear()
