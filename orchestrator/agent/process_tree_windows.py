"""Windows: the pipes to a worker, and a job object that holds all that it starts."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import threading
from ctypes import wintypes

from .protocol import Address

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMITS = 9
_DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x400, 0x2000
_NO_ERROR_DIALOGS = 0x8003

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE
_kernel.SetErrorMode(_NO_ERROR_DIALOGS)  # inherited: a dialog would turn a crash into a timeout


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


class ProcessTree:
    """A worker with all its descendants, and the pipes to it."""

    def __init__(self, stem: str) -> None:
        self.events, self._its_events = os.pipe()
        self._its_orders, self.orders = os.pipe()
        self._process: subprocess.Popen[bytes] | None = None
        self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        _check(self._job)
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION)
        _check(
            _kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )

    def address(self, token: str) -> Address:
        return Address(token, None, None)

    def spawn(self, argv: list[str], variables: dict[str, str], directory: str) -> None:
        try:
            # Suspended, because a venv's python.exe starts the real one at once.
            self._process = subprocess.Popen(
                argv,
                env=variables,
                cwd=directory,
                stdin=self._its_orders,
                stdout=self._its_events,
                stderr=self._its_events,
                creationflags=_CREATE_SUSPENDED,
            )
        finally:
            os.close(self._its_events)
            os.close(self._its_orders)
        handle = wintypes.HANDLE(int(self._process._handle))  # type: ignore[attr-defined]
        _check(_kernel.AssignProcessToJobObject(self._job, handle))
        ctypes.WinDLL("ntdll").NtResumeProcess(handle)
        threading.Thread(target=self._end_leftovers, daemon=True).start()

    def _end_leftovers(self) -> None:
        self.exit_code()
        self.kill()

    def adopted_by(self, subreaper: int | None) -> None:
        """Windows needs no subreaper: the job object holds every descendant."""

    def wake(self) -> None:
        """A process cannot stop itself here."""

    def is_orphaned(self) -> bool:
        """There is no subreaper here."""
        return False

    def inject(self, frame: bytes) -> None:
        """Only an orphaned worker needs it."""

    def kill(self) -> None:
        if self._job:
            _kernel.TerminateJobObject(self._job, 1)

    def exit_code(self) -> int | None:
        return self._process.wait() if self._process else None

    def close(self) -> None:
        job, self._job = self._job, wintypes.HANDLE()
        _kernel.CloseHandle(job)
