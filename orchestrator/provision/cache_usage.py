"""Sizes the cache, and prunes what is not in use."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

from orchestrator.system.cache import CacheEntry, cache_dir, try_lock
from orchestrator.system.drafts import remove_abandoned_drafts
from orchestrator.system.files import remove
from orchestrator.system.scratch import remove_abandoned_scratch, scratch_dir

# Wheels last: all else can be made again, but a nightly may be gone from its index.
AREAS = (
    *("checkouts", "environments", "compiled", "builds", "build-folders", "objects"),
    *("pythons", "repositories", "conda", "uv", "wheels"),
)
_SCRATCH_SECONDS = 2 * 24 * 3600


@dataclass(frozen=True)
class CacheUsage:
    """The size and the last use of one entry of the cache."""

    area: str
    entry: CacheEntry
    label: str
    size: int
    used: float


def _size(folder: Path) -> int:
    """A file that is linked into several entries is shared out among them."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                state = os.lstat(os.path.join(parent, name))
                total += state.st_size // max(state.st_nlink, 1)
    return total


def _usage(area: str, entry: CacheEntry) -> CacheUsage:
    ready, used = entry.state / "ready", entry.state / "used"
    label = ready.read_text(encoding="utf-8") if ready.exists() else entry.path.name
    size = _size(entry.path) + _size(entry.bytecode)
    return CacheUsage(
        area, entry, label, size, (used if used.exists() else entry.path).stat().st_mtime
    )


def cache_usage() -> list[CacheUsage]:
    return [
        _usage(area, CacheEntry(area, path.name))
        for area in AREAS
        for path in sorted((cache_dir() / area).glob("[!.]*"))
    ]


def prune(
    older_than: float | None, max_size: int | None
) -> tuple[list[CacheUsage], list[CacheUsage]]:
    """Removes the least recently used first. Returns what went, and what had to stay."""
    usage = sorted(cache_usage(), key=lambda each: (each.area == "wheels", each.used))
    total, removed, in_use = (
        sum(each.size for each in usage),
        list[CacheUsage](),
        list[CacheUsage](),
    )
    for each in usage:
        is_old = older_than is not None and time.time() - each.used > older_than
        # A size of 0 also takes the entries that are empty.
        if is_old or max_size == 0 or (max_size is not None and total > max_size):
            is_removed = _remove(each.entry)
            (removed if is_removed else in_use).append(each)
            total -= each.size * is_removed
    _remove_leftovers()
    return removed, in_use


def _remove_leftovers() -> None:
    """Of runs that were killed."""
    remove_abandoned_scratch()
    for folder in scratch_dir().glob("tmp*"):  # the first release's, which have no lock
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _SCRATCH_SECONDS:
                remove(folder)
    for folder in (cache_dir() / "memos", *cache_dir().glob("*/.state")):
        remove_abandoned_drafts(folder, is_deep=True)


def _remove(entry: CacheEntry) -> bool:
    if (lock := try_lock(entry.state / "lock")) is None:
        return False
    try:
        if entry.has_users():
            return False
        entry.clear()
        # The lock's own file stays, since another run may be waiting on it.
        for file in entry.state.iterdir():
            if file.name != "lock":
                remove(file)
        return True
    finally:
        lock.release()
