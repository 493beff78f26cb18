"""`lock`: writes the lock file of a matrix."""

from enum import Enum
from typing import Annotated

import typer

from orchestrator.cli.flags import Cells, LockPath, Offline, RequiredMatrix
from orchestrator.cli.output import say
from orchestrator.errors import InputError
from orchestrator.model.backend import Os
from orchestrator.pipeline.locks import lock_failure, write_lock
from orchestrator.pipeline.matrices import choose, lock_path, open_matrix
from orchestrator.system.this_machine import ARCH, normal_arch

app = typer.Typer()


class _System(str, Enum):
    linux = "linux"
    windows = "windows"
    macos = "macos"


@app.command(epilog="Example: orchestrate lock matrix.yaml --os linux --os windows")
def lock(
    matrix: RequiredMatrix,
    cell: Cells = None,
    system: Annotated[
        list[_System] | None,
        typer.Option(
            "--os",
            metavar="NAME",
            help="The operating system to lock for: linux, windows or macos. A cell with an `os`"
            " key uses that key instead. Default: this host's system. Repeatable.",
        ),
    ] = None,
    arch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The CPU architecture to lock for: x86_64 or aarch64. Default: this host's"
            " architecture. For another operating system, the default is x86_64, or aarch64"
            " for macos.",
        ),
    ] = None,
    lock: LockPath = None,
    offline: Offline = False,
) -> None:
    """Resolve the pins of a matrix and write its lock file.

    The lock file records exact package versions, hashes, commits and image digests. Later
    runs of the matrix use the lock file.
    """
    if arch and normal_arch(arch) not in ("x86_64", "aarch64", ARCH):
        raise InputError(f"--arch: expected x86_64 or aarch64, but found '{arch}'")
    opened = open_matrix(matrix)
    path = lock or lock_path(opened)
    systems: list[Os] = [each.value for each in system or ()]
    problems = write_lock(opened, choose(opened, cell or ()), path, systems, arch, offline, say)
    if problems:
        raise lock_failure(problems)
    print(path)
