"""Whether this process can be forked without the child hanging or losing its device."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import stat
import sys
import threading
import time
import warnings
from typing import Callable

RUNS_PROGRAMS = "it runs other programs"
"""Why the workers of gtest and of commands are not forked."""
_HARMLESS_DEVICE = re.compile(r"/dev/(null|zero|full|u?random|tty.*|pts/.*|ptmx)")
# Not mps: it does not exist on Linux, where torch 2.5 and 2.6 still say that a fork has broken it.
TORCH_RUNTIMES = ("cuda", "xpu", "mtia", "npu", "mlu")


def obstacle(torch_device: str | None) -> str | None:
    """What forbids a fork, or None."""
    if sys.platform != "linux":
        return f"{sys.platform} cannot fork safely"
    if threading.active_count() > 1:
        return f"the thread {threading.enumerate()[-1].name} is running"
    if device := _open_device():
        return f"{device} is open"
    if not holds_in_a_child(lambda: _runtimes_are_intact(torch_device)):
        return "a device runtime has started"
    # Thread pools that are safe, such as NumPy's, have stopped at the fork just above.
    if _thread_count() > 1:
        stop_openmp()
    # A thread that was told to end, such as the watchdog's, can take a moment on a busy host.
    deadline = time.monotonic() + 0.2
    while _thread_count() > 1 and time.monotonic() < deadline:
        time.sleep(0.002)
    if _thread_count() > 1:
        return "native threads are running"
    return None


def stop_openmp() -> None:
    """GNU OpenMP starts its pool again on demand, in each child."""
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        libraries = {line.split(None, 5)[5].strip() for line in maps if "/libgomp" in line}
    for library in libraries:
        with contextlib.suppress(OSError, AttributeError):
            ctypes.CDLL(library).omp_pause_resource_all(1)


def fork() -> int:
    if sys.platform == "win32":
        raise OSError("Windows cannot fork")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()


def _thread_count() -> int:
    return len(os.listdir("/proc/self/task"))


def _open_device() -> str | None:
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            target = os.readlink(f"/proc/self/fd/{number}")
            is_device = stat.S_ISCHR(os.fstat(int(number)).st_mode)
            if is_device and not _HARMLESS_DEVICE.fullmatch(target):
                return target
    return None


def _runtimes_are_intact(torch_device: str | None) -> bool:
    torch = vars(sys.modules.get("torch", os))
    names = [*TORCH_RUNTIMES, torch_device or ""]
    if ask := getattr(torch.get("_C"), "_get_privateuse1_backend_name", None):
        names.append(ask())
    return not any(getattr(torch.get(name), "_is_in_bad_fork", bool)() for name in names)


def holds_in_a_child(condition: Callable[[], bool]) -> bool:
    """Asks in a fork, so that this process stays as it is."""
    child = fork()
    if child == 0:
        holds = False
        try:
            holds = condition()
        finally:
            os._exit(int(not holds))
    try:
        return os.waitpid(child, 0)[1] == 0
    except ChildProcessError:  # the suite ignores SIGCHLD, so nothing can be learnt
        return False
