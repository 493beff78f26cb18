"""Finds the very file that a lock means by a package."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.cell import is_wheel
from orchestrator.model.lock import Package
from orchestrator.system.indexes import WheelTarget, locate
from orchestrator.system.locations import as_url, local_path
from orchestrator.system.uv import Uv
from orchestrator.system.wheels import keep_wheel, kept_wheels, wheel_hash


def locked_files(
    packages: Mapping[str, Package], target: WheelTarget, base: Path, uv: Uv
) -> dict[str, str]:
    """A URL for each package. Wheels are kept, so they outlive their place on an index."""
    urls = {}
    by_index: defaultdict[str | None, list[str]] = defaultdict(list)
    for name, package in packages.items():
        kept = [each for each in kept_wheels(package.hashes) if _fits(each.name, target)]
        if kept:
            urls[name] = kept[0].as_uri()
        elif package.url:
            urls[name] = _fetched(as_url(package.url, base), package, uv, copy_local=False)
        else:
            by_index[package.index and as_url(package.index, base)].append(name)
    for index, names in by_index.items():
        releases = locate(
            [f"{name}=={packages[name].version}" for name in names], index, target, uv
        )
        for name in names:
            urls[name] = _fetched(as_url(releases[name].location), packages[name], uv, bool(index))
    return urls


def _fetched(url: str, package: Package, uv: Uv, copy_local: bool) -> str:
    if not is_wheel(url):
        return url
    if copy_local or (path := local_path(url)) is None:
        return keep_wheel(url, package.hashes, uv)[0].as_uri()
    if package.hashes and wheel_hash(path) not in package.hashes:
        raise SetupError(
            f"{path} is not the wheel that was locked",
            "If it was replaced on purpose, run `orchestrate lock` again.",
        )
    return url


def _fits(wheel: str, target: WheelTarget) -> bool:
    """A lock lists the hashes of a version's wheels for every platform."""
    pythons, abi, systems = wheel.removesuffix(".whl").split("-")[-3:]
    platform = target.platform
    own = "cp" + "".join(platform.python.split(".")[:2])
    system = {"windows": "win_", "macos": "macosx"}.get(platform.os, "linux")
    arch = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.arch, platform.arch)
    is_for_python = (
        abi == own or abi == "abi3" or (abi == "none" and ("py3" in pythons or own in pythons))
    )
    is_for_arch = any(each in systems for each in (platform.arch, arch, "universal2"))
    return is_for_python and (systems == "any" or (system in systems and is_for_arch))
