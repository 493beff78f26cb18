"""This machine's system and architecture, in the spelling of locks."""

import platform
import sys

from orchestrator.model.backend import Os

_SYSTEMS: dict[str, Os] = {"win32": "windows", "darwin": "macos"}
_ARCHITECTURES = {"amd64": "x86_64", "x64": "x86_64", "arm64": "aarch64"}


def normal_arch(machine: str) -> str:
    return _ARCHITECTURES.get(machine.lower(), machine.lower())


OS: Os = _SYSTEMS.get(sys.platform, "linux")
ARCH = normal_arch(platform.machine())
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
