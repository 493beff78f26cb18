"""Compiles, on idle cores, what importing the named modules will load. It imports none of them.

It goes backwards, so that it meets a process that is importing them instead of racing it.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader

# Only unindented ones: the others are conditional, or wait for a call.
_IMPORT = re.compile(r"(?m)^(?:import ([\w.]+)|from (\.*)([\w.]*) import (\([^)]*\)|.*))")


def _source(module: str) -> str | None:
    for folder in sys.path:
        stem = os.path.join(folder, *module.split("."))
        for path in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
            if os.path.isfile(path):
                return path
    return None


def loaded_by(module: str, seen: set[str]) -> Iterator[str]:
    """Source files, in about the order in which Python would read them."""
    if not module or module in seen:
        return
    seen.add(module)
    yield from loaded_by(module.rpartition(".")[0], seen)
    if (path := _source(module)) is None:
        return
    yield path
    is_package = path.endswith("__init__.py")
    package = module.split(".") if is_package else module.split(".")[:-1]
    with open(path, encoding="utf-8", errors="replace") as file:
        imports = _IMPORT.findall(file.read())
    for plain, dots, named, members in imports:
        above = package[: len(package) + 1 - len(dots)] if dots else []
        parent = plain or ".".join(filter(None, [*above, named]))
        yield from loaded_by(parent, seen)
        for member in re.findall(r"(?<![\w#] )\b[a-z_]\w*", members) if members else ():
            yield from loaded_by(f"{parent}.{member}", seen)


def _compile(modules: list[str]) -> None:
    seen: set[str] = set()
    with contextlib.suppress(OSError, RecursionError):
        for module in modules:
            for path in reversed(list(loaded_by(module, seen))):
                # As an import does it, and not with compileall, which could write a cut file.
                with contextlib.suppress(SyntaxError, ValueError, EOFError):
                    SourceFileLoader(module, path).get_code(module)
    os._exit(0)


def main() -> None:
    if sys.platform != "win32":
        os.nice(19)
    threading.Thread(target=_compile, args=(sys.argv[2:],), daemon=True).start()
    sys.stdin.buffer.read()
    os._exit(0)
