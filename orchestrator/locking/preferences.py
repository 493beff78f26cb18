"""Keeps the versions of an earlier lock, wherever they still fit."""

from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from orchestrator.locking.packages import TORCH_FAMILY
from orchestrator.locking.requirements import WantedPackages
from orchestrator.model.cell import Cell, is_wheel
from orchestrator.model.lock import Lock, Package
from orchestrator.system.locations import as_url


@dataclass(frozen=True)
class LockPreferences:
    """An earlier lock whose versions are kept wherever they still fit."""

    lock: Lock
    moved: dict[str, str] = field(default_factory=dict)
    """Packages that go to another version, whatever the cell or other packages ask for."""
    released: frozenset[str] = frozenset()
    """Packages that are resolved afresh."""
    cell: Cell | None = None
    """What the lock was made from, if that asked for other packages."""

    def _held_packages(self) -> dict[str, Package]:
        packages = self.lock.packages
        return {name: each for name, each in packages.items() if name not in self.released}

    def applied(self, wanted: WantedPackages, before: WantedPackages, base: Path) -> WantedPackages:
        """`before` was wanted at the lock's commits. What is new since then has its way."""
        packages = self._held_packages()
        near = WantedPackages(indexes=wanted.indexes)
        near.preferences = [
            f"{name}=={each.version}" for name, each in packages.items() if not each.url
        ]
        near.constraints = [
            each
            for each in wanted.constraints
            if canonicalize_name(Requirement(each).name) not in self.moved
        ]
        for requirement in wanted.requirements:
            name, held = requirement.name, packages.get(requirement.name)
            is_new = requirement not in before.requirements or wanted.wheels.get(
                name
            ) != before.wheels.get(name)
            if name in self.moved:
                added = near.add(_at(requirement, self.moved[name]))
            elif is_new or held is None or requirement.url:
                added = near.add(wanted.wheels.get(name) or str(requirement))
            elif held.url and is_wheel(held.url):
                added = near.add(as_url(held.url, base))
            elif (
                name == "torch"
                or requirement == wanted.triton
                or not requirement.specifier.contains(held.version, prereleases=True)
            ):
                added = near.add(_at(requirement, held.version))
            else:
                added = near.add(str(requirement))
            near.triton = added if requirement == wanted.triton else near.triton
        for name, version in self.moved.items():
            asked = [each for each in near.requirements if each.name == name]
            asked.append(near.add(f"{name}=={version}"))
            if not TORCH_FAMILY.fullmatch(name):
                near.overrides += map(str, asked)
            elif "triton" in name:
                near.triton = asked[0]
        return near

    def merged(self, resolved: dict[str, Package]) -> dict[str, Package]:
        """What nothing needs any more stays too, but for a triton that has changed its name."""
        old = self._held_packages()
        kept = {name: each for name, each in old.items() if not TORCH_FAMILY.fullmatch(name)}
        for name, new in resolved.items():
            is_same = name in old and (old[name].version, old[name].url) == (new.version, new.url)
            kept[name] = old[name] if is_same else new
        return dict(sorted(kept.items()))


def _at(requirement: Requirement, version: str) -> str:
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    marker = f"; {requirement.marker}" if requirement.marker else ""
    return f"{requirement.name}{extras}=={version}{marker}"
