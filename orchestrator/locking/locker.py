"""Turns a cell into a lock."""

import re
import threading
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from orchestrator.errors import NetworkError, SetupError
from orchestrator.locking.cell_files import CellFiles
from orchestrator.locking.installed import held_by
from orchestrator.locking.packages import Resolver
from orchestrator.locking.preferences import LockPreferences
from orchestrator.locking.requirements import WantedPackages, wanted_by
from orchestrator.locking.source_order import followers_of
from orchestrator.model.base import digest
from orchestrator.model.cell import NIGHTLY, WHEEL, WORKSPACE, Cell
from orchestrator.model.environment import TargetPlatform, torch_commit
from orchestrator.model.lock import Lock, Package
from orchestrator.provision.kinds import kind_of
from orchestrator.system.git import Repository
from orchestrator.system.indexes import WheelTarget, parse_toml
from orchestrator.system.locations import local_path
from orchestrator.system.locked_files import locked_files
from orchestrator.system.public_records import public_lock
from orchestrator.system.uv import Uv

T = TypeVar("T")


class Locker:
    """Resolves each pin once, so that all cells of a run get the same nightly and the same tip."""

    def __init__(self, base: Path, offline: bool) -> None:
        self.base, self.uv = base, Uv(offline)
        self.offline = offline
        self._answers: dict[str, object] = {}
        self._lock = threading.RLock()

    def once(self, question: object, answer: Callable[[], T]) -> T:
        with self._lock:
            if (key := digest(question)) not in self._answers:
                self._answers[key] = answer()
            return cast(T, self._answers[key])

    def lock(self, cell: Cell, target: TargetPlatform, held: LockPreferences | None = None) -> Lock:
        return _Resolution(self, cell, target, held).lock()


