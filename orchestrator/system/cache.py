"""The cache: entries that are built once, trusted only when whole, and never pruned in use."""

import contextlib
import functools
import itertools
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from orchestrator.model.base import digest
from orchestrator.system import stop_flag
from orchestrator.system.files import remove, write_text
from orchestrator.system.work_locks import guarding_work


def cache_dir() -> Path:
    return _cache_dir(os.environ.get("ORCHESTRATOR_CACHE_DIR"))


@functools.cache
def _cache_dir(chosen: str | None) -> Path:
    default = user_cache_path("orchestrate", appauthor=False, opinion=False)
    return (Path(chosen).expanduser() if chosen else default).resolve()


def bytecode_dir() -> Path:
    return cache_dir() / "bytecode"


def bytecode_of(folder: Path) -> Path:
    return bytecode_dir() / folder.relative_to(folder.anchor)


def try_lock(path: Path) -> FileLock | None:
    """The system drops such a lock when its process dies, so none is ever stale."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


@contextlib.contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    if (lock := try_lock(path)) is None:
        on_wait()
        while (lock := try_lock(path)) is None:
            stop_flag.check()
            time.sleep(0.05)
    with holding(lock):
        yield


@contextlib.contextmanager
def holding(lock: FileLock) -> Iterator[None]:
    """For a lock that is taken, and under which programs may be started."""
    try:
        with guarding_work(lock):
            yield
    finally:
        lock.release()


class CacheEntry:
    """A folder in the cache. Its state lies beside it, out of the reach of tests."""

    def __init__(self, area: str, key: str) -> None:
        self.path = cache_dir() / area / key
        self.state = cache_dir() / area / ".state" / key
        self.bytecode = bytecode_of(self.path)

    @property
    def is_ready(self) -> bool:
        return (self.state / "ready").exists() and self.path.exists()

    def mark_ready(self, label: str) -> None:
        write_text(self.state / "ready", label)

    def clear(self) -> None:
        (self.state / "ready").unlink(missing_ok=True)
        remove(self.path)
        remove(self.bytecode)

    @contextlib.contextmanager
    def exclusive(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        with locked(self.state / "lock", on_wait):
            self.touch()
            yield

    def touch(self) -> None:
        (self.state / "used").touch()

    @contextlib.contextmanager
    def shared(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Keeps the entry from being pruned. Any number of runs can use it at once."""
        claim = self.state / f"user-{uuid.uuid4().hex}"
        with contextlib.ExitStack() as held:
            held.callback(claim.unlink, missing_ok=True)
            with self.exclusive(on_wait):
                held.enter_context(locked(claim))
            yield

    def has_users(self) -> bool:
        for claim in self.state.glob("user-*"):
            if (lock := try_lock(claim)) is None:
                return True
            lock.release()
            claim.unlink(missing_ok=True)
        return False


@contextlib.contextmanager
def free_copy(area: str, key: str) -> Iterator[CacheEntry]:
    """The first numbered copy of an entry that nobody holds."""
    for copy in itertools.count():
        entry = CacheEntry(area, f"{key}-{copy}")
        if lock := try_lock(entry.state / "lock"):
            with holding(lock):
                entry.touch()
                yield entry
            return


class Memo:
    """Something small that is useful to remember, and harmless to lose."""

    def __init__(self, topic: str, key: object) -> None:
        self._path = cache_dir() / "memos" / topic / f"{digest(key)}.json"

    def read(self) -> Any:
        try:
            return json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return None

    def write(self, value: object) -> None:
        if value != self.read():
            with contextlib.suppress(OSError):
                write_text(self._path, json.dumps(value))
