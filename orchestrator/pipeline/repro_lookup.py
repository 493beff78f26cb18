"""Looks up what a bug report names loosely: its torch, its commits and its files."""

from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.locking.locker import Locker
from orchestrator.model.cell import Torch
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Say
from orchestrator.model.reproducer import Reproducer
from orchestrator.pipeline.repro_runner import resolved
from orchestrator.reproduce.file_locator import Located, located
from orchestrator.reproduce.overrides import Overrides, with_torch
from orchestrator.reproduce.report_torch import release
from orchestrator.system.git import Repository


class Lookup:
    """Asks indexes and repositories what a reproducer's pins stand for."""

    def __init__(self, offline: bool, say: Say) -> None:
        self._locker, self._say = Locker(Path.cwd(), offline), say

    def resolve(self, reproducer: Reproducer, **changes: object) -> Lock:
        return resolved(reproducer, self._locker, self._say, **changes)

    def with_available_torch(
        self, reproducer: Reproducer, flags: Overrides, is_index_guessed: bool, may_replace: bool
    ) -> tuple[Reproducer, list[str]]:
        """With the first torch that can be had, of the planned one and those like it."""
        spec, planned = reproducer.environment, reproducer.environment.torch
        if not (planned and (version := release(planned.version))):
            return reproducer, []
        # A build such as 2.8.0+cpu is the same wherever it lies, so the user's own mirror serves.
        mirrored = planned.model_copy(update={"index": None})
        if is_index_guessed and version.local and self._has(reproducer, mirrored):
            spec = spec.model_copy(update={"torch": mirrored})
            return reproducer.model_copy(update={"environment": spec}), []
        # Any build runs on a CPU, and a nightly index keeps its wheels for only about 60 days.
        index, any_build = planned.index, is_index_guessed and spec.backend == "cpu"
        others = [Torch(version=version.public)] if any_build and index else []
        if version.is_devrelease and not (flags.torch or flags.index):
            released = index and index.replace("/nightly", "")
            others += [Torch(version=version.base_version, index=released)]
            others += [Torch(version=version.base_version)] if any_build else []
        if may_replace and others and not self._has(reproducer, planned):
            for each in (each for each in others if self._has(reproducer, each)):
                note = (
                    f"torch {version} is not available from {index or 'your index'}, "
                    f"so torch {each.version} from {each.index or 'your index'} is used instead"
                )
                return with_torch(reproducer, each.version, each.index), [note]
        return reproducer, []

    def _has(self, reproducer: Reproducer, torch: Torch) -> bool:
        try:
            self.resolve(
                reproducer, torch=torch, triton=None, packages=[], requirements=[], sources={}
            )
        except SetupError:
            return False
        return True

    def look_into(self, reproducer: Reproducer) -> Located:
        """Finds the files that a report names loosely."""
        sources, offline = reproducer.environment.sources, self._locker.offline
        if any(source.commit_from for source in sources.values()):
            commits = self.resolve(reproducer, packages=[], requirements=[]).commits
        else:
            commits = {n: Repository(s.url, offline).resolve(s.commit) for n, s in sources.items()}
        return located(reproducer, commits, offline)
