"""Sets up what one result of a run had, and opens a shell or a debugger there."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator.cli.output import say
from orchestrator.commands.shell.foreground import interact
from orchestrator.commands.shell.slot_lease import leased, worker_variables
from orchestrator.errors import InputError, SetupError
from orchestrator.execution.runners import keeps_files, runner_of
from orchestrator.execution.runners.base import DebugMode
from orchestrator.hardware.host import HostProbe
from orchestrator.locking.locker import Locker
from orchestrator.model.cell import Cell
from orchestrator.model.environment import Environment
from orchestrator.model.host import Host
from orchestrator.model.job import Job, Selection
from orchestrator.model.overrides import PinOverrides
from orchestrator.model.reproducer import SAMPLE_VARIABLE, Reproducer
from orchestrator.pipeline.cell_setup import open_cell
from orchestrator.pipeline.locks import resolve_afresh
from orchestrator.pipeline.repro_input import chosen_results, of_results
from orchestrator.pipeline.repro_runner import cell_of
from orchestrator.pipeline.stored_cells import admit
from orchestrator.reproduce.overrides import Overrides, retargeted
from orchestrator.reproduce.trust import Consent, ConsentTerms
from orchestrator.runs.folder import RunFolder
from orchestrator.system.command_text import command
from orchestrator.system.processes import through_the_shell
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.secrets import redact
from orchestrator.system.text import printable

_LABELS: dict[DebugMode | None, str] = {
    None: "run the test",
    "-s": "with output",
    "--pdb": "with pdb",
    "--gdb": "with gdb",
}


@dataclass(frozen=True)
class ResultRequest:
    """The arguments of `shell RUN`."""

    run: Path
    tests: Sequence[str]
    cells: Sequence[str]
    suites: Sequence[str]
    argv: Sequence[str]
    mode: DebugMode | None
    ignore_host: bool


def enter_result(request: ResultRequest, overrides: PinOverrides, terms: ConsentTerms) -> int:
    folder = RunFolder.open(request.run)
    results = chosen_results(folder, request.tests, request.cells, request.suites)
    given = of_results(folder, results)
    flags, matrix = Overrides(**overrides.stored()), given.matrix or Path(folder.record.matrix)
    reproducer, assumed = retargeted(given.reproducer, flags) if flags else (given.reproducer, [])
    file, names = _tests_of_one_file(reproducer)
    modes = _modes_of(reproducer, request.mode)
    admit([reproducer], Consent(str(request.run), given.origin, terms, flags), terms.offline, say)
    cell = cell_of(reproducer, matrix)
    host, notify = _fitting_host(cell, request.ignore_host), partial(say, cell.name)
    lock = reproducer.lock or resolve_afresh(cell, Locker(matrix.parent, terms.offline), say)
    with contextlib.ExitStack() as held:
        ready = held.enter_context(open_cell(cell, lock, matrix.parent, terms.offline, notify))
        environment, name = ready.environment, reproducer.suite_name
        out = (
            held.enter_context(scratch_folder()).as_posix() if keeps_files(reproducer.suite) else ""
        )
        job = Job(cell, name, ready.suite(name), Selection(), artifacts=out)
        if request.mode == "--gdb":
            _check_gdb(environment)
        devices = held.enter_context(leased(job, host, results[0].deciding.device, notify))
        own = worker_variables(job, file, environment, host, devices, reproducer.workers)
        if started := runner_of(job.suite).command_for(job.suite, file, out):
            own |= started.variables or {}
        line_for = partial(runner_of(job.suite).debug_command, job, environment.interpreter)
        lines = {mode: line_for(file, names, mode) for mode in modes}
        for text in [*given.assumed, *assumed, *_notes(reproducer)]:
            notify(text)
        terms.tell(_overview(job, devices, lines))
        argv = _argv(lines[request.mode], environment) if request.mode else request.argv
        return interact(environment, argv, {**environment.variables, **own}, job.suite.dir)


def _tests_of_one_file(reproducer: Reproducer) -> tuple[str, list[str]]:
    files, names = zip(*map(reproducer.suite.split_id, reproducer.tests), strict=True)
    if len(distinct := list(dict.fromkeys(files))) > 1:
        raise InputError(
            f"the selected tests are in more than one file: {', '.join(distinct[:20])}",
            "Choose one test with --test.",
        )
    return files[0], list(names)


def _modes_of(reproducer: Reproducer, asked: DebugMode | None) -> list[DebugMode | None]:
    """Those to show: the one that was asked for, or else all that the suite has."""
    modes = runner_of(reproducer.suite).debug_modes(reproducer.suite)
    if asked and asked not in modes:
        raise InputError(
            f"the suite {reproducer.suite_name} cannot be run with {asked}, only with {' or '.join(modes)}",
            f"Leave {asked} out. The shell then shows the test's command, and you can add a debugger to it.",
        )
    return [asked] if asked else [None, *modes]


def _fitting_host(cell: Cell, is_ignored: bool) -> Host:
    host, mismatches = HostProbe().inspect(cell)
    if mismatches and not is_ignored:
        raise SetupError(
            f"this host does not match the cell: {'; '.join(mismatches)}",
            "Use a host that matches, or add --ignore-host.",
        )
    return host


def _check_gdb(environment: Environment) -> None:
    if environment.launcher.run(["gdb", "--version"], environment.variables, timeout=60).code:
        raise SetupError(
            "gdb cannot be started in this cell",
            "Install gdb on this machine. If the cell uses a container, install gdb in the image.",
        )


def _notes(reproducer: Reproducer) -> Iterator[str]:
    if reproducer.sample is not None:
        yield f"{SAMPLE_VARIABLE}={reproducer.sample} is set, so only the failing sample runs"
    if reproducer.in_order:
        yield "the test fails only after other tests, so its command runs those tests first"
    if reproducer.tolerances:
        yield "a rule loosened the test's tolerance in the run, but the rule does not apply in this shell"


def _overview(
    job: Job, devices: Sequence[str], lines: dict[DebugMode | None, str | list[str]]
) -> str:
    rows = [("folder", job.suite.dir)]
    if job.artifacts:
        rows.append(("{out}", f"{job.artifacts} (deleted when the shell ends)"))
    if devices:
        rows.append(("leased", f"{job.cell.backend.mask or 'device'}={','.join(devices)}"))
    for mode, line in lines.items():
        if mode is None or line != lines.get(None):
            # Before the quoting, which could hide a secret from `redact`.
            text = line if isinstance(line, str) else command(list(map(redact, line)))
            rows.append((_LABELS[mode], text))
    return printable("\n".join([f"{job}:", *(f"  {label:13} {text}" for label, text in rows)]))


def _argv(line: str | list[str], environment: Environment) -> list[str]:
    if not isinstance(line, str):
        return line
    if sys.platform == "win32":
        return through_the_shell(environment.interpreter.executable, line)
    return ["/bin/sh", "-c", line]
