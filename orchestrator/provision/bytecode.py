"""Compiles bytecode ahead, so that a new environment's first imports need not wait for it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from orchestrator.model.environment import AGENT, Interpreter, Launcher
from orchestrator.system.cache import CacheEntry, bytecode_dir

STANDARD_LIBRARY = (
    *("importlib.metadata", "unittest.mock", "argparse", "json", "ctypes", "subprocess", "pdb"),
    *("logging", "platform", "queue", "tempfile", "uuid", "dataclasses", "xml.etree.ElementTree"),
    *("multiprocessing.reduction", "tarfile", "pickletools", "_pydecimal", "sysconfig"),
)
"""The heavy parts of it that pytest and torch import."""
_OPINFO = "torch.testing._internal.common_methods_invocations"


def lacking_bytecode(interpreter: Interpreter) -> list[str]:
    """The modules worth compiling ahead, if this torch has never been imported."""
    torch = Path(interpreter.site_packages, "torch")
    is_compiled = (bytecode_dir() / torch.relative_to(torch.anchor)).exists()
    return [] if is_compiled or "torch" not in interpreter.packages else ["torch", "numpy", _OPINFO]


def inherit_bytecode(older: CacheEntry, new: CacheEntry) -> None:
    """For the modules that uv has linked into both environments, so that they are the same file."""
    for folder, _, names in os.walk(older.bytecode):
        inner = os.path.relpath(folder, older.bytecode)
        # Unlike Python, pytest would keep the older path in the modules that it has rewritten.
        for name in (each for each in names if each.endswith(".pyc") and "-pytest-" not in each):
            source = f"{inner}/{name.partition('.')[0]}.py"
            with suppress(OSError):
                if os.path.samefile(f"{older.path}/{source}", f"{new.path}/{source}"):
                    os.makedirs(f"{new.bytecode}/{inner}", exist_ok=True)
                    os.link(f"{folder}/{name}", f"{new.bytecode}/{inner}/{name}")


@contextmanager
def compiling_ahead(launcher: Launcher, python: str, modules: Sequence[str]) -> Iterator[None]:
    if not modules:
        yield
        return
    argv = [python, "-I", "-X", f"pycache_prefix={bytecode_dir()}", str(AGENT), "compile_ahead"]
    with closing(launcher.connect([*argv, *modules], launcher.base_variables())):
        yield
