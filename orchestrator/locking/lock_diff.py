"""What differs between two locked cells, and the cells that lie between them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from orchestrator.locking.packages import TORCH_FAMILY
from orchestrator.locking.pin_update import at_commits
from orchestrator.locking.source_order import followers_of, leader_of
from orchestrator.model.cell import WHEEL, Cell
from orchestrator.model.lock import Lock
from orchestrator.provision.kinds import kind_of

T = TypeVar("T")
LockChangeKind = Literal["package", "source", "variable", "settings"]

# A torch wheel loads these, in exactly the versions that it was built with.
_RUNTIMES = re.compile(
    r"(nvidia|cuda|intel|onemkl|oneccl|rocm)(-.*)?|dpcpp-cpp-rt|impi-rt|mkl|tbb|tcmlib|umf"
)
# The lock speaks for the first five, variables are swapped singly, and the rest change no outcome.
_NOT_SETTINGS = {
    *("torch", "triton", "packages", "requirements", "exclude_packages", "env"),
    *("sources", "python", "image", "driver", "runs_on", "slurm", "suites"),
    *("build_runs_on", "build_slurm"),
}


@dataclass(frozen=True)
class LockedCell:
    """A cell with its lock."""

    cell: Cell
    lock: Lock


@dataclass(frozen=True)
class LockChange:
    """One pin or variable that differs between two locked cells."""

    kind: LockChangeKind
    name: str
    old: str | None
    new: str | None
    along: tuple[tuple[LockChangeKind, str], ...] = ()
    """What follows it, and so is never swapped alone."""


def changes_between(good: LockedCell, bad: LockedCell) -> list[LockChange]:
    """New packages come first and dropped ones last, so that none is missing while it is needed."""
    packages = _package_changes(good, bad) if kind_of(bad.cell.spec).installs_packages else []
    sources = [
        LockChange("source", name, old, new, _following(good, bad, f"source {name}"))
        for name, old in good.lock.commits.items()
        if (new := bad.lock.commits.get(name, old)) != old
    ]
    old_env, new_env = good.cell.spec.env, bad.cell.spec.env
    variables = [
        LockChange("variable", name, old_env.get(name), new_env.get(name))
        for name in _differing(old_env, new_env)
    ]
    changes = [*packages, *sources, *variables, *_settings_change(good, bad)]
    following = {each for change in changes for each in change.along}
    leading = [change for change in changes if (change.kind, change.name) not in following]
    return sorted(leading, key=lambda change: (change.new is None) - (change.old is None))


def mixed(good: LockedCell, bad: LockedCell, changes: Collection[LockChange]) -> LockedCell:
    """The good side with these changes."""
    taken = {each for change in changes for each in ((change.kind, change.name), *change.along)}
    base = bad if any(change.kind == "settings" for change in changes) else good

    def pick(kind: LockChangeKind, old: Mapping[str, T], new: Mapping[str, T]) -> dict[str, T]:
        sides = {name: new if (kind, name) in taken else old for name in {**old, **new}}
        return {name: side[name] for name, side in sides.items() if name in side}

    commits = base.lock.commits | pick("source", good.lock.commits, bad.lock.commits)
    commits = {name: commits[name] for name in base.cell.spec.sources}
    packages = pick("package", good.lock.packages, bad.lock.packages)
    update: dict[str, object] = {"env": pick("variable", good.cell.spec.env, bad.cell.spec.env)}
    if kind_of(base.cell.spec).installs_packages:
        update["torch"] = (bad if ("package", "torch") in taken else good).cell.spec.torch
    cell = base.cell.model_copy(update={"spec": base.cell.spec.model_copy(update=update)})
    loose = [name for name in commits if not _has_same_leader(good, bad, name)]
    return LockedCell(
        at_commits(cell, {name: commits[name] for name in loose}),
        base.lock.model_copy(update={"packages": packages, "commits": commits}),
    )


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return sorted(name for name in {**old, **new} if old.get(name) != new.get(name))


def _package_changes(good: LockedCell, bad: LockedCell) -> list[LockChange]:
    old, new = good.lock.packages, bad.lock.packages
    # An index may add a platform's wheel to a version, but a rebuilt wheel shares no hash.
    names = [
        name
        for name in _differing(old, new)
        if name not in old
        or name not in new
        or old[name].version != new[name].version
        or (old[name].hashes and new[name].hashes and not {*old[name].hashes} & {*new[name].hashes})
    ]
    pins_triton = good.cell.spec.triton or bad.cell.spec.triton
    with_torch: list[tuple[LockChangeKind, str]] = [
        ("package", name)
        for name in names
        if name != "torch" and (TORCH_FAMILY.fullmatch(name) or _RUNTIMES.fullmatch(name))
        if not (pins_triton and "triton" in name)
    ]
    return [
        LockChange(
            "package",
            name,
            old[name].version if name in old else None,
            new[name].version if name in new else None,
            (*with_torch, *_following(good, bad, WHEEL)) if name == "torch" else (),
        )
        for name in names
    ]


def _following(
    good: LockedCell, bad: LockedCell, leader: str
) -> tuple[tuple[LockChangeKind, str], ...]:
    on_both = followers_of(good.cell, leader)
    return tuple(("source", name) for name in followers_of(bad.cell, leader) if name in on_both)


def _has_same_leader(good: LockedCell, bad: LockedCell, source: str) -> bool:
    cells = good.cell, bad.cell
    is_shared = all(source in cell.spec.sources for cell in cells)
    return is_shared and leader_of(good.cell, source) == leader_of(bad.cell, source)


def _settings_change(good: LockedCell, bad: LockedCell) -> list[LockChange]:
    """Python, the image, conda's packages and the rest of the cell depend on each other."""
    old, new = _settings(good), _settings(bad)
    if not (keys := _differing(old, new)):
        return []
    before, after = (", ".join(str(side.get(key, "unset")) for key in keys) for side in (old, new))
    return [LockChange("settings", ", ".join(keys), before, after)]


def _settings(side: LockedCell) -> dict[str, Any]:
    spec, lock = side.cell.spec, side.lock
    settings = {key: value for key, value in spec.stored().items() if key not in _NOT_SETTINGS}
    for name, source in spec.sources.items():
        kept = source.stored().items()
        settings |= {f"sources.{name}.{key}": each for key, each in kept if "commit" not in key}
    for suite in side.cell.suites.values():
        settings |= {f"suite.{key}": value for key, value in suite.stored().items()}
    settings |= {f"conda {name}": each.record["version"] for name, each in lock.conda.items()}
    return settings | {"python": lock.platform.python, "image": lock.image}
