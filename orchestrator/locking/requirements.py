"""What a cell asks to have installed, with its requirement files read."""

import os
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from orchestrator.errors import SetupError
from orchestrator.execution.runners import runner_of
from orchestrator.model.cell import WORKSPACE, Cell, is_url, is_wheel, version_specifier
from orchestrator.system.locations import base_name, check_urls
from orchestrator.system.secrets import public_location

_OPTION = re.compile(r"(--[\w-]+|-\w)[ =]*(.*)")
# They change how pip looks, not what it must install.
_HARMLESS = ("--pre", "--prefer-binary", "--require-hashes", "--only-binary", "--no-binary")


@dataclass
class WantedPackages:
    """The requirements, constraints and indexes that go into a resolution."""

    requirements: list[Requirement] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    """Those that requirement files name."""
    wheels: dict[str, str] = field(default_factory=dict)
    """Name to path or URL."""
    triton: Requirement | None = None
    overrides: list[str] = field(default_factory=list)
    """They hold whatever other packages ask for."""
    preferences: list[str] = field(default_factory=list)
    """They hold unless other packages rule them out."""
    provided: dict[str, str] = field(default_factory=dict)
    """The versions that are there already. They are preferred, and torch's family must stay."""

    def add(self, text: str) -> Requirement:
        if is_wheel(text):
            requirement = Requirement(wheel_identity(text)[0])
            self.wheels[requirement.name] = text
        else:
            requirement = Requirement(text)
            requirement.name = canonicalize_name(requirement.name)
            if requirement.url and is_wheel(requirement.url) and not requirement.marker:
                self.wheels[requirement.name], requirement.url = requirement.url, None
        self.requirements.append(requirement)
        return requirement


def wheel_identity(location: str) -> tuple[str, str]:
    try:
        name, version, *_ = parse_wheel_filename(unquote(base_name(location)))
    except InvalidWheelFilename as error:
        raise SetupError(f"{location}: {error}", "Give the wheel its original name.") from None
    return name, str(version)


def wanted_by(cell: Cell, read: Callable[[str], str]) -> WantedPackages:
    spec, wanted = cell.spec, WantedPackages()
    if spec.torch:
        pin = spec.torch.wheel or f"torch{version_specifier(spec.torch.version or '')}"
        if (name := wanted.add(pin).name) != "torch":
            raise SetupError(
                f"`torch` names a wheel of {name}, not of torch",
                "Put the wheels of other packages in `packages`.",
            )
    if spec.triton:
        wanted.triton = wanted.add(spec.triton)
    for package in spec.packages:
        wanted.add(package)
    reader = _FileReader(wanted, read, spec.exclude_packages)
    for path in spec.requirements:
        reader.read(path, is_constraint=False)
    runners = dict.fromkeys(map(runner_of, cell.suites.values()))
    for requirement in (each for runner in runners for each in runner.requirements):
        wanted.add(requirement)
    return wanted


class _FileReader:
    def __init__(
        self, wanted: WantedPackages, read: Callable[[str], str], excluded: list[str]
    ) -> None:
        self._wanted, self._read = wanted, read
        self._excluded = [canonicalize_name(pattern) for pattern in excluded]
        self._seen: set[tuple[str, bool]] = set()

    def read(self, path: str, is_constraint: bool) -> None:
        if (path, is_constraint) in self._seen:
            return
        self._seen.add((path, is_constraint))
        joined = ""
        for number, line in enumerate([*self._read(path).split("\n"), ""], 1):
            joined += re.sub(r"(^|\s)#.*", "", line)
            if joined.endswith("\\"):
                joined = joined[:-1]
                continue
            text, joined = re.sub(r"\s+--hash[ =]\S+", "", joined).strip(), ""
            text = re.sub(r"\$\{(\w+)\}", lambda match: os.environ.get(match[1], match[0]), text)
            try:
                check_urls(text)
                self._line(public_location(text), path, is_constraint)
            except ValueError as error:
                raise SetupError(
                    f"{path.removeprefix(WORKSPACE + '/')}:{number}: {error}"
                ) from None

    def _line(self, text: str, path: str, is_constraint: bool) -> None:
        if option := _OPTION.fullmatch(text):
            name, value = option[1], option[2].strip("'\"")
            if name in ("-r", "--requirement", "-c", "--constraint") and not is_url(value):
                self.read(_beside(path, value), is_constraint or name in ("-c", "--constraint"))
            elif name in ("-i", "--index-url", "--extra-index-url") and is_url(value):
                self._wanted.indexes.append(value)
            elif name not in _HARMLESS:
                raise ValueError(
                    f"`{text}` cannot be locked. Add a local package as a source with `install:"
                    " true`. Put find-links and certificates in pip's settings."
                )
        elif text:
            text = _beside(path, text) if is_wheel(text) and not is_url(text) else text
            text = re.sub(r"^(\S+://\S+?)[#&]egg=([\w.-]+)$", r"\2 @ \1", text)
            name = canonicalize_name(self._name(text))
            if any(fnmatchcase(name, pattern) for pattern in self._excluded):
                return
            if is_constraint:
                self._wanted.constraints.append(text)
            else:
                self._wanted.add(text)

    @staticmethod
    def _name(text: str) -> str:
        try:
            return wheel_identity(text)[0] if is_wheel(text) else Requirement(text).name
        except InvalidRequirement:
            raise ValueError(
                f"expected `NAME==VERSION` or `NAME @ URL`, but found `{text}`"
            ) from None


def _beside(path: str, relative: str) -> str:
    folder = posixpath.dirname(path.replace("\\", "/"))
    return posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))
