"""Windows: a job object, which holds a process with all that it starts."""

from __future__ import annotations

import ctypes
import subprocess
import sys
from ctypes import wintypes

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
"""A process must start with this flag, because a venv's python.exe starts the real one at once."""
_EXTENDED_LIMITS = 9
_DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x400, 0x2000

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("active_processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def _check(succeeded: object) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())


class JobObject:
    """Its processes end when it is closed, and so when its owner dies."""

    def __init__(self) -> None:
        self._handle = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        _check(self._handle)
        self._limit(_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)

    def _limit(self, flags: int) -> None:
        limits = _Limits(flags=flags)
        _check(
            _kernel.SetInformationJobObject(
                self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )

    def adopt(self, suspended: subprocess.Popen[bytes]) -> None:
        """Takes the process in, and lets it run."""
        handle = wintypes.HANDLE(int(suspended._handle))  # type: ignore[attr-defined]
        _check(_kernel.AssignProcessToJobObject(self._handle, handle))
        ctypes.WinDLL("ntdll").NtResumeProcess(handle)

    def spare(self) -> None:
        """What is in it may outlive it."""
        self._limit(0)

    def kill(self) -> None:
        if self._handle:
            _kernel.TerminateJobObject(self._handle, 1)

    def close(self) -> None:
        handle, self._handle = self._handle, wintypes.HANDLE()
        _kernel.CloseHandle(handle)
