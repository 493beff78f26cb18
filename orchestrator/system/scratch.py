"""Folders for a moment's work. They lie inside the cache, where a container sees them too."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

from orchestrator.system.cache import cache_dir, locked, try_lock
from orchestrator.system.files import remove


def scratch_dir() -> Path:
    return cache_dir() / "scratch"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    remove_abandoned_scratch()
    folder = scratch_dir() / f"work-{uuid.uuid4().hex[:12]}"
    try:
        with locked(_lock_of(folder)):
            folder.mkdir(mode=0o700)
            yield folder
    finally:
        _discard(folder)


def remove_abandoned_scratch() -> None:
    """Its lock is taken before a folder is made, so a free lock means that the owner is gone."""
    for folder in scratch_dir().glob("work-*"):
        with contextlib.suppress(OSError):
            if lock := try_lock(_lock_of(folder)):
                lock.release()
                _discard(folder)


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f"lock-{folder.name}")


def _discard(folder: Path) -> None:
    for path in (folder, _lock_of(folder)):
        with contextlib.suppress(OSError):
            remove(path)
