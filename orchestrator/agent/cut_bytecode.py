"""Keeps cut bytecode out of the cache, and removes what has got there.

On a full disk Python writes half a `.pyc` file without noticing. Every later import of that module
then fails. This module imports little, since any module's bytecode may be the cut one.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
import time
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER

_HEADER_BYTES, _BLOCK_BYTES = 16, 4096
_CLOCK_STEP_NS, _DRAFT_AGE_NS = 10**9, 3600 * 10**9
# Its time says up to when the files beside it have been read by a Python of this kind.
_STAMP = f".checked-{MAGIC_NUMBER.hex()}"


def write_only_whole() -> None:
    """From now on, this process keeps a `.pyc` file only if all of it was written."""
    write = SourceFileLoader.set_data

    def set_data(self: SourceFileLoader, path: str, data: bytes, **options: int) -> None:
        write(self, draft := f"{path}.{os.getpid()}-{id(data)}", data, **options)
        with contextlib.suppress(OSError):
            if os.path.getsize(draft) == len(data):
                os.replace(draft, path)
            else:
                os.unlink(draft)

    SourceFileLoader.set_data = set_data  # type: ignore[method-assign, assignment]


def remove_cut(top: str) -> None:
    """`top` is the cache's bytecode folder. A file is read only once after each change."""
    environments = os.path.join(os.path.dirname(top), "environments")
    began = time.time_ns()
    # Each folder mirrors one of sources, without its drive.
    folders = [(top, os.sep)]
    while folders:
        folder, source = folders.pop()
        with contextlib.suppress(OSError):
            with os.scandir(folder) as listing:
                entries = list(listing)
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    inner = os.path.join(source, entry.name)
                    is_another = _is_same(source, environments) and not _is_same(inner, sys.prefix)
                    if not is_another and (sys.platform == "win32" or os.path.exists(inner)):
                        folders.append((entry.path, inner))
            _check(folder, entries, began)


def _is_same(mirrored: str, path: str) -> bool:
    return mirrored == os.path.splitdrive(path)[1]


def _check(folder: str, entries: list[os.DirEntry[str]], began: int) -> None:
    checked = newest = next((e.stat().st_mtime_ns for e in entries if e.name == _STAMP), 0)
    for entry in entries:
        if ".pyc" not in entry.name:
            continue
        with contextlib.suppress(FileNotFoundError):
            state = entry.stat()
            changed = max(state.st_mtime_ns, state.st_ctime_ns)
            if not entry.name.endswith(".pyc"):
                if began - changed > _DRAFT_AGE_NS:  # the draft of a process that was killed
                    os.unlink(entry.path)
            elif changed > checked:
                newest = max(newest, changed)
                if not _is_whole(entry.path):
                    os.unlink(entry.path)
    if newest > checked:
        # A file that came just after the listing may carry the same time as the newest in it.
        newest = min(newest, began - _CLOCK_STEP_NS)
        with open(stamp := os.path.join(folder, _STAMP), "wb"):
            os.utime(stamp, ns=(newest, newest))


def _is_whole(path: str) -> bool:
    with open(path, "rb") as file:
        content = file.read()
    if not content.startswith(MAGIC_NUMBER):
        # Only its own Python can read it. But a disk runs out at the end of a block.
        return len(content) % _BLOCK_BYTES != 0
    try:
        marshal.loads(content[_HEADER_BYTES:])
    except (EOFError, ValueError, TypeError):
        return False
    return True


def main() -> None:
    remove_cut(sys.argv[2])
