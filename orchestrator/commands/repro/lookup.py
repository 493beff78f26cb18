"""Looks up what a bug report names loosely: its torch, its commits and its files."""

from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.locking.locker import Locker
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Say
from orchestrator.model.reproducer import Reproducer
from orchestrator.pipeline.repro_runner import resolved
from orchestrator.reproduce.file_locator import located
from orchestrator.system.git import Repository


class Lookup:
    """Asks indexes and repositories what a reproducer's pins stand for."""

    def __init__(self, offline: bool, say: Say) -> None:
        self._locker, self._say = Locker(Path.cwd(), offline), say

    def resolve(self, reproducer: Reproducer, **changes: object) -> Lock:
        return resolved(reproducer, self._locker, self._say, **changes)

    def with_nearest_torch(self, reproducer: Reproducer) -> Reproducer:
        """A build such as 2.8.0+cpu is the same wherever it lies, so the user's own mirror serves."""
        spec = reproducer.environment
        if not (spec.torch and "+" in (spec.torch.version or "")):
            return reproducer
        torch = spec.torch.model_copy(update={"index": None})
        try:
            self.resolve(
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
            commits = self.resolve(reproducer, packages=[], requirements=[]).commits
        else:
            commits = {n: Repository(s.url, offline).resolve(s.commit) for n, s in sources.items()}
        return located(reproducer, commits, offline)
