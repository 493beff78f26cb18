"""`init`, `list`, `lock` and `schema`."""

import json
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import Cells, Json, LockPath, MatrixPath, Offline, print_json, say
from orchestrator.errors import InputError, SetupError

app = typer.Typer()


class System(str, Enum):
    linux = "linux"
    windows = "windows"
    macos = "macos"


@app.command(epilog="Example: orchestrate init xpu.yaml --backend xpu")
def init(
    path: Annotated[Path, typer.Argument(metavar="[MATRIX]", help="The file to write.")] = Path(
        "matrix.yaml"
    ),
    backend: Annotated[
        str, typer.Option(metavar="NAME", help="cpu, xpu, cuda, rocm or mps.")
    ] = "cpu",
    index: Annotated[
        str | None, typer.Option(metavar="URL", help="The index that serves torch.")
    ] = None,
) -> None:
    """Write a matrix to start from, with a copy of the smoke suite beside it."""
    from orchestrator.reports.wording import command
    from orchestrator.workflows.starting import write_starter

    written = write_starter(path, backend, index)
    print(f"Wrote {written}. Next: {command(['orchestrate', 'run', str(written)])}")


@app.command("list", epilog="Example: orchestrate list matrix.yaml --json")
def list_cells(matrix: MatrixPath = None, cell: Cells = None, as_json: Json = False) -> None:
    """Check a matrix, and show its cells."""
    from orchestrator.reports.tables import plain_table
    from orchestrator.workflows.matrices import choose, open_matrix

    rows = []
    for each in choose(open_matrix(matrix), cell or ()):
        spec = each.spec
        torch = spec.torch and (spec.torch.version or Path(spec.torch.wheel or "any").name)
        row = {
            "cell": each.name,
            "kind": spec.kind,
            "backend": spec.backend,
            "os": spec.os,
            "python": spec.python,
            "torch": torch,
        }
        rows.append([*(value or "-" for value in row.values()), ", ".join(each.suites)])
        if as_json:
            print_json(
                row
                | {"suites": list(each.suites), "environment": each.environment, "axes": each.axes}
            )
    if not as_json:
        print(plain_table(["cell", "kind", "backend", "os", "python", "torch", "suites"], rows))


@app.command(epilog="Example: orchestrate lock matrix.yaml --os linux --os windows")
def lock(
    matrix: Annotated[Path, typer.Argument(metavar="MATRIX", help="A matrix file.")],
    cell: Cells = None,
    system: Annotated[
        list[System] | None,
        typer.Option(
            "--os",
            metavar="NAME",
            help="linux, windows or macos, for cells without `os`. Default: this one. Repeatable.",
        ),
    ] = None,
    arch: Annotated[
        str | None, typer.Option(metavar="NAME", help="x86_64 or aarch64. Default: the usual one.")
    ] = None,
    lock: LockPath = None,
    offline: Offline = False,
) -> None:
    """Resolve every pin to versions, hashes, commits and digests, and write the lock file."""
    from orchestrator.model.backend import Os
    from orchestrator.system.this_machine import ARCH, normal_arch
    from orchestrator.workflows.matrices import choose, lock_path, open_matrix
    from orchestrator.workflows.pinning import write_lock

    if arch and normal_arch(arch) not in ("x86_64", "aarch64", ARCH):
        raise InputError(f"--arch: expected x86_64 or aarch64, but found '{arch}'")
    opened = open_matrix(matrix)
    path = lock or lock_path(opened)
    systems: list[Os] = [each.value for each in system or ()]
    problems = write_lock(opened, choose(opened, cell or ()), path, systems, arch, offline, say)
    if problems:
        raise SetupError(
            "\n".join(f"{name} cannot be locked: {why}" for name, why in problems.items())
        )
    print(path)


@app.command(epilog="Example: orchestrate schema > matrix.schema.json")
def schema() -> None:
    """Print the JSON Schema of a matrix file, for editors."""
    from orchestrator.workflows.starting import matrix_schema

    print(json.dumps(matrix_schema(), indent=1))
