"""Asks for consent to a stranger's reproducer, and looks into its repositories."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from orchestrator.errors import InputError, SetupError
from orchestrator.locking.locker import Locker
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Say
from orchestrator.model.reproducer import Reproducer
from orchestrator.pipeline.locks import target_platform_of
from orchestrator.pipeline.repro_runner import cell_of
from orchestrator.reproduce.ecosystem import is_own_repository
from orchestrator.reproduce.file_locator import located
from orchestrator.reproduce.overrides import Overrides, as_locked
from orchestrator.reproduce.trust import Concern, added_packages, concerns, given_by
from orchestrator.system.git import Repository
from orchestrator.system.text import one_line
from orchestrator.system.validation import validate

Ask = Callable[[str], bool]


class Vetting:
    def __init__(
        self, flags: Overrides, is_trusted: bool, ask: Ask | None, offline: bool, say: Say
    ) -> None:
        self._flags, self._is_trusted, self._ask = flags, is_trusted, ask
        self._locker, self._say = Locker(Path.cwd(), offline), say

    def require(self, found: Sequence[Concern]) -> None:
        """Whoever consents to one thing runs a stranger's code, so nothing is asked twice."""
        given = given_by(self._flags)
        found = [each for each in found if each not in given]
        if self._is_trusted or not found:
            return
        lines = [f"  {one_line(each.what)} {one_line(each.value)}" for each in found]
        more = [f"  and {len(lines) - 40:,} more"] if len(lines) > 40 else []
        said = "\n".join(["this report asks for more than PyTorch's own:", *lines[:40], *more])
        if self._ask is None or not self._ask(f"{said}\nThey can run any code as you. Go on?"):
            raise InputError(said, "They can run any code as you. If you trust them, add --trust.")
        self._is_trusted = True

    def check_commits(self, reproducer: Reproducer) -> None:
        """Before anything is read from them, since even resolving a requirement can run its code."""
        locked = reproducer.lock.commits if reproducer.lock else {}
        for name, source in reproducer.environment.sources.items():
            is_own = name in self._flags.commits or (
                name in self._flags.sources and not is_own_repository(source.url)
            )
            for commit in filter(None, {source.commit, locked.get(name)}):
                repository = Repository(source.url, self._locker.offline)
                if not (
                    self._is_trusted
                    or is_own
                    or repository.is_published(repository.resolve(commit))
                ):
                    self.require([Concern(f"a commit in no branch or tag of {name}:", commit)])

    def check_lock(self, reproducer: Reproducer) -> None:
        if (lock := reproducer.lock) and not self._is_trusted and added_packages(lock):
            tree = reproducer.stored() | {"environment": as_locked(reproducer, lock)}
            resolved = None
            with contextlib.suppress(SetupError):
                resolved = self._resolve(validate(Reproducer, tree, "the reproducer"))
            self.require(added_packages(lock, resolved))

    def _resolve(self, reproducer: Reproducer, **changes: object) -> Lock:
        cell = cell_of(reproducer, Path.cwd() / "the report")
        cell = cell.model_copy(update={"spec": cell.spec.model_copy(update=changes)})
        return self._locker.lock(cell, target_platform_of(cell, self._locker.offline, self._say))

    def with_nearest_torch(self, reproducer: Reproducer) -> Reproducer:
        """A build such as 2.8.0+cpu is the same wherever it lies, so the user's own mirror serves."""
        spec = reproducer.environment
        if not (spec.torch and "+" in (spec.torch.version or "")):
            return reproducer
        torch = spec.torch.model_copy(update={"index": None})
        try:
            self._resolve(
                reproducer, torch=torch, triton=None, packages=[], requirements=[], sources={}
            )
        except SetupError:
            return reproducer
        return reproducer.model_copy(
            update={"environment": spec.model_copy(update={"torch": torch})}
        )

    def look_into(self, reproducer: Reproducer) -> tuple[Reproducer, list[str]]:
        """Finds the files that a report names loosely."""
        sources, offline = reproducer.environment.sources, self._locker.offline
        if any(source.commit_from for source in sources.values()):
            commits = self._resolve(reproducer, packages=[], requirements=[]).commits
        else:
            commits = {n: Repository(s.url, offline).resolve(s.commit) for n, s in sources.items()}
        found, assumed = located(reproducer, commits, offline)
        self.require(concerns(found))
        return found, assumed
