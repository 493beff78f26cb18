"""`list`: the cells of a matrix, or their tests."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import (
    Cells,
    IgnoreHost,
    Json,
    Keyword,
    LockPath,
    MatrixPath,
    Offline,
    Suites,
    Tests,
    Update,
)
from orchestrator.cli.output import print_json
from orchestrator.cli.overrides import (
    Commits,
    Env,
    Index,
    Packages,
    Sources,
    Torch,
    Triton,
    pin_overrides,
)
from orchestrator.errors import InputError
from orchestrator.model.cell import Cell
from orchestrator.model.conda_torch import torch_asked_of_conda
from orchestrator.model.job import Selection
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.matrices import choose, open_matrix
from orchestrator.pipeline.pinned_cells import with_overrides
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.reports.tables import plain_table
from orchestrator.system.validation import validate

app = typer.Typer()


@app.command("list", epilog="Example: orchestrate list matrix.yaml --json")
def list_cells(
    matrix: MatrixPath = None,
    cell: Cells = None,
    tests: Annotated[
        bool,
        typer.Option(
            "--tests", help="Set up the cells, and list the tests that `run` would select."
        ),
    ] = False,
    suite: Suites = None,
    keyword: Keyword = None,
    test: Tests = None,
    commit: Commits = None,
    source: Sources = None,
    torch: Torch = None,
    index: Index = None,
    triton: Triton = None,
    package: Packages = None,
    env: Env = None,
    lock: LockPath = None,
    update: Update = False,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Check a matrix, and list its cells or their tests."""
    overrides = pin_overrides(torch, index, triton, source, commit, package, env)
    if not tests and (keyword or test):
        raise InputError(
            "-k and --test select tests, but `list` shows only cells without --tests",
            "Add --tests.",
        )
    opened = open_matrix(matrix)
    cells = choose(opened, cell or (), suite or (), test or ())
    if not tests:
        return _print_cells(with_overrides(cells, overrides), as_json)
    from orchestrator.commands.list.collection import print_tests

    chosen = {"keyword": keyword, "tests": test or [], "lists_only": True}
    request = RunRequest(
        matrix=matrix,
        selection=validate(Selection, chosen, "-k"),
        options=RunOptions(ignore_host=ignore_host, offline=offline),
        lock=lock,
        update=update,
        overrides=overrides,
    )
    print_tests(opened, cells, request, as_json)


def _print_cells(cells: Sequence[Cell], as_json: bool) -> None:
    rows = []
    for each in cells:
        spec = each.spec
        torch = spec.torch and (spec.torch.version or Path(spec.torch.wheel or "any").name)
        row = {
            "cell": each.name,
            "kind": spec.kind,
            "backend": spec.backend,
            "os": spec.os,
            "python": spec.python,
            "torch": torch or torch_asked_of_conda(spec),
        }
        rows.append([*(value or "-" for value in row.values()), ", ".join(each.suites)])
        if as_json:
            print_json(
                row
                | {"suites": list(each.suites), "environment": each.environment, "axes": each.axes}
            )
    if not as_json:
        print(plain_table(["cell", "kind", "backend", "os", "python", "torch", "suites"], rows))
