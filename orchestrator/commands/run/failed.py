"""`run --failed`: narrows a run to what was new or missing in an earlier one."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.job import Selection
from orchestrator.model.lock import pin_changes
from orchestrator.model.ports import Say
from orchestrator.model.summary import RunSummary
from orchestrator.pipeline.failed_tests import failed_or_missing
from orchestrator.pipeline.matrices import choose
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.reproduce.origin import origin_of
from orchestrator.runs.folder import RunFolder
from orchestrator.system.command_text import command
from orchestrator.system.secrets import redact
from orchestrator.system.text import first_names
from orchestrator.verdicts.cross_cell import facts_of


def of_failed(request: RunRequest, path: Path) -> RunRequest:
    """The earlier run only chooses among the tests of the matrix. No code of its own runs."""
    if request.selection.tests:
        raise InputError(
            "--failed and --test cannot be used together",
            "To select among the failed tests, use -k.",
        )
    run = (folder := RunFolder.open(path)).record
    is_own = origin_of(run).is_vouched_for and Path(run.matrix).is_file()
    if request.matrix is None and not is_own:
        raise InputError(
            f"{path} was not made by you, or its matrix file {run.matrix} does not exist here",
            f"Name the matrix: orchestrate run MATRIX --failed {path}",
        )
    keywords = list(filter(None, (run.selection.keyword, request.selection.keyword)))
    keyword = " and ".join(f"({each})" for each in keywords) if keywords else None
    repeat = request.selection.repeat if request.selection.repeat > 1 else run.selection.repeat
    changes = {"keyword": keyword, "repeat": repeat, "shard": request.selection.shard}
    selection = failed_or_missing(folder).model_copy(update=changes)
    return replace(request, matrix=request.matrix or Path(run.matrix), selection=selection)


def chosen_jobs(matrix: Matrix, request: RunRequest) -> tuple[list[Cell], Selection]:
    """The cells with the suites that will run, and the selection within those."""
    cells = choose(matrix, request.cells, request.suites, request.selection.tests)
    if not (jobs := request.selection.jobs):
        return cells, request.selection
    present = {(cell.name, suite) for cell in cells for suite in cell.suites}
    absent = [f"{c} {suite}" for c in jobs for suite in jobs[c] if (c, suite) not in present]
    if absent and not (request.cells or request.suites):
        raise InputError(
            f"the earlier run failed in {first_names(absent, 5)}, which the matrix no longer has",
            "Select the remaining cells or suites with --cell or --suite.",
        )
    narrowed = []
    for cell in cells:
        if suites := {
            name: s for name, s in cell.suites.items() if name in jobs.get(cell.name, ())
        }:
            narrowed.append(cell.model_copy(update={"suites": suites}))
    if not narrowed:
        raise InputError(
            "the earlier run has no new or missing test in the selected cells and suites",
            f"Its new or missing tests are in {first_names(absent, 5)}.",
        )
    own = {cell.name: {name: jobs[cell.name][name] for name in cell.suites} for cell in narrowed}
    return narrowed, request.selection.model_copy(update={"jobs": own})


def _asked_for(cell: Cell) -> dict[str, str]:
    """What the flags that override a pin have set, or else the matrix."""
    asked = {"torch": cell.spec.torch.version} if cell.spec.torch else {}
    for name, source in cell.spec.sources.items():
        asked |= {f"the commit of {name}": source.commit, f"the URL of {name}": source.url}
    return {what: value for what, value in asked.items() if value}


def other_code_warnings(path: Path, cells: Iterable[Cell]) -> list[str]:
    """Without its `--commit`, the failures of a pull request pass, whether they are fixed or not."""
    earlier = RunFolder.open(path).record.cells
    changes = dict.fromkeys(
        f"{each.name} was {each.old}, and is now {each.new or 'the default'}"
        for cell in cells
        if cell.name in earlier
        for each in pin_changes(_asked_for(earlier[cell.name]), _asked_for(cell))
        if each.old
    )
    warning = (
        f"warning: this run does not test what {path} tested: {'; '.join(changes)}."
        " --failed does not repeat overrides such as --commit. To test a fix, give them again."
    )
    return [redact(warning)] if changes else []


def note_pins(path: Path, summary: RunSummary, say: Say) -> None:
    """A test may pass only because overrides were left out, or because it now runs alone."""
    run, earlier = summary.run, RunFolder.open(path).record
    for cell in (cell for cell in run.locks if cell in earlier.locks):
        if changes := pin_changes(facts_of(earlier, cell), facts_of(run, cell)):
            say(cell, f"changed since {path}: {first_names(list(map(str, changes)), 5)}")
        elif any(job.outcomes["passed"] for job in summary.jobs if job.cell == cell):
            say(
                cell,
                f"no pin has changed since {path}. Unless you edited local files, a test that failed"
                " in that run and passes now is flaky, or fails only after other tests."
                f" To find out which, run `{command(['orchestrate', 'repro', str(path)])}`.",
            )
