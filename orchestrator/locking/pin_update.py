"""Updates one pin of a lock. The others stay, unless they follow it or conflict with it."""

from collections.abc import Collection

from packaging.version import Version

from orchestrator.errors import NetworkError, SetupError
from orchestrator.locking.locker import Locker
from orchestrator.locking.packages import TORCH_FAMILY
from orchestrator.locking.preferences import LockPreferences
from orchestrator.locking.source_order import followers_of
from orchestrator.model.cell import WHEEL, Cell, Torch
from orchestrator.model.environment import TargetPlatform
from orchestrator.model.lock import Lock
from orchestrator.provision.kinds import kind_of
from orchestrator.system.indexes import WheelTarget, locate
from orchestrator.system.locations import as_url


def at_commits(cell: Cell, commits: dict[str, str]) -> Cell:
    sources = {
        name: source.model_copy(update={"commit": commits[name], "commit_from": None})
        if name in commits
        else source
        for name, source in cell.spec.sources.items()
    }
    return cell.model_copy(update={"spec": cell.spec.model_copy(update={"sources": sources})})


class PinUpdater:
    """Makes the lock that differs from a given one in some sources or packages."""

    def __init__(self, cell: Cell, lock: Lock, locker: Locker, target: TargetPlatform) -> None:
        self._cell, self._lock, self._locker, self._target = cell, lock, locker, target

    def source(self, name: str, commit: str) -> Lock:
        cell = at_commits(self._cell, self._staying(f"source {name}") | {name: commit})
        return self._locker.lock(cell, self._target, LockPreferences(self._lock))

    def package(self, name: str, version: str) -> Lock:
        cell = at_commits(self._cell, self._staying(WHEEL if name == "torch" else ""))
        if name == "torch":
            torch = Torch(version=version, index=cell.spec.torch.index if cell.spec.torch else None)
            cell = cell.model_copy(update={"spec": cell.spec.model_copy(update={"torch": torch})})
        return self._locker.lock(cell, self._target, LockPreferences(self._lock, {name: version}))

    def towards(self, changed: Cell, sources: Collection[str], packages: Collection[str]) -> Lock:
        """For the cell with overrides. These sources and packages are resolved afresh."""
        released, leaders = set(packages), [f"source {name}" for name in sources]
        if "torch" in released:
            released |= set(filter(TORCH_FAMILY.fullmatch, self._lock.packages))
            leaders.append(WHEEL)
        moving = {*sources, *(name for each in leaders for name in followers_of(changed, each))}
        staying = {name: at for name, at in self._lock.commits.items() if name not in moving}
        held = LockPreferences(self._lock, released=frozenset(released), cell=self._cell)
        return self._locker.lock(at_commits(changed, staying), self._target, held)

    def published(self, name: str, requirement: str) -> str | None:
        """The newest version that fits, on the index from which the cell gets the package."""
        if name == "torch" and self._lock.conda_torch:
            return self._published_by_conda(requirement)
        held, torch = self._lock.packages.get(name), self._cell.spec.torch
        index = held.index if held else None
        if held and held.url and torch and TORCH_FAMILY.fullmatch(name):
            index = torch.index
        index = index and as_url(index, self._locker.base)
        try:
            wheels = WheelTarget(self._target.platform, self._target.glibc)
            found = locate([name + requirement], index, wheels, self._locker.uv)
        except NetworkError:
            raise
        except SetupError as error:
            if "No solution found" not in error.cause:
                raise
            return None
        return found[name].version

    def _published_by_conda(self, requirement: str) -> str | None:
        spec = self._cell.spec.model_copy(update={"torch": Torch(version=requirement)})
        try:
            empty = Lock(platform=self._lock.platform)
            return kind_of(spec).with_own_pins(empty, spec, self._locker).conda_torch
        except NetworkError:
            raise
        except SetupError:
            return None

    def versions_between(self, name: str, first: str, last: str) -> list[str]:
        """From `first` to `last`, whichever is older. Pre-releases count if an end is one.

        uv cannot list versions, but it alone knows the user's indexes and which wheels fit, so it
        is asked for one after the other.
        """
        low, high = sorted(map(Version, (first, last)))
        floor = f">={low.public},!={low.public}"
        floor += ",>=0.dev0" if low.is_prerelease or high.is_prerelease else ""
        between, newest = [], high.public
        while found := self.published(name, f"{floor},<={newest},!={newest}"):
            newest = Version(found).public
            # One index may hold a version as both +cpu and +xpu.
            between.append(
                f"{newest}+{low.local}" if low.local and low.local == high.local else found
            )
        return [first, *(reversed(between) if Version(first) == low else between), last]

    def _staying(self, leader: str) -> dict[str, str]:
        following = followers_of(self._cell, leader)
        return {
            name: commit for name, commit in self._lock.commits.items() if name not in following
        }
