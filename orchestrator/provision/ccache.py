"""Sends a build's compiler calls through ccache or sccache, whichever is on its PATH."""

import contextlib
import json
import os
import re
import shlex
import socket
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import Interrupted
from orchestrator.model.environment import Launcher
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.system.cache import CacheEntry
from orchestrator.system.files import remove

_TOOLS = ("ccache", "sccache")
_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_LAUNCHERS = [f"CMAKE_{each}_COMPILER_LAUNCHER" for each in ("C", "CXX", "CUDA", "HIP", "SYCL")]
# Runs where the build will. setuptools calls the compilers that its Python was built with.
_FIND = """
import json, os, shutil, sys, sysconfig
own = [(sysconfig.get_config_var(name) or "cc").split()[0] for name in ("CC", "CXX")]
paths = {name: shutil.which(name) for name in sys.argv[1:] + own if "/" not in name}
print(json.dumps({n: [p, os.path.realpath(p), os.path.getmtime(p)] for n, p in paths.items() if p}))
"""
# sccache takes this script for the compiler when CMake or torch launch it, and hashes its text.
_SCCACHE_SCRIPT = """#!/bin/sh
# {modified}
read -r parent < /proc/$PPID/comm
[ "$parent" = sccache ] && exec {compiler} "$@"
exec {sccache} {compiler} "$@"
"""


class _Program(NamedTuple):
    path: str
    real_path: str
    modified: float


@contextlib.contextmanager
def caching_compilers(
    launcher: Launcher, python: str, variables: Mapping[str, str], folder: Path
) -> Iterator[dict[str, str]]:
    """Gives the build's variables. `folder` holds both its checkouts and its environment."""
    own = dict(variables)
    if isinstance(launcher, LocalLauncher):
        own = {n: v for n, v in os.environ.items() if re.match("S?CCACHE_", n)} | own
    programs = {} if own.keys() & _LAUNCHERS else _find(launcher, python, own)
    if (tool := next((name for name in _TOOLS if name in programs), None)) is None:
        yield own
        return
    entry, program = CacheEntry("objects", tool), programs[tool].path
    ours = dict.fromkeys(_LAUNCHERS, program) | {f"{tool.upper()}_DIR": str(entry.path)}
    if tool == "ccache":  # builds that overlap have different folders, and still share objects
        ours |= {"CCACHE_BASEDIR": str(folder), "CCACHE_NOHASHDIR": "1"}
    else:  # a server that runs already has its own cache, and perhaps other files
        ours["SCCACHE_SERVER_PORT"] = str(_free_port())
    chosen = ours | own
    if sys.platform == "linux" or (sys.platform == "darwin" and tool == "ccache"):
        _stand_in_for_compilers(folder / "bin", tool, programs)
        chosen["PATH"] = os.pathsep.join([str(folder / "bin"), own["PATH"]])
    with entry.shared():
        if not entry.is_ready:
            entry.path.mkdir(exist_ok=True)
            entry.mark_ready(f"what {tool} keeps of builds")
        try:
            yield chosen
        finally:
            if tool == "sccache" and "SCCACHE_SERVER_PORT" not in own:
                with contextlib.suppress(Interrupted):  # it then ends with the build
                    launcher.run([program, "--stop-server"], chosen, timeout=60)


def _find(launcher: Launcher, python: str, variables: Mapping[str, str]) -> dict[str, _Program]:
    answer = launcher.run([python, "-I", "-c", _FIND, *_TOOLS, *_COMPILERS], variables)
    found = {} if answer.code else json.loads(answer.stdout.splitlines()[-1])
    return {name: _Program(*each) for name, each in found.items()}


def _stand_in_for_compilers(folder: Path, tool: str, programs: Mapping[str, _Program]) -> None:
    """setuptools knows no launcher, and torch takes `CXX="ccache g++"` for an unknown compiler."""
    remove(folder)
    folder.mkdir()
    for name, compiler in programs.items():
        if name in _TOOLS or Path(compiler.real_path).name in _TOOLS:
            continue
        if tool == "ccache":
            (folder / name).symlink_to(programs[tool].path)
        else:
            script = _SCCACHE_SCRIPT.format(
                modified=compiler.modified,
                compiler=shlex.quote(compiler.path),
                sccache=shlex.quote(programs[tool].path),
            )
            (folder / name).write_text(script, encoding="utf-8")
            (folder / name).chmod(0o755)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