class _Resolution:
    def __init__(
        self, locker: Locker, cell: Cell, target: TargetPlatform, held: LockPreferences | None
    ) -> None:
        self._locker, self._cell, self._target = locker, cell, target
        self._wheel_target, self._held = WheelTarget(target.platform, target.glibc), held
        self._kind = kind_of(cell.spec)
        self._commits: dict[str, str] = {}
        self._files = CellFiles(cell, self._commits, locker.offline)
        self._torch: Package | None = None
        self._start = self._own_pins()

    def lock(self) -> Lock:
        sources = self._cell.spec.sources
        for name in sources:
            self._commit(name)
        resolved = self._moved_packages(self._held) if self._held else self._packages()
        provided = self._start.conda_versions()
        packages = {
            name: each
            for name, each in resolved.items()
            if each.url or each.index or each.version != provided.get(name)
        }
        commits = {name: self._commits[name] for name in sources}
        return public_lock(
            self._start.model_copy(update={"packages": packages, "commits": commits})
        )

    def _own_pins(self) -> Lock:
        held, target = self._held, self._target
        if held and not ("torch" in (*held.moved, *held.released) and held.lock.conda_torch):
            return held.lock
        start = held.lock if held else Lock(platform=target.platform, image=target.image)
        return self._kind.with_own_pins(start, self._cell.spec, self._locker)

    def _commit(self, name: str) -> None:
        if name in self._commits:
            return
        source, revision = self._cell.spec.sources[name], self._cell.spec.sources[name].commit
        if source.commit_from == WHEEL:
            revision = self._wheel_commit()
        elif source.commit_from:
            self._commit(self._cell.source_holding(source.commit_from)[0])
            words = re.sub(r"#.*", "", self._files.read(source.commit_from)).split()
            if len(words) != 1 or not re.fullmatch(r"\w[\w./-]*", words[0]):
                shown = source.commit_from.removeprefix(f"{WORKSPACE}/")
                raise SetupError(
                    f"{shown} must contain exactly one commit, for the source '{name}'"
                )
            revision = words[0]
        repository = Repository(source.url, self._locker.offline)
        self._commits[name] = self._locker.once(
            ["commit", source.url, revision], lambda: repository.resolve(revision)
        )

    def _wheel_commit(self) -> str:
        spec, interpreter = self._cell.spec, self._target.interpreter
        if interpreter and (not self._kind.installs_packages or spec.torch is None):
            version_file = interpreter.torch_version_file
        elif self._start.conda_torch:
            raise SetupError(
                "`commit_from: wheel` needs a wheel, but torch comes from conda",
                f"Pin the source with `commit`, such as v{self._start.conda_torch}.",
            )
        else:
            self._torch = self._torch_before_sources()
            locker = self._locker
            wheel = locked_files({"torch": self._torch}, self._wheel_target, locker.base, locker.uv)
            version_file = _version_file(wheel["torch"])
        if commit := torch_commit(version_file):
            return commit
        raise SetupError(
            "`commit_from: wheel` finds no git_version in the cell's torch/version.py",
            "Pin the source with `commit`.",
        )

    def _torch_before_sources(self) -> Package:
        """Other packages can hold it back: a nightly torchvision often needs the day before's."""

        def with_only(packages: list[str], requirements: list[str]) -> Package:
            known = {"packages": packages, "requirements": requirements}
            cell = self._cell.model_copy(update={"spec": spec.model_copy(update=known)})
            return self._resolve(wanted_by(cell, self._files.read))["torch"]

        spec = self._cell.spec
        try:
            return with_only(spec.packages, list(filter(self._can_be_read, spec.requirements)))
        except NetworkError:
            raise
        except SetupError:  # a file that cannot be read yet may name their index
            return with_only([], [])

    def _can_be_read(self, path: str) -> bool:
        if not path.startswith(WORKSPACE):
            return True
        source = self._cell.source_holding(path)[0]
        if source in followers_of(self._cell, WHEEL):
            return False
        self._commit(source)
        return True

    def _packages(self) -> dict[str, Package]:
        if not self._kind.installs_packages:
            return held_by(self._target.interpreter) if self._target.interpreter else {}
        return self._resolve(self._with_chosen_torch(self._wanted(self._cell, self._commits)))

    def _with_chosen_torch(self, wanted: WantedPackages) -> WantedPackages:
        """A source has taken its commit from that wheel."""
        if self._torch and not self._torch.url:
            wanted.add(f"torch=={self._torch.version}")
        return wanted

    def _moved_packages(self, held: LockPreferences) -> dict[str, Package]:
        if not self._kind.installs_packages:
            return held.lock.packages
        wanted = self._wanted(self._cell, self._commits)
        before = self._wanted(held.cell or self._cell, held.lock.commits)
        if wanted == before and not held.moved and not held.released:
            return held.lock.packages
        if "torch" in held.released:
            wanted = self._with_chosen_torch(wanted)
        return held.merged(self._resolve(held.applied(wanted, before, self._locker.base)))

    def _wanted(self, cell: Cell, commits: dict[str, str]) -> WantedPackages:
        """A source is built against the environment itself, so its build tools are locked too."""
        files = CellFiles(cell, commits, self._locker.offline)
        wanted, needs, own = wanted_by(cell, files.read), [], set()
        for name in (name for name, source in cell.spec.sources.items() if source.is_package):
            text = files.find(f"{WORKSPACE}/{cell.source_path(name)}/pyproject.toml")
            try:
                project = parse_toml(text or "")
                needs += project.get("build-system", {}).get("requires", ["setuptools", "wheel"])
                needs += project.get("project", {}).get("dependencies", [])
                own.add(canonicalize_name(project.get("project", {}).get("name", name)))
            except (ValueError, TypeError, AttributeError) as error:
                raise SetupError(f"the pyproject.toml of {name} is not valid: {error}") from None
        for need in needs:
            try:
                if canonicalize_name(Requirement(str(need)).name) not in own:
                    wanted.add(need)
            except InvalidRequirement as error:
                raise SetupError(f"a source's pyproject.toml is not valid: {error}") from None
        return wanted

    def _resolve(self, wanted: WantedPackages) -> dict[str, Package]:
        torch, locker = self._cell.spec.torch, self._locker
        index, version = (torch.index, torch.version or "") if torch else (None, "")
        wanted = replace(wanted, provided=self._start.conda_versions())
        is_nightly = version == NIGHTLY or ".dev" in version
        resolver = Resolver(wanted, index, is_nightly, self._wheel_target, locker.base, locker.uv)
        return locker.once(
            ["packages", repr(wanted), index, repr(self._wheel_target)], resolver.resolve
        )


def _version_file(location: str) -> str | None:
    if (path := local_path(location)) is None or not zipfile.is_zipfile(path):
        return None
    member = zipfile.Path(path, "torch/version.py")
    return member.read_text(encoding="utf-8") if member.exists() else None
