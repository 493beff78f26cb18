"""Builds a source into a wheel, in a folder whose path is the same for every commit."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.base import digest
from orchestrator.model.cell import Cell
from orchestrator.model.environment import Interpreter, Launcher
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Notify
from orchestrator.provision.build_log import open_build_log
from orchestrator.provision.ccache import caching_compilers
from orchestrator.provision.interpreters import describe
from orchestrator.provision.variables import cell_variables, filled
from orchestrator.provision.wheel_keys import nested_sources
from orchestrator.provision.workspace import Workspace
from orchestrator.system.cache import CacheEntry, free_copy
from orchestrator.system.files import remove, write_text
from orchestrator.system.git import git
from orchestrator.system.processes import through_the_shell
from orchestrator.system.secrets import revealed
from orchestrator.system.text import duration
from orchestrator.system.uv import Uv

_INSTALLED = "installed.txt"


@dataclass(frozen=True)
class BuildFolder:
    """Compiler caches hash the paths of sources and headers, so these must not follow commits."""

    path: Path
    checkouts: CacheEntry
    environment: CacheEntry


@contextlib.contextmanager
def open_build_folder(cell: Cell, lock: Lock, name: str) -> Iterator[BuildFolder]:
    """A wheel may record where torch's or conda's libraries lay, so those choose the folder."""
    layout = {each: [cell.source_path(each), s.sparse] for each, s in cell.spec.sources.items()}
    libraries = [lock.versions().get("torch"), [each.record for each in lock.conda.values()]]
    key = digest([cell.spec.kind, str(lock.platform), lock.image, libraries, layout, name])
    with free_copy("build-folders", key[:8]) as entry:
        entry.path.mkdir(exist_ok=True)
        entry.mark_ready(f"build folder of {name}")
        inner = (CacheEntry("build-folders", f"{entry.path.name}/{n}") for n in ("src", "env"))
        yield BuildFolder(entry.path, *inner)


def wheel_entry(key: str) -> CacheEntry:
    return CacheEntry("builds", key)


def installed_by_build(key: str) -> list[str]:
    """What the build added to its own environment, as with `pip install -r requirements.txt`."""
    path = wheel_entry(key).path / _INSTALLED
    return path.read_text(encoding="utf-8").split() if path.is_file() else []


@dataclass(frozen=True)
class SourceBuilder:
    """Runs the builds of a cell's sources."""

    cell: Cell
    lock: Lock
    launcher: Launcher
    uv: Uv
    say: Notify

    def build(
        self, name: str, folder: BuildFolder, interpreter: Interpreter, entry: CacheEntry
    ) -> None:
        """Leaves the wheels in `entry`. After a failure, the checkouts stay to be looked at."""
        log, began = entry.state / "build.log", time.monotonic()
        self.say(f"building the source {name}; its log is {log}")
        folder.checkouts.state.mkdir(parents=True, exist_ok=True)
        # Python would tell two commits' files apart by time alone.
        remove(folder.checkouts.bytecode)
        workspace = Workspace(self.cell, self.lock.commits, folder.checkouts, self.uv.offline)
        workspace.restore()
        cached = self._run(name, workspace, folder, interpreter, log)
        self._check_nested(name, workspace)
        if not (wheels := list((workspace.root / self.cell.source_path(name)).glob("dist/*.whl"))):
            raise SetupError(f"the `build` command of {name} left no wheel in dist/")
        entry.clear()
        entry.path.mkdir(parents=True)
        for wheel in wheels:
            os.replace(wheel, entry.path / wheel.name)
        now = describe(self.launcher, interpreter.executable).packages
        added = sorted(now.items() - interpreter.packages.items())
        write_text(entry.path / _INSTALLED, " ".join(map("==".join, added)))
        entry.mark_ready(name)
        workspace.mark_used()
        workspace.restore()  # frees the space of the build's own files
        built = f"built {name} in {duration(time.monotonic() - began)}"
        self.say(f"{built}; {cached}" if cached else built)

    def _run(
        self,
        name: str,
        workspace: Workspace,
        folder: BuildFolder,
        interpreter: Interpreter,
        path: Path,
    ) -> str:
        """Returns what the compiler cache has spared."""
        python, command = interpreter.executable, self.cell.spec.sources[name].build
        directory = workspace.root / self.cell.source_path(name)
        own = {"PYTHONUNBUFFERED": "1"} | cell_variables(
            self.cell, self.launcher, python, lambda text: filled(text, workspace, interpreter)
        )
        with (
            caching_compilers(self.launcher, python, own, folder.path) as compilers,
            open_build_log(path, name, self.say) as log,
        ):
            variables = compilers.variables
            if isinstance(command, bool):
                flags = ["--wheel", "--no-build-isolation", "--python", python, "--out-dir", "dist"]
                done = self.uv.call(
                    ["build", *flags, "."], variables=variables, directory=directory, sink=log.write
                )
            else:
                argv = through_the_shell(python, command) if isinstance(command, str) else command
                argv = [workspace.fill(revealed(word)) for word in argv]
                done = self.launcher.run(argv, variables, str(directory), sink=log.write)
            cached = compilers.summary()
        if done.code:
            raise SetupError(
                f"the source {name} cannot be built:\n{log.tail or done.complaint}",
                f"The whole log is in {path}.",
            )
        return cached

    def _check_nested(self, name: str, workspace: Workspace) -> None:
        for part in (each for each in nested_sources(self.cell, name) if each != name):
            folder, locked = workspace.root / self.cell.source_path(part), self.lock.commits[part]
            head = git(folder, "--git-dir=.git", "rev-parse", "--verify", "--quiet", "HEAD")
            if (found := head.text.strip()) != locked:
                raise SetupError(
                    f"the build of {name} left {part} at {found[:12] or 'no commit'}, but"
                    f" {locked[:12]} is locked, so its wheel is not used",
                    f"Change `build` so that {part} stays at the locked commit. PyTorch checks out"
                    " the commit in third_party/xpu.txt, so write the locked commit to that file,"
                    " as environments/xpu-source.yaml does.",
                )
