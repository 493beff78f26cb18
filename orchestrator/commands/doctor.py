"""`doctor`: what this host has, and which cells it can run."""

import shutil
from collections.abc import Iterator, Sequence

import typer

from orchestrator.cli.flags import Cells, Json, MatrixPath
from orchestrator.cli.output import print_json
from orchestrator.errors import ExitCode, SetupError
from orchestrator.hardware.host import HostProbe
from orchestrator.model.cell import Cell
from orchestrator.model.host import Host
from orchestrator.pipeline.matrices import choose, open_matrix
from orchestrator.provision.kinds import kind_of
from orchestrator.reports.tables import plain_table

app = typer.Typer()


@app.command(epilog="Example: orchestrate doctor matrix.yaml")
def doctor(matrix: MatrixPath = None, cell: Cells = None, as_json: Json = False) -> None:
    """Check which cells this host can run.

    The command shows the host, its devices and its driver. For each cell that cannot run here, it
    gives the reason. It downloads nothing. The exit code is 3 if the host can run no cell.
    """
    found = list(_diagnose(choose(open_matrix(matrix), cell or ())))
    if as_json:
        for each, host, problems in found:
            print_json(
                {
                    "cell": each.name,
                    "runnable": not problems,
                    "problems": problems,
                    "host": host.model_dump(),
                }
            )
    else:
        facts = dict.fromkeys(pair for _, host, _ in found for pair in host.facts().items())
        print(plain_table(["host", found[0][1].name], facts), end="\n\n")
        devices = dict.fromkeys(row for each, host, _ in found for row in _device_rows(each, host))
        if devices:
            print(
                plain_table(["device", "name", "link group", "CPUs", "used"], devices), end="\n\n"
            )
        rows = (
            [each.name, "no" if problems else "yes", "; ".join(problems)]
            for each, _, problems in found
        )
        print(plain_table(["cell", "runnable", "why not"], rows))
    raise typer.Exit(
        ExitCode.INCOMPLETE if all(problems for *_, problems in found) else ExitCode.OK
    )


def _device_rows(cell: Cell, host: Host) -> Iterator[tuple[str, ...]]:
    for device in (*host.devices, *host.left_out):
        used = "yes"
        if device in host.left_out:
            used = "no: it is integrated"
            used += f"; to use it, set {cell.backend.mask}={device.id}" if cell.backend.mask else ""
        group = "" if device.link_group is None else str(device.link_group)
        yield f"{cell.spec.backend} {device.id}", device.name, group, device.cpus, used


def _diagnose(cells: Sequence[Cell]) -> Iterator[tuple[Cell, Host, list[str]]]:
    """Each cell with the reasons why this host cannot run it. Nothing is downloaded."""
    probe = HostProbe()
    for cell in cells:
        host, problems = probe.inspect(cell)
        if cell.spec.sources and not shutil.which("git"):
            problems.append("git is not installed")
        try:
            problems = problems or kind_of(cell.spec).host_problems(cell)
        except SetupError as error:
            problems.append(str(error).replace("\n", ". "))
        yield cell, host, problems
