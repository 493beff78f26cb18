"""A worker's connection to the supervisor.

Functions are bound at import, because tests patch `os`.
"""

from __future__ import annotations

import contextlib
import os
from os import O_RDONLY, O_WRONLY, _exit, dup2, fstat, getpid, read, write
from os import open as open_path

from . import frames
from .protocol import Address, Event, Order, decode


class _Descriptor:
    """A descriptor that is opened again when a test has closed or replaced it."""

    def __init__(self, path: str | None, flags: int, inherited: int) -> None:
        self._path, self._flags = path, flags
        self._number = open_path(path, flags) if path else os.dup(inherited)
        self.inode = fstat(self._number).st_ino

    def number(self) -> int:
        try:
            if fstat(self._number).st_ino == self.inode:
                return self._number
        except OSError:
            pass
        if self._path is None:
            _exit(70)
        self._number = open_path(self._path, self._flags)
        return self._number


class Channel:
    """Sends a worker's events and reads its orders, whatever a test did to its descriptors."""

    def __init__(self, address: Address) -> None:
        self._token = address.token
        self._events = _Descriptor(address.events, O_WRONLY, 1)
        self._orders = _Descriptor(address.orders, O_RDONLY, 0)
        self._unread = b""
        self.owner = getpid()

    @property
    def descriptor(self) -> int:
        return self._events.number()

    def send(self, event: Event) -> None:
        if getpid() != self.owner:
            _exit(0)  # a test forked, and its child came back into the runner
        for frame in frames.encode(self._token, event):
            write(self.descriptor, frame)

    def print(self, output: bytes) -> None:
        while output:
            output = output[write(self.descriptor, output) :]

    def receive(self) -> Order:
        while b"\n" not in self._unread:
            chunk = read(self._orders.number(), 1 << 20)
            if not chunk:
                _exit(0)
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        order: Order = decode(line.decode())
        return order

    def reclaim_output(self) -> None:
        """Undoes whatever an earlier test did to descriptors 1 and 2."""
        descriptor = self.descriptor
        dup2(descriptor, 1)
        dup2(descriptor, 2)

    def hand_over(self, successor: Channel) -> None:
        """After a fork: every copy of the parent's output, such as a log handler's, follows."""
        os.close(self._orders.number())
        ours = fstat(self.descriptor)
        for number in map(int, os.listdir("/proc/self/fd")):
            with contextlib.suppress(OSError):
                if os.path.samestat(fstat(number), ours):
                    dup2(successor.descriptor, number, os.get_inheritable(number))
