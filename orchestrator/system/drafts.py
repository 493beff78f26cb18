"""The `.part` files that a file is written to before it gets its name, and those that a kill left.

On POSIX a writer holds a lock on its draft. Windows does not delete a file that is open.
"""

import contextlib
import os
import re
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

_NAME = re.compile(r"\.[0-9a-f]{12}\.part")


@contextlib.contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A new path, which no other process removes. Whatever is there in the end is removed."""
    remove_abandoned_drafts(folder)
    with contextlib.ExitStack() as held:
        while not _claim(draft := folder / f".{uuid.uuid4().hex[:12]}.part", held):
            pass
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def remove_abandoned_drafts(folder: Path, is_deep: bool = False) -> None:
    for parent, _, names in os.walk(folder):
        for name in filter(_NAME.fullmatch, names):
            with contextlib.suppress(OSError):
                _remove_if_abandoned(Path(parent, name))
        if not is_deep:
            return


if sys.platform == "win32":
    # A writer must close its draft a moment before it can rename it.
    _RENAME_SECONDS = 10

    def _claim(draft: Path, held: contextlib.ExitStack) -> bool:
        return True

    def _remove_if_abandoned(draft: Path) -> None:
        if time.time() - draft.stat().st_mtime > _RENAME_SECONDS:
            draft.unlink()

else:
    import fcntl

    def _claim(draft: Path, held: contextlib.ExitStack) -> bool:
        """False if another process removed it before it was locked."""
        file = held.enter_context(open(draft, "xb"))  # noqa: SIM115
        with contextlib.suppress(OSError):  # without locks, nobody else gets one either
            fcntl.flock(file, fcntl.LOCK_EX)
        return draft.exists()

    def _remove_if_abandoned(draft: Path) -> None:
        with open(draft, "r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()
