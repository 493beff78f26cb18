"""An environment is something that can start a process."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from orchestrator.model.excerpts import end_of
from orchestrator.model.lock import Platform
from orchestrator.model.versions import minor_version

AGENT = Path(__file__).resolve().parent.parent / "agent" / "main.py"
Sink = Callable[[bytes], None]
"""Takes both outputs of a program as they come, in place of its `Completed`."""


@dataclass(frozen=True)
class Completed:
    """The exit code and the output of a program that has ended."""

    code: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def complaint(self) -> str:
        """The end of what it said."""
        said = (self.stderr.strip() or self.stdout.strip()).decode(errors="replace")
        return end_of("\n".join(said.splitlines()[-30:]), 4000) or f"exit status {self.code}"


@dataclass(frozen=True)
class Interpreter:
    """What the agent's `describe` prints."""

    executable: str
    version: str
    machine: str
    glibc: str
    site_packages: str
    scripts: str
    packages: dict[str, str]
    torch_version_file: str | None

    @property
    def minor_version(self) -> str:
        return minor_version(self.version)


@dataclass(frozen=True)
class TargetPlatform:
    """What a cell is locked for: a platform, and any interpreter or image that already exists."""

    platform: Platform
    interpreter: Interpreter | None = None
    image: str | None = None

    @property
    def glibc(self) -> str:
        """Known only of an image."""
        return self.interpreter.glibc if self.interpreter and self.image else ""


def torch_commit(version_file: str | None) -> str | None:
    match = re.search(r"""git_version[^=\n]*=\s*['"]([0-9a-f]{7,40})['"]""", version_file or "")
    return match[1] if match else None


class Connection(Protocol):
    """The standard streams of a long-lived process."""

    def lines(self) -> Iterator[bytes]: ...

    def write(self, data: bytes) -> None: ...

    def close(self, is_unresponsive: bool = False) -> str:
        """Closes its input, waits for its end if that can come, and returns its stderr."""


class Launcher(Protocol):
    """This machine, or one container on it."""

    def base_variables(self) -> dict[str, str]: ...

    def run(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str],
        directory: str | None = None,
        timeout: float | None = None,
        sink: Sink | None = None,
    ) -> Completed: ...

    def connect(self, argv: Sequence[str], variables: Mapping[str, str]) -> Connection: ...

    def interact(
        self, argv: Sequence[str], variables: Mapping[str, str], directory: str | None
    ) -> int:
        """Runs a command, or else a shell, on the user's own terminal."""

    def ran_out_of_memory(self) -> bool:
        """Whether a process was killed for memory. Each such kill is told once."""


@dataclass(frozen=True)
class Environment:
    """A cell's Python, ready to start tests."""

    launcher: Launcher
    interpreter: Interpreter
    variables: Mapping[str, str]
    """All that a test sees, before the suite's and the worker's own."""
    compiler_caches: Path
    """The folder for the extensions and kernels that its tests compile."""
