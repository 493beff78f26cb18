"""Finds out whether a disk is full, since a program that runs into one seldom says which."""

import contextlib
import errno
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from orchestrator.errors import FullDiskError, SetupError
from orchestrator.system.cache import cache_dir
from orchestrator.system.files import MEGABYTE

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
# As the system words it for uv, git, conda and compilers, which clean up before we can look.
_SAYS_NO_ROOM = re.compile(
    r"no space left on device|disk quota exceeded|not enough space on the disk", re.IGNORECASE
)


def _is_full(folder: Path) -> bool:
    """By writing, which also meets a quota and the end of the inodes."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(MEGABYTE))
    except OSError as error:
        return error.errno in NO_ROOM
    return False


def _existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())


def full_disk_error(path: Path, said: str = "") -> FullDiskError:
    path = _existing(path.absolute()).resolve()
    disk = next((each for each in (path, *path.parents) if os.path.ismount(each)), path)
    cause = f"the disk {disk} is full"
    advice = "Free some space on that disk."
    if path.stat().st_dev == _existing(cache_dir()).stat().st_dev:
        cause += f", and it contains the cache {cache_dir()}"
        advice = (
            "Free some space, for example with `orchestrate cache prune --max-size SIZE`,"
            " or move the cache with ORCHESTRATOR_CACHE_DIR."
        )
    return FullDiskError(f"{cause}:\n{said}" if said else cause, advice)


def check_cache_has_room() -> None:
    if _is_full(cache_dir()):
        raise full_disk_error(cache_dir())


@contextlib.contextmanager
def naming_full_disk() -> Iterator[None]:
    """For work in the cache. An error that a full disk caused begins with that disk."""
    try:
        yield
    except FullDiskError:
        raise
    except (SetupError, OSError) as error:
        said = error.cause if isinstance(error, SetupError) else str(error)
        if folder := _full_folder(error, said):
            raise full_disk_error(folder, said) from None
        raise


def _full_folder(error: SetupError | OSError, said: str) -> Path | None:
    folders = [cache_dir()]
    with contextlib.suppress(OSError):
        folders.append(Path(tempfile.gettempdir()))
    if full := next(filter(_is_full, folders), None):
        return full
    if getattr(error, "errno", None) not in NO_ROOM and not _SAYS_NO_ROOM.search(said):
        return None
    # Docker's own disk, for one, is neither of these.
    named = [folder for folder in folders if str(folder) in said]
    if named or isinstance(error, OSError):
        return (named or folders)[0]
    return None
