"""Finds the run folders below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

_DEPTH = 4


def run_folders(path: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """The path itself if it is one. What lies inside a run folder is not searched."""
    if path.name == "run.json" and path.is_file():
        yield path.parent
    elif (path / "run.json").is_file():
        yield path
    elif depth and path.is_dir():
        with os.scandir(path) as entries:
            names = sorted(each.name for each in entries if each.is_dir())
        for name in names:
            if not name.startswith("."):
                yield from run_folders(path / name, depth - 1)
