"""Compiles bytecode ahead, so that a new environment's first imports need not wait for it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from orchestrator.model.environment import AGENT, Interpreter, Launcher
from orchestrator.system.cache import bytecode_dir, bytecode_of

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
    is_compiled = bytecode_of(torch).exists()
    return [] if is_compiled or "torch" not in interpreter.packages else ["torch", "numpy", _OPINFO]


def inherit_bytecode(older: Path, new: Path) -> None:
    """For the modules that uv or conda has linked into both environments as the same file."""
    given, wanted = bytecode_of(older), bytecode_of(new)
    for folder, _, names in os.walk(given):
        inner = os.path.relpath(folder, given)
        # Unlike Python, pytest would keep the older path in the modules that it has rewritten.
        for name in (each for each in names if each.endswith(".pyc") and "-pytest-" not in each):
            source = f"{inner}/{name.partition('.')[0]}.py"
            with suppress(OSError):
                if os.path.samefile(f"{older}/{source}", f"{new}/{source}"):
                    os.makedirs(f"{wanted}/{inner}", exist_ok=True)
                    os.link(f"{folder}/{name}", f"{wanted}/{inner}/{name}")


@contextmanager
def compiling_ahead(launcher: Launcher, python: str, modules: Sequence[str]) -> Iterator[None]:
    if not modules:
        yield
        return
    argv = [python, "-I", "-X", f"pycache_prefix={bytecode_dir()}", str(AGENT), "compile_ahead"]
    with closing(launcher.connect([*argv, *modules], launcher.base_variables())):
        yield
