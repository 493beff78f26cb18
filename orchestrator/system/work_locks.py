"""The locks that must stay taken for as long as a program of this process may be running."""

import contextlib
import threading
from collections.abc import Iterator

from filelock import FileLock

_changing = threading.RLock()
_descriptors: dict[FileLock, int] = {}


@contextlib.contextmanager
def guarding_work(lock: FileLock) -> Iterator[None]:
    """If this process dies in here, the lock stays taken until its programs have ended too."""
    descriptor = lock._context.lock_file_fd  # filelock has no public name for it
    assert descriptor is not None
    with _changing:
        _descriptors[lock] = descriptor
    try:
        yield
    finally:
        with _changing:
            del _descriptors[lock]


@contextlib.contextmanager
def work_locks() -> Iterator[list[int]]:
    """The descriptors of those locks, the newest first. None is closed in here."""
    with _changing:
        yield list(reversed(_descriptors.values()))
