"""Windows: the pipes to a worker, and a job object that holds all that it starts."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import threading

from .protocol import Address

assert sys.platform == "win32"

from .job_object import CREATE_SUSPENDED, JobObject  # noqa: E402

_NO_ERROR_DIALOGS = 0x8003

# Inherited: a dialog would turn a crash into a timeout.
ctypes.WinDLL("kernel32").SetErrorMode(_NO_ERROR_DIALOGS)


class ProcessTree:
    """A worker with all its descendants, and the pipes to it."""

    def __init__(self, stem: str) -> None:
        self.events, self._its_events = os.pipe()
        self._its_orders, self.orders = os.pipe()
        self._process: subprocess.Popen[bytes] | None = None
        self._job = JobObject()

    def address(self, token: str) -> Address:
        return Address(token, None, None)

    def spawn(self, argv: list[str], variables: dict[str, str], directory: str) -> None:
        try:
            self._process = subprocess.Popen(
                argv,
                env=variables,
                cwd=directory,
                stdin=self._its_orders,
                stdout=self._its_events,
                stderr=self._its_events,
                creationflags=CREATE_SUSPENDED,
            )
        finally:
            os.close(self._its_events)
            os.close(self._its_orders)
        self._job.adopt(self._process)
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
        self._job.kill()

    def exit_code(self) -> int | None:
        return self._process.wait() if self._process else None

    def close(self) -> None:
        self._job.close()
