"""Chooses the torch that a bug report is tried with: its own, or one that stands in for it."""

import re
from dataclasses import dataclass, field

from packaging.version import InvalidVersion, Version

from orchestrator.model.facts import Facts
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.overrides import Overrides

_THE_ROCK = "https://rocm.nightlies.amd.com"
_THE_ROCK_BUILD = re.compile(r"rocm(?:sdk|(\d+\.\d+)\.\d+(?:a|b|rc))\d{8}")
_ONE_INDEX_SINCE = Version("7.13")
"""Before this ROCm, TheRock had an index for each family of GPUs."""
_FAMILIES = {
    "gfx94": "gfx94X-dcgpu",
    "gfx95": "gfx950-dcgpu",
    "gfx110": "gfx110X-all",
    "gfx120": "gfx120X-all",
}


@dataclass
class TorchChoice:
    """A torch to install, with the packages that its back end needs beside it."""

    version: str
    index: str | None
    packages: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    stands_in: bool = False
    """It was built from another commit than the report's."""
    is_of_vendor: bool = False
    """Its index is not PyTorch's, and the report does not name that index."""


def release(text: str | None) -> Version | None:
    """None unless PyTorch's indexes could have it: a build from source has a commit in its version."""
    try:
        version = Version(text or "")
    except InvalidVersion:
        return None
    is_built = version.local and not ecosystem.index_for(version.local)
    return None if is_built or version.pre == ("a", 0) else version


def torch_of(facts: Facts, flags: Overrides, backend: str) -> TorchChoice:
    backend = flags.backend or backend
    is_as_reported = not flags.backend or backend == (facts.backend or backend)
    if is_as_reported and not flags.torch and (chosen := _of_the_rock(facts)):
        return chosen
    version, assumed = release(facts.torch), []
    if stands_in := version is None:
        base = re.match(r"\d+\.\d+\.\d+", facts.torch or "")
        version = (base and Version(base[0])) or None
        said = "the report names no torch version"
        if facts.torch:
            is_vendors = re.search(r"\+(?:rocm|nv)|\.nv\d", facts.torch)
            said = f"torch {facts.torch} {'is a vendor build' if is_vendors else 'was built from source'}"
        assumed.append(
            f"{said}, so {version or 'the newest release'} is used"
            " (--torch takes a version, nightly or a wheel)"
        )
    build = (version and is_as_reported and version.local) or backend.replace("cpu", "")
    wanted = release(flags.torch) or version
    is_nightly = bool(wanted and wanted.is_devrelease)
    index = facts.index_url
    if index and wanted and ecosystem.is_own_index(index) and is_nightly != ("/nightly" in index):
        build, index = index.rstrip("/").rpartition("/")[2], None  # that one cannot have it
    index = index or ecosystem.index_for(
        build or ("cpu" if is_nightly else ""),
        is_nightly=is_nightly,
        version=flags.torch or str(version),
    )
    pin = str(version or ">=2")
    if version and len(version.release) < 3 and pin == version.base_version:
        assumed.append(f"the report says only torch {pin}, so the newest {pin} release is used")
        pin = f"=={pin}.*"
    assumed = [] if flags.torch else assumed
    if build == "rocm" and not (facts.index_url or flags.index):
        assumed.append(
            f"the report names no ROCm build of torch, so PyTorch's build from {index} is used"
            " (--index chooses another index)"
        )
    packages = ["torch-npu"] if backend == "npu" else []
    return TorchChoice(pin, index, packages, assumed, stands_in=stands_in and bool(facts.torch))


def _of_the_rock(facts: Facts) -> TorchChoice | None:
    """AMD's nightly wheels, whose versions look like those of a build from source."""
    if not (build := _THE_ROCK_BUILD.fullmatch((facts.torch or "").partition("+")[2])):
        return None
    chosen, target = TorchChoice(facts.torch or "", facts.index_url), facts.amd_target
    if not chosen.index:
        has_families = not build[1] or Version(build[1]) < _ONE_INDEX_SINCE
        family = target and _FAMILIES.get(target[:-1], target)
        chosen.index = (
            f"{_THE_ROCK}/{f'v2/{family}' if family and has_families else 'whl-multi-arch'}"
        )
        chosen.is_of_vendor = True
        chosen.assumed.append(
            f"torch {facts.torch} is a nightly of TheRock, so it comes from {chosen.index}"
            " (--index chooses another index)"
        )
    if "multi-arch" in chosen.index:
        chosen.packages.append(f"torch[device-{target or 'all'}]")
    return chosen
