"""Builds the Python environment of a lock in the cache, or finds it there."""

import json
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from packaging.version import InvalidVersion, Version

from orchestrator.errors import SetupError
from orchestrator.model.base import digest
from orchestrator.model.cell import Cell
from orchestrator.model.environment import Interpreter, Launcher
from orchestrator.model.lock import Lock, differences
from orchestrator.model.ports import Notify
from orchestrator.provision.bytecode import STANDARD_LIBRARY, compiling_ahead, inherit_bytecode
from orchestrator.provision.interpreters import describe, python_in
from orchestrator.provision.source_packages import (
    SourceBuilder,
    installed_by_build,
    open_build_folder,
    wheel_entry,
)
from orchestrator.provision.wheel_keys import build_identities, package_identities, wheel_keys
from orchestrator.provision.workspace import Workspace
from orchestrator.system import network
from orchestrator.system.cache import CacheEntry, Memo
from orchestrator.system.files import write_text
from orchestrator.system.full_disk import check_cache_has_room
from orchestrator.system.indexes import WheelTarget
from orchestrator.system.locked_files import locked_files
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.secrets import has_placeholder, redact, with_credentials
from orchestrator.system.text import first_names
from orchestrator.system.uv import Uv, checked
from orchestrator.system.wheels import wheel_entries

Create = Callable[[Path], None]
"""Makes an environment without packages at a path."""


@dataclass(frozen=True)
class _Wheels:
    """The sources to install, in order, on top of the packages that `base_key` stands for."""

    base_key: str
    keys: dict[str, str]

    def before(self, name: str) -> "_Wheels":
        earlier = takewhile(lambda each: each[0] != name, self.keys.items())
        return _Wheels(self.base_key, dict(earlier))


