"""`build`: the wheels of a matrix's sources, for runs on other machines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.consent import consent_terms
from orchestrator.cli.flags import Cells, LockPath, Offline, Trust
from orchestrator.cli.output import say
from orchestrator.errors import ExitCode, InputError
from orchestrator.fleet.plan import cells_of_build_job
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.builds import CellBuild, build_into, builds_of_run, cell_builds
from orchestrator.pipeline.matrices import choose, lock_path, matching_cells, open_matrix
from orchestrator.pipeline.pinned_cells import pin_cells
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.pipeline.runs import recall_credentials
from orchestrator.pipeline.stored_cells import admit_cells
from orchestrator.provision.wheel_folder import WheelFolder
from orchestrator.reports.markdown import fenced, text
from orchestrator.runs.discovery import run_folders
from orchestrator.runs.folder import RunFolder
from orchestrator.system import stop_flag
from orchestrator.system.files import remove, write_text

_FAILURES = "build-failures.md"

app = typer.Typer()


@app.command(epilog="Example: orchestrate build matrix.yaml --lock plan.lock --out wheels")
def build(
    matrix: Annotated[
        Path,
        typer.Argument(
            metavar="MATRIX", help="A matrix file, or a folder that contains run folders."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="The folder to write the wheels to, for `run --wheels`."),
    ] = Path("wheels"),
    cell: Cells = None,
    job: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Build only for the cells of this job. `plan --builds` lists the jobs.",
        ),
    ] = None,
    lock: LockPath = None,
    offline: Offline = False,
    trust: Trust = False,
) -> None:
    """Build the wheels of the sources for use on other machines.

    Each source that has `build` or `install` is built once. The command needs no device.
    Give the output folder to `orchestrate run --wheels`.
    """
    if job and cell:
        raise InputError("--job and --cell both choose the cells", "Give one of them.")
    if out.is_file():
        raise InputError(f"{out} is a file", "Give a folder as --out.")
    if not matrix.is_dir():
        builds = _of_matrix(matrix, cell or (), job, lock, offline)
    elif job or lock:
        raise InputError(f"the runs in {matrix} have their own locks", "Remove --lock and --job.")
    else:
        builds = _of_runs(matrix, cell or (), trust, offline)
    if not builds:
        say(str(matrix), "no source has `build` or `install`, so there is nothing to build")
    remove(out / _FAILURES)
    with stop_flag.scope():
        problems = build_into(WheelFolder(out), builds, offline, say)
    if problems:
        write_text(out / _FAILURES, "".join(map(_section, problems, problems.values())))
        raise typer.Exit(ExitCode.INCOMPLETE)


def _section(name: str, problem: str) -> str:
    """For a pull request's comment, which has no test results when nothing could be built."""
    return f"## The build of {text(name)} failed\n\n{fenced(problem[-4000:])}\n\n"


def _of_matrix(
    path: Path, patterns: Sequence[str], job: str | None, lock: Path | None, offline: bool
) -> list[CellBuild]:
    matrix = open_matrix(path)
    if not (lock := lock or lock_path(matrix)).exists():
        raise InputError(
            f"there is no lock file {lock}, and a wheel can be used only with the lock that"
            " it was built for",
            "Write a lock file with `orchestrate plan` or `orchestrate lock`, and give it"
            " as --lock.",
        )
    chosen = choose(matrix, cells_of_build_job(lock, job) if job else patterns)
    cells = [each for each in chosen if each.spec.builds_sources]
    request = RunRequest(matrix=path, lock=lock, options=RunOptions(offline=offline))
    return cell_builds(pin_cells(matrix, cells, request, say), Path(matrix.path).parent, offline)


def _of_runs(path: Path, patterns: Sequence[str], trust: bool, offline: bool) -> list[CellBuild]:
    """Each cell once, however many shards it has."""
    folders = [RunFolder.open(each) for each in run_folders(path)]
    if not (holders := {name: folder for folder in folders for name in folder.record.cells}):
        raise InputError(f"{path} contains no run folder", "Give a matrix file, or a run folder.")
    builds = []
    for cell in matching_cells([f.record.cells[name] for name, f in holders.items()], patterns):
        folder = holders[cell.name]
        recall_credentials(folder.record)
        admit_cells(folder, [cell], consent_terms(trust, offline), say)
        builds += [each for each in builds_of_run(folder.record) if each.cell.name == cell.name]
    return builds
