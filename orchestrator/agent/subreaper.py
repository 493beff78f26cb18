"""POSIX: every worker has a parent that outlives it, and then ends all that it left behind."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import sys
from typing import NoReturn

from .channel import Channel
from .protocol import Adopted, Exited

assert sys.platform != "win32"

_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36


def continue_under_subreaper(channel: Channel) -> None:
    """Forks. The caller goes on in the child, and the parent never returns."""
    with contextlib.suppress(PermissionError):
        os.setsid()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    _prctl(_SET_CHILD_SUBREAPER, 1)
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
    channel.send(Adopted(os.getpid()))
    worker = os.fork()
    if worker:
        _reap(worker, channel)
    os.setsid()
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    channel.owner = os.getpid()


def _reap(worker: int, channel: Channel) -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: os.kill(worker, signal.SIGKILL))
    signal.signal(signal.SIGCONT, lambda *_: os.kill(worker, signal.SIGCONT))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM, signal.SIGCONT})
    try:
        while (ended := os.wait())[0] != worker:
            pass
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)
        end_orphans()
        channel.send(Exited(os.waitstatus_to_exitcode(ended[1])))
    finally:
        os._exit(0)


def adopt_orphans() -> None:
    _prctl(_SET_CHILD_SUBREAPER, 1)


def end_orphans() -> None:
    """Linux hands this process every descendant whose parent is gone, detached or not."""
    while _has_children():
        for child in (children := _children()):
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
        if not children:
            return
        for child in children:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(child, 0)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return sys.platform == "linux"


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)
