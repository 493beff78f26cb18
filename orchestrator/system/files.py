"""Reading users' files within limits, and writing ours whole or not at all."""

import codecs
import contextlib
import hashlib
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from orchestrator.errors import InputError
from orchestrator.system.drafts import draft_in

MEGABYTE = 1024 * 1024
UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
"""The codec for each BOM. PowerShell's `>` writes the first."""
_FORBIDDEN_ON_WINDOWS = re.compile(
    r'[<>:"/\\|?*%\x00-\x1f]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).', re.IGNORECASE
)


def read_limited(path: Path, limit_mb: int = 5) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit_mb * MEGABYTE + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > limit_mb * MEGABYTE:
        raise InputError(f"{path}: is larger than the limit of {limit_mb} MB")
    return content


def as_text(content: bytes, name: object) -> str:
    text = content.decode("utf-16" if content[:2] in UTF_16 else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(
            f"{name}: is binary, or text in an encoding that is not read",
            "Save it as UTF-8, or as UTF-16 with a BOM.",
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit_mb: int = 5) -> str:
    return as_text(read_limited(path, limit_mb), path)


@contextlib.contextmanager
def replacing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    if path.is_dir():
        raise InputError(f"{path} is a folder", "Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    text = {} if "b" in mode else {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    with draft_in(path.parent) as draft:
        with open(draft, mode, **text) as file:  # type: ignore[call-overload]
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def sha256_of(path: Path) -> str:
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(MEGABYTE):
            hasher.update(block)
    return hasher.hexdigest()


def file_name(name: str) -> str:
    """Percent-encodes what Windows forbids. A very long name ends in a digest."""
    encoded = _FORBIDDEN_ON_WINDOWS.sub(lambda match: f"%{ord(match[0]):02X}", name)
    if len(raw := encoded.encode()) <= 200:
        return encoded
    return f"{raw[:180].decode(errors='ignore')}~{hashlib.sha256(raw).hexdigest()[:12]}"


def remove(path: Path) -> None:
    """Removes a file or a tree, even where it is read-only or deeper than Windows' usual limit."""

    def unprotect(_: Callable[..., object], failed: str, __: object) -> None:
        if not os.path.lexists(failed):
            return
        os.chmod(os.path.dirname(failed), stat.S_IRWXU)
        if not os.path.islink(failed):
            os.chmod(failed, stat.S_IRWXU)
        if os.path.isdir(failed) and not os.path.islink(failed):
            for name in os.listdir(failed):
                remove(Path(failed, name))
            os.rmdir(failed)
        else:
            os.unlink(failed)

    if sys.platform == "win32" and not str(path := path.absolute()).startswith("\\\\"):
        path = Path(f"\\\\?\\{path}")
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, onerror=unprotect)
    else:
        try:
            path.unlink(missing_ok=True)
        except PermissionError:
            unprotect(os.unlink, str(path), None)
