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
        raise ValueError(
            f"the package name is missing; write it as in 'triton=={text}' or 'triton-xpu=={text}'"
        )
    return _requirement(text)


def inside(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    parts = normal.lower().split("/")
    if PureWindowsPath(normal).anchor or ".." in parts or ".git" in parts or normal == ".":
        raise ValueError(
            "expected a relative path that stays inside its folder and outside .git, but"
            f" found '{path}'"
        )
    return normal


def _build_input(path: str) -> str:
    if re.search(r"[*?]", path):
        raise ValueError(f"expected a file or a folder, but found the pattern '{path}'")
    return f"!{inside(path[1:])}" if path.startswith("!") else inside(path)


def _public_arguments(arguments: dict[str, str]) -> dict[str, str]:
    for name, value in arguments.items():
        if re.search(r"://[^/\s]+@", value):
            raise ValueError(
                f"{name} contains a login, which would stay in the image's history; set a proxy"
                " in your shell's environment variables, and install private packages with"
                " `packages`"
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
    """An exact version, a version range or `nightly`. `nightly` also needs `index`."""
    index: Word | None = None
    """The package index that provides torch, triton, torchvision, torchaudio and torchao."""
    wheel: Word | None = None
    """The path or URL of a torch wheel. Give either `wheel` or `version`."""

    @model_validator(mode="before")
    @classmethod
    def _from_scalar(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"wheel" if is_wheel(value) else "version": value}
        return value

    @model_validator(mode="after")
    def _is_one_pin(self) -> "Torch":
        if self.wheel and self.version:
            raise ValueError(
                "give either `version` or `wheel`, not both; set an inherited key to null to"
                " remove it"
            )
        if self.wheel and not is_wheel(self.wheel):
            raise ValueError(f"expected a wheel whose name ends in .whl, but found '{self.wheel}'")
        if self.version == NIGHTLY and not self.index:
            raise ValueError(
                "`nightly` needs `index`, such as https://download.pytorch.org/whl/nightly/cpu"
            )
        return self


class Source(Model):
    """A git repository to check out, and perhaps to build."""

    url: Word
    """The URL or the local path of the git repository."""
    commit: Annotated[Scalar, matching(r"\w[^\s:^~?*\[\\]*", "a hash, tag or branch")] | None = None
    """The commit to check out: a full or short hash, a tag or a branch. Default: the
    repository's default branch."""
    commit_from: Scalar | None = None
    """Where to read the commit, instead of `commit`. `wheel` means the commit that torch was
    built from. Any other value is the path of a file in another source, which contains the
    commit."""
    path: InnerPath | None = None
    """The folder to check the source out into. The folder may be inside another source. Default:
    the name of the source."""
    sparse: Annotated[list[InnerPath], OneOrMany] = []
    """The folders and files of a sparse checkout. Files directly in their parent folders are
    also checked out. Default: the whole repository."""
    patches: Scalars = []
    """Patch files to apply after the checkout, in this order."""
    install: bool = False
    """Whether to build the source as a Python package and install it. The build uses the
    environment's own torch."""
    build: bool | Scalar | list[Scalar] = False
    """Your own command to build the source, instead of `install`. The command must write a wheel
    to `dist/`, and that wheel is installed."""
    build_inputs: Annotated[list[Annotated[Scalar, AfterValidator(_build_input)]], OneOrMany] = []
    """The files and folders that the wheel depends on. A change to other files does not cause a
    new build. `"!PATH"` excludes a path. Default: the whole source."""

    @model_validator(mode="before")
    @classmethod
    def _build_switch(cls, value: Any) -> Any:
        if isinstance(value, dict) and str(value.get("build")).lower() in ("true", "false"):
            return {**value, "build": str(value["build"]).lower() == "true"}
        return value

    @model_validator(mode="after")
    def _is_one_pin(self) -> "Source":
        if self.commit and self.commit_from:
            raise ValueError(
                "give either `commit` or `commit_from`, not both; set an inherited key to null"
                " to remove it"
            )
        return self

    @property
    def is_package(self) -> bool:
        return self.install or bool(self.build)


class Container(Model):
    """The options with which the tests' container is started."""

    network: Word | None = None
    """The Docker network that the tests use, such as `host` or `none`. Default: Docker's default
    network."""
    mounts: Scalars = []
    """Host paths to mount in the container, each as `HOST`, `HOST:INSIDE` or `HOST:INSIDE:ro`."""
    devices: Scalars = []
    """Device nodes to pass to the container, in addition to the back end's device nodes."""
    groups: Scalars = []
    """Groups to add to the container's user, in addition to the groups that own the device
    nodes."""
    shm_size: Size = "8g"
    """The size of /dev/shm."""
    memory: Size | None = None
    """The memory limit of the whole container, such as `64g`."""
    cap_add: Scalars = []
    """Linux capabilities to add, such as `SYS_PTRACE`."""
    security_opt: Scalars = []
    """Docker security options, such as `seccomp=unconfined`."""
    ipc: Word | None = None
    """Docker's IPC mode, such as `host`."""
    privileged: bool = False
    """Whether the container has full access to the host."""
    build_args: Annotated[Variables, AfterValidator(_public_arguments)] = {}
    """Build arguments for `dockerfile`. Docker stores them in the image, so they must not
    contain a secret."""


class EnvironmentSpec(Model):
    """The keys of an environment."""

    kind: str = "venv"
    """How the environment is created."""
    backend: Name = "cpu"
    """The back end to test: cpu, xpu, cuda, rocm, mps, npu, or a name from `backends`."""
    os: Os | None = None
    """The operating system that the environment needs. Default: any system."""
    python: Annotated[Scalar, matching(r"3\.(9|\d\d)(\.\d+)?", "Python 3.9 or later")] | None = None
    """The Python version, such as `3.12`. Default: the version that runs the orchestrator, or
    the version of the image or of `interpreter`."""
    torch: Torch | None = None
    """The torch to install: a version, the path or URL of a wheel, or a map with `version`,
    `index` or `wheel`."""
    triton: Annotated[Scalar, AfterValidator(_triton)] | None = None
    """The triton to install: a requirement such as `triton==3.4.0`, or the path or URL of a
    wheel. It overrides the triton that torch requires."""
    driver: Range | None = None
    """The driver version or version range that the host must have. The orchestrator checks the
    driver, and never installs it."""
    packages: Annotated[list[Annotated[Scalar, AfterValidator(_requirement)]], OneOrMany] = []
    """More Python packages to install. Each is a requirement such as `numpy<2`, or the path or
    URL of a wheel."""
    requirements: Scalars = []
    """pip requirement files to install."""
    exclude_packages: Scalars = []
    """Packages to leave out of the `requirements` files. Each is a name, or a pattern
    with `*`."""
    sources: Annotated[dict[Name, Source], NullUnsets] = {}
    """The git repositories to check out, by name."""
    interpreter: Word | None = None
    """For `kind: existing`, the Python program, venv or conda prefix to use. For `kind:
    container`, the Python program in the image."""
    conda_packages: Words = []
    """For `kind: conda`, the conda packages to install in addition to Python."""
    channels: Annotated[list[Annotated[Word, AfterValidator(_public_channel)]], OneOrMany] = [
        "conda-forge"
    ]
    """The conda channels for `kind: conda`. A venv also gets its Python from these channels if
    the host does not have that version."""
    image: Word | None = None
    """For `kind: container`, the Docker image to run. The lock records its digest."""
    dockerfile: Scalar | None = None
    """For `kind: container`, a Dockerfile to build instead of `image`. Its folder is the build
    context."""
    container: Container = Container()
    """For `kind: container`, the options of the container, such as mounts and limits."""
    activate: Scalars = []
    """`.sh`, `.bat` or `.ps1` scripts to run during set-up. The tests get the environment
    variables that the scripts set."""
    env: Variables = {}
    """Environment variables to set for the tests."""
    pass_env: Annotated[list[VariableName], OneOrMany] = []
    """Environment variables that the tests inherit from your shell. Each is a name, or a pattern
    with `*`. Their values are treated as secrets."""
    fallback: Switch | None = None
    """Turns the back end's CPU fallback on or off. With either value, the back end also reports
    the operators that fall back."""
    suites: Scalars | None = None
    """The names of the suites that this environment runs. Default: all suites."""
    runs_on: Scalars = []
    """The labels of the CI runners for this environment. `orchestrate plan` uses them."""
    slurm: Annotated[dict[Name, Scalar], NullUnsets] = {}
    """The sbatch options that `orchestrate submit` uses, such as `partition`, `gres`,
    `constraint` and `time`."""
    build_runs_on: Scalars = []
    """The labels of the CI runner that builds the sources. Default: the value of `runs_on`."""
    build_slurm: Annotated[dict[Name, Scalar], NullUnsets] = {}
    """The sbatch options of the Slurm job that builds the sources. They replace all options of
    `slurm`. Default: the value of `slurm`."""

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