@dataclass(frozen=True)
class EnvironmentBuild:
    """Installs a lock's packages and sources into an entry of the cache."""

    cell: Cell
    lock: Lock
    base: Path
    """The folder that the lock's relative paths start from."""
    workspace: Workspace
    launcher: Launcher
    uv: Uv
    """Runs where the launcher does."""
    say: Notify
    glibc: str = ""
    """Of the image, where the launcher is a container."""
    is_for_tests: bool = True
    """Otherwise it is opened for the wheels of its sources, and no device may be asked for."""

    def make_venv(self, prefix: Path, python: str, *flags: str) -> None:
        arguments = ["venv", "--no-project", "--python", python, str(prefix), *flags]
        checked(self.uv.call(arguments), "the venv cannot be made")

    def ensure(self, held: ExitStack, create: Create, python: str = "") -> Interpreter:
        """`python` is the one that `create` starts from, if there is one."""
        spec, lock = self.cell.spec, self.lock
        content = package_identities(lock)
        base_key: list[object] = [spec.kind, str(lock.platform), python, lock.image, content]
        base_key.append({name: each.record for name, each in lock.conda.items()})
        sources = build_identities(self.cell, lock, self.base, self.uv.offline, self.say)
        wheels = _Wheels(digest(base_key), wheel_keys(self.cell, lock, sources))
        if not self.is_for_tests:  # the environment may be cached, and its wheels pruned
            for name, key in wheels.keys.items():
                held.enter_context(wheel_entry(key).shared())
                self._wheels_of(name, create, wheels)
        entry = CacheEntry("environments", digest([base_key, list(sources.values())]))
        recipe = {name: pin for name, pin in lock.pins().items() if not name.startswith("source ")}
        recipe |= {"kind": spec.kind, "interpreter": python}
        recipe |= {f"build key of {name}": identity for name, identity in sources.items()}
        last = Memo("recipes", [str(self.base), self.cell.environment, self.cell.axes])
        held.enter_context(
            entry.shared(lambda: self.say("waiting for another run that builds this environment"))
        )
        # In use even when nothing is installed, so that pruning by age spares a locked nightly.
        for wheel in wheel_entries(sha for each in lock.packages.values() for sha in each.hashes):
            held.enter_context(wheel.shared())
        with entry.exclusive():
            found = (
                self._trusted(entry) if entry.is_ready else _why_absent(entry, last.read(), recipe)
            )
            if isinstance(found, str):
                self.say(f"building the environment: {found}")
                found = self._build(entry, create, wheels)
        last.write(recipe)
        return found

    def _trusted(self, entry: CacheEntry) -> Interpreter | str:
        try:
            interpreter = describe(self.launcher, python_in(entry.path))
            built = json.loads((entry.state / "packages.json").read_bytes())
        except (SetupError, OSError, ValueError):
            check_cache_has_room()  # or else a good environment would be thrown away
            return "the cached environment no longer runs"
        if changes := differences(built, interpreter.packages):
            return f"the cached environment was modified ({', '.join(changes[:5])})"
        return interpreter

    def _build(self, entry: CacheEntry, create: Create, wheels: _Wheels) -> Interpreter:
        entry.clear()
        entry.path.parent.mkdir(parents=True, exist_ok=True)
        create(entry.path)
        python = python_in(entry.path)
        is_slow = "torch" in self.lock.versions()
        with compiling_ahead(self.launcher, python, STANDARD_LIBRARY if is_slow else ()):
            self._install_locked(python, entry.path)
        interpreter = describe(self.launcher, python)
        _verify(self.lock, interpreter)
        for name in wheels.keys:
            files = self._wheels_of(name, create, wheels)
            arguments = ["pip", "install", "--python", python, "--no-deps", "--reinstall"]
            if unlocked := installed_by_build(wheels.keys[name]):
                self.say(
                    f"warning: the build of {name} installs {first_names(unlocked, 5)}, which the"
                    " lock does not include. Add the packages that the tests need to `packages`."
                )
                for each in unlocked:  # apart, since one may be on no index
                    self.uv.call([*arguments, each])
            checked(self.uv.call([*arguments, *files]), f"the wheel of {name} cannot be installed")
            self._check_needs(python, [wheel.name.partition("-")[0] for wheel in files])
        # The last with all of these packages, the last with this torch, and the last of this kind.
        kind, torch = self.cell.spec.kind, self.lock.versions().get("torch")
        newest = [Memo("environments", key) for key in (wheels.base_key, [kind, torch], kind)]
        for older in dict.fromkeys(filter(None, (memo.read() for memo in newest))):
            inherit_bytecode(Path(older), entry.path)
        if wheels.keys:
            interpreter = describe(self.launcher, python)
        write_text(entry.state / "packages.json", json.dumps(interpreter.packages))
        entry.mark_ready(self.cell.name)
        for memo in newest:
            memo.write(str(entry.path))
        return interpreter

    def _wheels_of(self, name: str, create: Create, wheels: _Wheels) -> list[Path]:
        """From the cache, or built in an environment of its own with the sources before it."""
        entry, earlier = wheel_entry(wheels.keys[name]), wheels.before(name)
        with entry.exclusive(lambda: self.say(f"waiting for another run that builds {name}")):
            if not entry.is_ready:
                with open_build_folder(self.cell, self.lock, name) as folder:
                    tools = self._build_tools(folder.environment, create, earlier)
                    builder = SourceBuilder(self.cell, self.lock, self.launcher, self.uv, self.say)
                    builder.build(name, folder, tools, entry)
            return sorted(entry.path.glob("*.whl"))

    def _build_tools(self, entry: CacheEntry, create: Create, wheels: _Wheels) -> Interpreter:
        """The environment of a build folder is kept for as long as it holds the right packages."""
        recipe, wanted = entry.state / "recipe", digest([wheels.base_key, wheels.keys])
        is_same = entry.is_ready and recipe.is_file() and recipe.read_bytes() == wanted.encode()
        if is_same and isinstance(found := self._trusted(entry), Interpreter):
            return found
        recipe.unlink(missing_ok=True)
        found = self._build(entry, create, wheels)
        write_text(recipe, wanted)
        return found

    def _install_locked(self, python: str, prefix: Path) -> None:
        packages = self.lock.packages
        target = WheelTarget(self.lock.platform, self.glibc)
        direct = {name: each for name, each in packages.items() if each.index or each.url}
        urls = locked_files(direct, target, self.base, Uv(self.uv.offline))
        secret = [name for name, url in urls.items() if has_placeholder(url)]
        self._install(python, [name for name in packages if name not in secret], urls)
        if secret:  # apart, so that uv may keep the others in its cache
            try:
                self._install(python, secret, urls)
            finally:
                for origin in prefix.glob("**/site-packages/*.dist-info/direct_url.json"):
                    write_text(origin, redact(origin.read_text(encoding="utf-8")))

    def _install(self, python: str, names: list[str], urls: dict[str, str]) -> None:
        packages = {name: self.lock.packages[name] for name in names}
        urls = {name: url for name, url in urls.items() if name in packages}
        has_secret_url = any(map(has_placeholder, urls.values()))
        # uv fills these in itself, so that no login is written to the file.
        variables = {
            f"LOCKED_URL_{n}": with_credentials(url) for n, url in enumerate(urls.values())
        }
        urls = {name: f"${{{variable}}}" for name, variable in zip(urls, variables, strict=True)}
        lines = [
            " ".join(
                [
                    f"{name} @ {urls[name]}" if name in urls else f"{name}=={each.version}",
                    *(f"--hash=sha256:{sha}" for sha in each.hashes),
                ]
            )
            for name, each in packages.items()
        ]
        if not lines:
            return
        with scratch_folder() as scratch:
            write_text(scratch / "locked.txt", "\n".join(lines))
            arguments = [
                "pip",
                "install",
                "--python",
                python,
                "--no-deps",
                "-r",
                str(scratch / "locked.txt"),
            ]
            network.with_retries(
                lambda: checked(
                    self.uv.call(arguments, variables=variables, has_secret_url=has_secret_url),
                    "the locked packages cannot be installed",
                    "If the index no longer has the locked files, run `orchestrate lock` again.",
                )
            )

    def _check_needs(self, python: str, built: list[str]) -> None:
        """A setup.py can compute its requirements, and those could not be locked."""
        said = self.uv.call(["pip", "check", "--python", python]).stderr.decode(errors="replace")
        names = {re.sub(r"[-_.]+", "-", name).lower() for name in built}
        installed = describe(self.launcher, python).packages
        found = re.findall(
            r"package `(\S+)` requires `(([\w.-]+)[^`]*)`, but it's not installed", said
        )
        if lacking := [
            need for name, need, plain in found if name in names and plain not in installed
        ]:
            raise SetupError(
                f"{built[0]} needs {', '.join(lacking)}", "Add the missing packages to `packages`."
            )


def _why_absent(entry: CacheEntry, last: dict[str, str] | None, recipe: dict[str, str]) -> str:
    if entry.path.exists():
        return "an earlier build did not finish"
    if last is None:
        return "it is not in the cache yet"
    return (
        first_names(differences(last, recipe), 5)
        or "it was pruned from the cache, or a wheel was replaced"
    )


def _verify(lock: Lock, interpreter: Interpreter) -> None:
    def is_same(locked: str, found: str | None) -> bool:
        try:
            return found is not None and (not locked or Version(locked) == Version(found))
        except InvalidVersion:
            return locked == found

    wrong = [
        f"{name}: locked {each.version}, found {interpreter.packages.get(name, 'none')}"
        for name, each in lock.packages.items()
        if not is_same(each.version, interpreter.packages.get(name))
    ]
    if wrong:
        raise SetupError("the installed packages differ from the lock:\n" + "\n".join(wrong))
