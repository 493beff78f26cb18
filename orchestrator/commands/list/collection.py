"""`list --tests`: collects the selected tests as a run does, and runs none."""

from collections.abc import Iterator, Sequence

from orchestrator.cli.output import print_json
from orchestrator.errors import SetupError
from orchestrator.execution.runners import runner_of
from orchestrator.hardware.host import HostProbe
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.job import JobRecord
from orchestrator.pipeline.executor import Executor
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.inner_runs import journals_of
from orchestrator.pipeline.pinned_cells import pin_cells, record_of
from orchestrator.pipeline.run_request import RunRequest
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.system import stop_flag
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.text import first_lines, one_line, printable


def print_tests(matrix: Matrix, cells: Sequence[Cell], request: RunRequest, as_json: bool) -> None:
    """What could be listed is printed, even if the rest is an error."""
    display, probe, options = Display(is_quiet=True), HostProbe(), request.options
    elsewhere = [cell.name for cell in cells if probe.inspect(cell)[1] and not options.ignore_host]
    pinned = pin_cells(matrix, cells, request, display.say, elsewhere)
    with scratch_folder() as scratch, stop_flag.scope():
        record = record_of(matrix, pinned, request.selection, options)
        executor = Executor(
            folder := RunFolder.create(scratch / "run", record),
            display,
            ExpectationsLoader(options.offline),
            probe,
        )
        with display.showing():
            executor.run()
        if executor.storage_error:
            raise executor.storage_error
        stop_flag.check()
        jobs = journals_of(folder)
    problems, count = list[str](), 0
    for (cell, suite), job in jobs.items():
        problems += [f"{cell} {suite}: {each}" for each in _problems_of(job)]
        for test_id in job.listed(runner_of(record.cells[cell].suites[suite]).lists_tests):
            count += 1
            if as_json:
                print_json({"cell": cell, "suite": suite, "id": test_id})
            else:
                print(printable(f"{cell}  {suite}  {test_id}"))
    if problems:
        raise SetupError("\n  ".join(["the list is not complete:", *first_lines(problems, 20)]))
    if not count:
        raise SetupError("no test is selected")


def _problems_of(job: JobRecord) -> Iterator[str]:
    yield from filter(None, (job.stop_reason, *job.problems))
    for file in job.files.values():
        for *_, last in file.attempts.values():
            if last.outcome != "skipped":
                yield f"{last.id}: {one_line(last.message)}"
