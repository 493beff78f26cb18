"""Notices that a job's part of the cache was deleted under it, and takes back what that caused."""

import os
from collections.abc import Iterable
from pathlib import Path

from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.ports import Journal
from orchestrator.system.cache import cache_dir


class CacheWatch:
    """Watches those of the paths that lie in the cache."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        cache = cache_dir()
        self._inodes = {path: _inode(path) for path in map(Path, paths) if cache in path.parents}

    def loss(self) -> str | None:
        """Another run may have built the path again, so it must also be the same file."""
        for path, inode in self._inodes.items():
            if inode is None or _inode(path) != inode:
                return f"{path} was deleted from the cache during the run; `resume` builds it again"
        return None


def _inode(path: Path) -> int | None:
    try:
        return os.lstat(path).st_ino
    except FileNotFoundError:
        return None


def void_results(past: JobRecord, now: JobRecord, journal: Journal) -> None:
    """Nobody knows when the deletion began, so of this session only the passes stand."""
    for name, file in now.files.items():
        before = past.files.get(name, FileRecord())
        for test, attempts in file.attempts.items():
            if attempts[-1].outcome != "passed" and not before.is_settled(test):
                journal.voided(name, test)
        if before.tests is None and file.tests is not None:
            journal.doubted(name, True)  # its list of tests may be short too
