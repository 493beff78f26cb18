"""Asks one index which file it holds for a requirement."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.model.lock import Platform
from orchestrator.system import network, this_machine
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.secrets import public_location
from orchestrator.system.uv import Uv, checked

if sys.version_info >= (3, 11):
    from tomllib import loads as parse_toml
else:
    from tomli import loads as parse_toml

__all__ = ["Release", "WheelTarget", "locate", "parse_toml"]


@dataclass(frozen=True)
class WheelTarget:
    """The platform for which uv picks wheels."""

    platform: Platform
    glibc: str = ""
    """Of an image. Otherwise this machine's counts, or 2.28 for another machine."""

    def flags(self, any_patch: bool = False) -> list[str]:
        """uv reads 3.11 as 3.11.0, which suits every 3.11, but rules out what needs 3.11.4."""
        python = self.platform.python + (".99" if any_patch else "")
        system, arch = self.platform.os, self.platform.arch
        flags = ["--python", sys.executable, "--python-version", python]
        if (system, arch) == (this_machine.OS, this_machine.ARCH) and not self.glibc:
            return flags
        minor = int((self.glibc or "2.28").split(".")[1])
        known = min(minor, 40) if minor >= 31 else 28 if minor >= 28 else 17  # uv's choices
        suffix = {"windows": "pc-windows-msvc", "macos": "apple-darwin"}.get(system)
        return [*flags, "--python-platform", f"{arch}-{suffix or f'manylinux_2_{known}'}"]

    def variables(self) -> dict[str, str]:
        return {"MACOSX_DEPLOYMENT_TARGET": "14.0"} if self.platform.os == "macos" else {}


@dataclass(frozen=True)
class Release:
    """One version of a package, and where its file is."""

    version: str
    location: str
    hashes: list[str]


def locate(
    requirements: Sequence[str], index: str | None, target: WheelTarget, uv: Uv
) -> dict[str, Release]:
    """Without `index`, the user's own indexes are asked."""
    with scratch_folder() as scratch:
        (scratch / "wanted.in").write_text("\n".join(requirements), encoding="utf-8")
        arguments = ["pip", "compile", "wanted.in", "--no-deps", "--format", "pylock.toml"]
        completed = network.with_retries(
            lambda: checked(
                uv.call(
                    [*arguments, *target.flags(any_patch=True)],
                    only_index=index,
                    variables=target.variables(),
                    directory=scratch,
                ),
                f"{index or 'the index'} does not have {', '.join(requirements)}",
                "A nightly index keeps its wheels for about 60 days. Run `orchestrate lock` to"
                " update the lock.",
            )
        )

        def release(package: dict[str, Any]) -> Release:
            wheels = [
                {**each, "at": each.get("url") or str(scratch / each["path"])}
                for each in package.get("wheels") or [package["sdist"]]
            ]
            best = max(wheels, key=lambda each: not each["at"].endswith("-none-any.whl"))
            sha256 = best.get("hashes", {}).get("sha256")
            return Release(
                package["version"], public_location(best["at"]), [sha256] if sha256 else []
            )

        return {each["name"]: release(each) for each in parse_toml(completed.text)["packages"]}
