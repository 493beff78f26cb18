"""An environment as the matrix defines it, and the cell that it becomes at a point of the axes.

In a cell every path is absolute, or starts with `{workspace}` or `{site_packages}`.
"""

import posixpath
import re
from pathlib import PureWindowsPath
from typing import Annotated, Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import AfterValidator, model_validator

from orchestrator.model.backend import Backend, Os
from orchestrator.model.base import (
    Model,
    Name,
    NullUnsets,
    OneOrMany,
    Scalar,
    Scalars,
    Switch,
    VariableName,
    Variables,
    matching,
)
from orchestrator.model.expectations import Range
from orchestrator.model.suite import Suite

WORKSPACE = "{workspace}"
SITE_PACKAGES = "{site_packages}"
WHEEL = "wheel"
NIGHTLY = "nightly"


def is_url(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", text))


def is_wheel(text: str) -> bool:
    """A wheel's path or URL, as opposed to a version or a requirement."""
    return " @ " not in text and bool(re.search(r"\.whl($|[#?])", text))


def version_specifier(version: str) -> str:
    if version == NIGHTLY:
        return ">=0.dev0"
    return f"=={version}" if version[:1].isalnum() else version


def _torch_version(version: str) -> str:
    try:
        SpecifierSet(version_specifier(version))
    except InvalidSpecifier:
        raise ValueError(
            f"expected a version, a range, `nightly` or a wheel's path or URL, but found '{version}'"
        ) from None
    return version


def _requirement(text: str) -> str:
    try:
        if not is_wheel(text):
            Requirement(text)
    except InvalidRequirement:
        raise ValueError(
            f"expected a requirement such as 'numpy==2.1' or a wheel, but found '{text}'"
        ) from None
    return text


def _triton(text: str) -> str:
    if re.match(r"[\d<>=~]", text) and not is_wheel(text):
        raise ValueError(f"name the package too, as in 'triton=={text}' or 'triton-xpu=={text}'")
    return _requirement(text)


def inside(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    parts = normal.lower().split("/")
    if PureWindowsPath(normal).anchor or ".." in parts or ".git" in parts or normal == ".":
        raise ValueError(f"expected a relative path that stays inside, but found '{path}'")
    return normal


def _build_input(path: str) -> str:
    if re.search(r"[*?]", path):
        raise ValueError(f"expected a file or a folder, but found the pattern '{path}'")
    return f"!{inside(path[1:])}" if path.startswith("!") else inside(path)


def _public_arguments(arguments: dict[str, str]) -> dict[str, str]:
    for name, value in arguments.items():
        if re.search(r"://[^/\s]+@", value):
            raise ValueError(
                f"{name} holds a login, which would stay in the image's history; "
                "set a proxy in your own variables, and install private packages with `packages`"
            )
    return arguments


def _public_channel(channel: str) -> str:
    if re.search(r"/t/[\w-]{8,}/", channel):
        raise ValueError(
            "a token in a channel's path would be written to the lock; "
            "keep it in the file that RATTLER_AUTH_FILE names"
        )
    return channel


InnerPath = Annotated[Scalar, AfterValidator(inside)]
NoOption = matching(r"[^-\s][^\r\n]*", "a value that does not start with '-'")
Word = Annotated[Scalar, NoOption]
Words = Annotated[list[Word], OneOrMany]
Size = Annotated[Scalar, matching(r"(?i)\d+(\.\d+)?[kmg]?b?", "a size such as 8g or 512m")]


class Torch(Model):
    """The torch to install."""

    version: Annotated[Scalar, AfterValidator(_torch_version)] | None = None
    """A version, a range or `nightly`."""
    index: Word | None = None
    """The index that serves torch, triton, torchvision, torchaudio and torchao."""
    wheel: Word | None = None
    """A wheel's path or URL, instead of `version`."""

    @model_validator(mode="before")
    @classmethod
    def _from_scalar(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"wheel" if is_wheel(value) else "version": value}
        return value

    @model_validator(mode="after")
    def _is_one_pin(self) -> "Torch":
        if self.wheel and self.version:
            raise ValueError("give either `version` or `wheel`; null unsets an inherited one")
        if self.wheel and not is_wheel(self.wheel):
            raise ValueError(f"a wheel's name ends in .whl, unlike '{self.wheel}'")
        if self.version == NIGHTLY and not self.index:
            raise ValueError(
                "`nightly` needs `index`, such as https://download.pytorch.org/whl/nightly/cpu"
            )
        return self


class Source(Model):
    """A git repository to check out, and perhaps to build."""

    url: Word
    """A git URL or a local path."""
    commit: Annotated[Scalar, matching(r"\w[^\s:^~?*\[\\]*", "a hash, tag or branch")] | None = None
    """A full or short hash, a tag or a branch. Default: the default branch."""
    commit_from: Scalar | None = None
    """`wheel` for the commit that torch was built from, or a file in another source."""
    path: InnerPath | None = None
    """Where it is checked out, which may be inside another source. Default: its name."""
    sparse: Annotated[list[InnerPath], OneOrMany] = []
    """Checks out only these folders and files, and the files in the folders above them."""
    patches: Scalars = []
    """Patch files, applied in order."""
    install: bool = False
    """Builds the package against the environment's own torch, and installs it."""
    build: bool | Scalar | list[Scalar] = False
    """As `install`, with a command that leaves a wheel in `dist/`."""
    build_inputs: Annotated[list[Annotated[Scalar, AfterValidator(_build_input)]], OneOrMany] = []
    """The paths that its wheel depends on. `"!PATH"` leaves one out. Default: all of it."""

    @model_validator(mode="before")
    @classmethod
    def _build_switch(cls, value: Any) -> Any:
        if isinstance(value, dict) and str(value.get("build")).lower() in ("true", "false"):
            return {**value, "build": str(value["build"]).lower() == "true"}
        return value

    @model_validator(mode="after")
    def _is_one_pin(self) -> "Source":
        if self.commit and self.commit_from:
            raise ValueError("give either `commit` or `commit_from`; null unsets an inherited one")
        return self

    @property
    def is_package(self) -> bool:
        return self.install or bool(self.build)


class Container(Model):
    """The options with which the tests' container is started."""

    network: Word | None = None
    """The network of the tests, such as `host` or `none`. Default: the engine's."""
    mounts: Scalars = []
    """`HOST`, `HOST:INSIDE` or `HOST:INSIDE:ro`."""
    devices: Scalars = []
    """Device nodes, besides those of the back end."""
    groups: Scalars = []
    """Groups, besides those that own the device nodes."""
    shm_size: Size = "8g"
    """The size of /dev/shm."""
    memory: Size | None = None
    """A limit for the whole container."""
    cap_add: Scalars = []
    """Capabilities, such as `SYS_PTRACE`."""
    security_opt: Scalars = []
    """Such as `seccomp=unconfined`."""
    ipc: Word | None = None
    """Such as `host`."""
    privileged: bool = False
    """Gives the container full access to the host."""
    build_args: Annotated[Variables, AfterValidator(_public_arguments)] = {}
    """Arguments for `dockerfile`. The image keeps them, so they must hold no secret."""


class EnvironmentSpec(Model):
    """The keys of an environment."""

    kind: str = "venv"
    """How the environment is made."""
    backend: Name = "cpu"
    """cpu, xpu, cuda, rocm, mps, npu, or one from `backends`."""
    os: Os | None = None
    """The system that the cell needs. Default: any."""
    python: Annotated[Scalar, matching(r"3\.(9|\d\d)(\.\d+)?", "Python 3.9 or later")] | None = None
    """Default: the orchestrator's own, or the image's or the interpreter's."""
    torch: Torch | None = None
    """A version, a wheel's path or URL, or a map."""
    triton: Annotated[Scalar, AfterValidator(_triton)] | None = None
    """A requirement, or a wheel's path or URL. It overrides the one that torch asks for."""
    driver: Range | None = None
    """A version or a range. It is checked, never installed."""
    packages: Annotated[list[Annotated[Scalar, AfterValidator(_requirement)]], OneOrMany] = []
    """Requirements, or paths or URLs of wheels."""
    requirements: Scalars = []
    """Requirement files."""
    exclude_packages: Scalars = []
    """Names, or patterns with `*`, to drop from `requirements`."""
    sources: Annotated[dict[Name, Source], NullUnsets] = {}
    """Repositories to check out."""
    interpreter: Word | None = None
    """The Python of an `existing` environment, or the one inside an image."""
    conda_packages: Words = []
    """For `conda`: further conda packages."""
    channels: Annotated[list[Annotated[Word, AfterValidator(_public_channel)]], OneOrMany] = [
        "conda-forge"
    ]
    """For `conda`, and for a Python that the host lacks."""
    image: Word | None = None
    """For `container`: an image, which is locked by digest."""
    dockerfile: Scalar | None = None
    """For `container`: built with its folder as the context."""
    container: Container = Container()
    """For `container`: how it is run."""
    activate: Scalars = []
    """`.sh`, `.bat` or `.ps1` scripts whose variables the tests get."""
    env: Variables = {}
    """Variables for the tests."""
    pass_env: Annotated[list[VariableName], OneOrMany] = []
    """Names, or patterns with `*`, of the caller's variables to pass on. They are kept secret."""
    fallback: Switch | None = None
    """Sets the back end's CPU-fallback variables, and has it name the operators that fall back."""
    suites: Scalars | None = None
    """The suites to run. Default: all."""
    runs_on: Scalars = []
    """Runner labels, for `plan`."""
    slurm: Annotated[dict[Name, Scalar], NullUnsets] = {}
    """Options of sbatch, for `submit`, such as `partition`, `gres`, `constraint` and `time`."""
    build_runs_on: Scalars = []
    """Runner labels for the job that builds its sources. Default: `runs_on`."""
    build_slurm: Annotated[dict[Name, Scalar], NullUnsets] = {}
    """All options of sbatch for the job that builds its sources. Default: `slurm`."""

    @property
    def builds_sources(self) -> bool:
        return any(source.is_package for source in self.sources.values())

    def without_runners(self) -> "EnvironmentSpec":
        """Without the keys that only choose a CI runner or a Slurm node."""
        return self.model_copy(
            update={"runs_on": [], "slurm": {}, "build_runs_on": [], "build_slurm": {}}
        )


class Cell(Model):
    """One environment at one point of the axes, with its back end and its suites."""

    name: str
    environment: str
    axes: dict[str, str] = {}
    spec: EnvironmentSpec
    backend: Backend
    suites: dict[str, Suite]
    inherited: dict[str, str] | None = None
    """Stands in for the caller's variables where an earlier run is continued or reproduced."""

    def source_path(self, name: str) -> str:
        return self.spec.sources[name].path or name

    def source_holding(self, path: str) -> tuple[str, str]:
        """The innermost source of a `{workspace}` path, and the rest of the path."""
        inner = path.removeprefix(WORKSPACE + "/") + "/"
        holders = [
            name for name in self.spec.sources if inner.startswith(f"{self.source_path(name)}/")
        ]
        name = max(holders, key=lambda name: len(self.source_path(name)))
        return name, inner[len(self.source_path(name)) + 1 : -1]


class Matrix(Model):
    """A matrix file, expanded to its cells."""

    path: str
    cells: list[Cell]
    backends: dict[str, Backend]
