"""Finds a Python, and asks it what it is."""

import json
import os
import platform
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.cell import EnvironmentSpec
from orchestrator.model.environment import AGENT, Interpreter, Launcher
from orchestrator.model.lock import Platform
from orchestrator.model.ports import Notify
from orchestrator.model.versions import in_range
from orchestrator.system import conda
from orchestrator.system.cache import CacheEntry, bytecode_dir
from orchestrator.system.processes import TIMED_OUT
from orchestrator.system.uv import Uv

_SECONDS = 300


def describe(
    launcher: Launcher, python: str, variables: Mapping[str, str] | None = None
) -> Interpreter:
    chosen = {
        **(variables or launcher.base_variables()),
        "PYTHONPYCACHEPREFIX": str(bytecode_dir()),
    }
    argv = [python, str(AGENT), "describe"]
    answer = launcher.run(argv, chosen, timeout=_SECONDS)
    if answer.code not in (0, TIMED_OUT):
        # The bytecode that it needs for its own start may be cut. `-I` does without the cache's.
        repair = [python, "-I", "-S", "-B", str(AGENT), "cut_bytecode", str(bytecode_dir())]
        launcher.run(repair, chosen, timeout=_SECONDS)
        answer = launcher.run(argv, chosen, timeout=_SECONDS)
    try:
        return Interpreter(**json.loads(answer.stdout.splitlines()[-1]))
    except (IndexError, ValueError, TypeError):
        raise SetupError(
            f"{python} does not run as Python 3.9 or later:\n{answer.complaint}"
        ) from None


def check_python(interpreter: Interpreter, spec: EnvironmentSpec, whose: str) -> None:
    if spec.python and not in_range(interpreter.version, spec.python):
        raise SetupError(f"python: wanted {spec.python}, found {interpreter.version} in {whose}")


def python_in(prefix: Path) -> str:
    """The Python of a venv or a conda environment that exists."""
    if sys.platform == "win32":
        is_conda = (prefix / "conda-meta").is_dir()
        return str(prefix / ("python.exe" if is_conda else "Scripts/python.exe"))
    return str(prefix / "bin" / "python")


def base_python(
    wanted: Platform,
    spec: EnvironmentSpec,
    base: Path,
    uv: Uv,
    held: ExitStack,
    say: Notify,
) -> str:
    """A Python to make a venv from: ours, one on this host, or else one from conda."""
    version = spec.python or wanted.python
    if in_range(platform.python_version(), version):
        return os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    found = uv.call(
        ["python", "find", "--system", "--no-project", "--no-python-downloads", version]
    )
    if found.code == 0:
        return os.path.realpath(found.text.strip())
    entry = CacheEntry("pythons", f"{version}-{wanted.arch}")
    held.enter_context(entry.shared())
    with entry.exclusive():
        if not entry.is_ready:
            say(
                f"this host has no Python {version}, so that version is installed from"
                f" {', '.join(spec.channels)}"
            )
            entry.clear()
            try:
                packages = conda.solve(
                    [f"python={version}"], spec.channels, wanted, base, uv.offline
                )
                conda.install(packages, entry.path, base, uv.offline)
            except SetupError as error:
                raise SetupError(
                    f"this host has no Python {version}, and {error.cause}",
                    f"Put python{version} on PATH, or change `python`.",
                ) from None
            entry.mark_ready(f"Python {version}")
    return python_in(entry.path)
