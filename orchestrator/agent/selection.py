"""Turns the entries of a suite's `tests` into files."""

from __future__ import annotations

import glob
import os


def relative(path: str | os.PathLike[str], directory: str) -> str:
    try:
        return os.path.relpath(path, directory).replace(os.sep, "/")
    except ValueError:  # on another drive
        return os.fspath(path).replace(os.sep, "/")


def expand(entry: str) -> list[str]:
    """The paths that an entry names: itself, or its matches if it is a pattern."""
    if os.path.exists(entry):
        return [entry]
    return sorted(path.replace(os.sep, "/") for path in glob.glob(entry, recursive=True))


def sizes(files: list[str]) -> dict[str, int]:
    return {file: os.path.getsize(file) for file in files}
