"""The places in a reproducer that can name something on one machine."""

import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from orchestrator.model.reproducer import Reproducer

PathRole = Literal["file", "script", "folder", "context", "fixed"]
"""A `script` may depend on where it lies. A `context` brings its folder. `fixed` never travels."""

_PLACES: dict[str, PathRole] = {
    "suite.dir": "folder",
    "environment.sources.*.patches": "file",
    "environment.requirements": "file",
    "environment.activate": "script",
    "backends.*.devices": "script",
    "backends.*.devices.command": "script",
    "backends.*.driver": "script",
    "backends.*.driver.command": "script",
    "backends.*.health": "script",
    "environment.dockerfile": "context",
    "environment.torch.wheel": "file",
    "environment.triton": "file",
    "environment.packages": "file",
    "lock.packages.*.url": "file",
    "environment.torch.index": "fixed",
    "lock.packages.*.index": "fixed",
    "environment.sources.*.url": "fixed",
    "environment.interpreter": "fixed",
    "environment.channels": "fixed",
    "environment.container.mounts": "fixed",
    "environment.env.*": "fixed",
    "suite.env.*": "fixed",
    "suite.args": "fixed",
    "suite.command": "fixed",
    "suite.params.*.*": "fixed",
}


def is_absolute(text: str) -> bool:
    """On whichever system it was written."""
    return text.startswith("/") or PureWindowsPath(text).is_absolute()


def with_paths(
    reproducer: Reproducer, base: Path, change: Callable[[str, PathRole], str]
) -> Reproducer:
    """Changes each absolute path, and each of the lock's, which start from `base`."""

    def changed(tree: Any, steps: list[str], place: str) -> Any:
        if isinstance(tree, list):
            return [changed(item, steps, place) for item in tree]
        if isinstance(tree, dict) and steps:
            return {
                key: changed(value, steps[1:], place) if steps[0] in (key, "*") else value
                for key, value in tree.items()
            }
        if steps or not isinstance(tree, str):
            return tree
        if place.startswith("lock.") and "://" not in tree and not is_absolute(tree):
            tree = os.path.abspath(base / tree)
        return change(tree, _PLACES[place]) if is_absolute(tree) else tree

    tree = reproducer.stored()
    for place in _PLACES:
        tree = changed(tree, place.split("."), place)
    return Reproducer.model_validate(tree)


def moved(reproducer: Reproducer, matrix: str, tops: list[Path]) -> tuple[Reproducer, Path]:
    """For a run from another machine: follows its matrix to where it lies under one of `tops`."""
    parts = PureWindowsPath(matrix).parts
    found = (
        (cut, top)
        for cut in range(1, len(parts))
        for top in tops
        if top.joinpath(*parts[cut:]).is_file()
    )
    if os.path.isfile(matrix) or (place := next(found, None)) is None:
        return reproducer, Path(matrix)
    cut, top = place
    here = top.joinpath(*parts[cut:])

    def follow(path: str, role: PathRole) -> str:
        own = PureWindowsPath(path).parts
        shared = next(
            (n for n, (a, b) in enumerate(zip(own, parts[:cut], strict=False)) if a != b), cut
        )
        near = os.path.normpath(top.joinpath(*[".."] * (cut - shared), *own[shared:]))
        return (
            near if shared == cut or (not os.path.exists(path) and os.path.exists(near)) else path
        )

    return with_paths(reproducer, here.parent, follow), here
