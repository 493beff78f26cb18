"""POSIX: the pipes to a worker, and ending it with all that it started.

The pipes are named, so that a forked worker can open its own and a test cannot close them for good.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import subprocess
import sys

from .protocol import Address

assert sys.platform != "win32"


class ProcessTree:
    """A worker with all its descendants, and the pipes to it."""

    def __init__(self, stem: str) -> None:
        self._paths = {name: f"{stem}.{name}" for name in ("events", "orders")}
        ends = []
        for path in self._paths.values():
            os.mkfifo(path, 0o600)
            reading = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            ends += [reading, os.open(path, os.O_WRONLY)]
            os.set_blocking(reading, True)
        # The worker's two ends stay open here until it has its own.
        self.events, self._its_events, self._its_orders, self.orders = ends
        self._holds_its_events = True
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                fcntl.fcntl(self.events, getattr(fcntl, "F_SETPIPE_SZ", 1031), 1 << 18)
        self._subreaper: int | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def address(self, token: str) -> Address:
        return Address(token, self._paths["events"], self._paths["orders"])

    def spawn(self, argv: list[str], variables: dict[str, str], directory: str) -> None:
        self._process = subprocess.Popen(
            argv,
            env=variables,
            cwd=directory,
            stdin=self._its_orders,
            stdout=self._its_events,
            stderr=self._its_events,
            start_new_session=True,
        )
        self.adopted_by(self._process.pid)

    def adopted_by(self, subreaper: int | None) -> None:
        self._subreaper = subreaper
        if self._holds_its_events:
            self._holds_its_events = False
            os.close(self._its_events)

    def wake(self) -> None:
        """A stopped process cannot print its stack."""
        self._signal(signal.SIGCONT)

    def kill(self) -> None:
        self._signal(signal.SIGTERM)
        self.wake()

    def _signal(self, number: int) -> None:
        if self._subreaper is not None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._subreaper, number)

    def is_orphaned(self) -> bool:
        """Whether the subreaper is gone. A detached process may keep the pipe open even so."""
        if self._process:
            return self._process.poll() is not None
        try:
            with open(f"/proc/{self._subreaper}/stat", "rb") as stat:
                return stat.read().rpartition(b")")[2].split()[:1] == [b"Z"]
        except (FileNotFoundError, ProcessLookupError):
            return self._subreaper is not None
        except OSError:
            return False

    def inject(self, frame: bytes) -> None:
        """Puts an event behind all that the worker has sent, unless the pipe is full or closed."""
        with contextlib.suppress(OSError):
            pipe = os.open(self._paths["events"], os.O_WRONLY | os.O_NONBLOCK)
            with open(pipe, "wb", buffering=0) as file:
                file.write(frame)

    def exit_code(self) -> int | None:
        """For a process that died before its subreaper could say how."""
        return self._process.wait() if self._process else None

    def close(self) -> None:
        self.adopted_by(None)
        os.close(self._its_orders)
        for path in self._paths.values():
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
