"""A cell with every pin resolved, for one platform."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from orchestrator.model.backend import Os
from orchestrator.model.base import Model, Name, matching
from orchestrator.model.cell import Word, inside

Commit = Annotated[str, matching(r"[0-9a-f]{40}", "a full commit")]
Sha256 = Annotated[str, matching(r"[0-9a-f]{64}", "a SHA-256 digest")]
PackageVersion = Annotated[str, matching(r"[\w.+!-]*", "a version")]
Location = Annotated[str, matching(r"[^-\s][^\r\n]*", "a URL or a path")]


class Platform(Model):
    """The system, architecture and Python that a lock is for."""

    os: Os
    arch: Name
    python: Name

    def __str__(self) -> str:
        return f"{self.os}-{self.arch}-{self.python}"


class Package(Model):
    """One locked Python package."""

    version: PackageVersion
    hashes: list[Sha256] = []
    index: Location | None = None
    """Only an index that the matrix names. Local ones are relative to the matrix, as `url` is."""
    url: Location | None = None


def _names_no_path(record: dict[str, Any]) -> dict[str, Any]:
    """conda makes file names of these, and a lock may be a stranger's."""
    for key in ("name", "version", "build", "subdir", "fn"):
        if not isinstance(value := record.get(key), str) or not re.fullmatch(r"\w[\w.+!-]*", value):
            raise ValueError(f"expected a plain `{key}`, but found '{value}'")
    if inner := record.get("python_site_packages_path"):
        inside(str(inner))
    return record


class CondaPackage(Model):
    """One locked conda package."""

    channel: Location
    record: Annotated[dict[str, Any], AfterValidator(_names_no_path)]
    """Its entry in the channel's repodata, with version, build and hash."""
    provides: dict[Name, PackageVersion] = {}
    """The Python packages in it, by the names and versions that pip knows."""


class Lock(Model):
    """The exact packages, commits and image of a cell, for one platform."""

    platform: Platform
    packages: dict[Name, Package] = {}
    commits: dict[Name, Commit] = {}
    conda: dict[Name, CondaPackage] = {}
    image: Word | None = None

    @property
    def conda_torch(self) -> str | None:
        """torch's version, if it comes from conda."""
        return None if "torch" in self.packages else self.conda_versions().get("torch")

    def conda_versions(self) -> dict[str, str]:
        """The Python packages that conda installs."""
        versions: dict[str, str] = {}
        for name, each in self.conda.items():
            versions |= each.provides
            # Some builds call themselves 2.5.1.post306, and a lock of format 1 may lack `provides`.
            if name == "pytorch" or "torch" in each.provides:
                versions["torch"] = each.record["version"]
        return versions

    def versions(self) -> dict[str, str]:
        """Every Python package that the tests find, whoever installs it."""
        return self.conda_versions() | {name: each.version for name, each in self.packages.items()}

    def pins(self) -> dict[str, str]:
        """Every pin by a name that people recognise, for showing what differs between locks."""
        pins = {"python": self.platform.python, "os": self.platform.os, "arch": self.platform.arch}
        pins |= {"torch": torch} if (torch := self.conda_torch) else {}
        pins |= {name: package.version for name, package in self.packages.items()}
        pins |= {f"source {name}": commit for name, commit in self.commits.items()}
        pins |= {f"conda {name}": each.record["version"] for name, each in self.conda.items()}
        return pins | ({"image": self.image} if self.image else {})


_BY_IMPORTANCE = (
    "torch",
    "(source|patches of) .*",
    "driver|device|(pytorch-)?triton.*",
    # A package's name is in lower case, so one with a capital is a variable or an axis.
    "fallback|image|python|cpu|instruction set|system|os|arch|kind|backend|.*[A-Z].*",
    "(?s).*",
)


class PinChange(NamedTuple):
    """A pin or a fact that differs between two sides. None where a side lacks it."""

    name: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        return f"{self.name} {shown_pin(self.name, self.old)} -> {shown_pin(self.name, self.new)}"


def shown_pin(name: str, value: str | None) -> str:
    if not value:
        return "none" if value is None else '""'
    return value[:12] if name.startswith("source ") and len(value) == 40 else value


def importance(name: str) -> int:
    """Sorts the likeliest causes of a failure first, and other packages last."""
    return next(rank for rank, pattern in enumerate(_BY_IMPORTANCE) if re.fullmatch(pattern, name))


def pin_changes(old: dict[str, str], new: dict[str, str]) -> list[PinChange]:
    changed = sorted(name for name in old | new if old.get(name) != new.get(name))
    return [
        PinChange(name, old.get(name), new.get(name)) for name in sorted(changed, key=importance)
    ]


def differences(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return list(map(str, pin_changes(old, new)))
