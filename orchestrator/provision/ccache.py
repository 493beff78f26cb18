"""Sends a build's compiler calls through ccache or sccache, whichever is on its PATH."""

import json
import os
import re
import shlex
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import Interrupted
from orchestrator.model.environment import Launcher
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.system.cache import CacheEntry, free_copy
from orchestrator.system.files import remove

_TOOLS = ("ccache", "sccache")
_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_LAUNCHERS = [f"CMAKE_{each}_COMPILER_LAUNCHER" for each in ("C", "CXX", "CUDA", "HIP", "SYCL")]
# Runs where the build will. setuptools calls CC and CXX, or else what its Python was built with.
_FIND = """
import json, os, shutil, sys, sysconfig
lines = [os.environ.get(name) or sysconfig.get_config_var(name) or "" for name in ("CC", "CXX")]
own = [word for line in lines for word in line.split()[:1]]
paths = {name: shutil.which(name) for name in sys.argv[1:] + own if "/" not in name}
print(json.dumps({n: [p, os.path.realpath(p), os.path.getmtime(p)] for n, p in paths.items() if p}))
"""
# When CMake launches it, sccache takes this script for the compiler, and hashes its text.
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


class _Counts(NamedTuple):
    hits: int = 0
    misses: int = 0


@dataclass(frozen=True)
class CachedCompilers:
    """The variables with which a build uses the compiler cache."""

    variables: dict[str, str]
    tool: str = ""
    count: Callable[[], _Counts] = _Counts

    def summary(self) -> str:
        """What the cache has spared the build so far, if it compiled anything."""
        hits, misses = self.count()
        return f"{self.tool} hits: {hits:,} of {hits + misses:,}" if hits + misses else ""


@contextmanager
def caching_compilers(
    launcher: Launcher, python: str, variables: Mapping[str, str], folder: Path
) -> Iterator[CachedCompilers]:
    """`folder` holds both the build's checkouts and its environment. Own settings win."""
    own = dict(variables)
    if isinstance(launcher, LocalLauncher):
        own = {n: v for n, v in os.environ.items() if re.match("S?CCACHE_", n)} | own
    programs = {} if own.keys() & _LAUNCHERS else _find(launcher, python, own)
    if (tool := next((name for name in _TOOLS if name in programs), None)) is None:
        yield CachedCompilers(own)
        return
    program, ours = programs[tool].path, dict.fromkeys(_LAUNCHERS, programs[tool].path)
    if sys.platform == "linux" or (sys.platform == "darwin" and tool == "ccache"):
        _stand_in_for_compilers(folder / "bin", tool, programs)
        own["PATH"] = os.pathsep.join([str(folder / "bin"), own["PATH"]])
        # By default ccache looks at the compiler's file, and a stand-in's never changes.
        ours["CCACHE_COMPILERCHECK"] = "%compiler% --version"
    with ExitStack() as held:
        if tool == "ccache":
            yield _ccache(ours | own, folder, held)
        else:
            yield _sccache(program, launcher, ours | own, held)


def _ccache(variables: dict[str, str], folder: Path, held: ExitStack) -> CachedCompilers:
    held.enter_context((entry := CacheEntry("objects", "ccache")).shared())
    (log := folder / "ccache.log").unlink(missing_ok=True)
    ours = {
        "CCACHE_DIR": _made(entry, "ccache"),
        "CCACHE_STATSLOG": str(log),
        # Builds that overlap have different folders, and still share objects.
        "CCACHE_BASEDIR": str(folder),
        "CCACHE_NOHASHDIR": "1",
    }

    def count() -> _Counts:
        lines = log.read_bytes().splitlines() if log.exists() else []
        hits = lines.count(b"direct_cache_hit") + lines.count(b"preprocessed_cache_hit")
        return _Counts(hits, lines.count(b"cache_miss"))

    return CachedCompilers(ours | variables, "ccache", count)


def _sccache(
    program: str, launcher: Launcher, variables: dict[str, str], held: ExitStack
) -> CachedCompilers:
    if variables.keys() & {"SCCACHE_SERVER_PORT", "SCCACHE_SERVER_UDS"}:  # the user's own server
        return CachedCompilers(variables, "sccache")
    # A server that runs already has another cache, and no two servers can share a folder.
    entry = held.enter_context(free_copy("objects", "sccache"))
    ours = {"SCCACHE_DIR": _made(entry, "sccache"), "SCCACHE_SERVER_PORT": str(_free_port())}
    chosen = ours | variables

    def count() -> _Counts:
        said = launcher.run([program, "--show-stats"], chosen, timeout=60).text
        found = (re.search(rf"(?m)^Cache {each} +(\d+)", said) for each in ("hits", "misses"))
        return _Counts(*(int(each[1]) if each else 0 for each in found))

    @held.callback
    def stop_server() -> None:
        with suppress(Interrupted):  # it has then ended with the build
            launcher.run([program, "--stop-server"], chosen, timeout=60)

    return CachedCompilers(chosen, "sccache", count)


def _made(entry: CacheEntry, tool: str) -> str:
    entry.path.mkdir(exist_ok=True)
    entry.mark_ready(f"compiler cache of {tool}")
    return str(entry.path)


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
