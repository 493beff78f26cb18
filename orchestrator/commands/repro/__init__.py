"""`repro`: runs a failure again, from a run, a saved reproducer or a bug report."""

import os
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.consent import consent_terms
from orchestrator.cli.flags import Cells, IgnoreHost, Offline, Suites, Tests, Trust
from orchestrator.cli.output import print_json
from orchestrator.cli.overrides import (
    Backend,
    Commits,
    Env,
    Image,
    Index,
    NoNetwork,
    Packages,
    Pairs,
    Pin,
    Python,
    Sources,
    Torch,
    Triton,
    anchored,
    option,
    pin_overrides,
)
from orchestrator.commands.repro.steps import ReproRequest, reproduce
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.repro_input import read_report
from orchestrator.reports.progress import Display
from orchestrator.reproduce.overrides import Overrides

app = typer.Typer()


@app.command(
    epilog="Example: orchestrate repro runs/last-night --test test_nn_xpu.py::TestNN::test_a"
)
def repro(
    context: typer.Context,
    origin: Annotated[
        str,
        typer.Argument(
            metavar="RUN|FILE|URL",
            help="A run folder, a saved reproducer, a bug report, the URL of a GitHub issue, "
            "or - for standard input.",
        ),
    ],
    test: Tests = None,
    cell: Cells = None,
    suite: Suites = None,
    save: Annotated[
        Path | None, option("FILE", "Also save the reproducer in this JSON file.")
    ] = None,
    no_run: Annotated[
        bool,
        typer.Option(
            "--no-run", help="Show the plan and run nothing. --save still writes its file."
        ),
    ] = False,
    write_matrix: Annotated[
        Path | None, option("FILE", "Write the plan as a matrix file, and run nothing.")
    ] = None,
    facts: Annotated[
        bool,
        typer.Option("--facts", help="Print the facts in a bug report as JSON, and run nothing."),
    ] = False,
    trust: Trust = False,
    repeat: Annotated[
        int,
        typer.Option(
            min=1,
            metavar="N",
            help="Run the test N times, and print its failure rate. "
            "Default: the --repeat of RUN, or 1.",
            show_default=False,
        ),
    ] = 1,
    out: Annotated[
        Path | None, option("DIR", "The run folder to write. Default: runs/TIME-repro.", "--out")
    ] = None,
    backend: Backend = None,
    system: Annotated[
        Pin, option("NAME", "Override the operating system: linux, windows or macos.", "--os")
    ] = None,
    kind: Annotated[
        Pin, option("NAME", "The kind of environment: venv, conda, container or existing.")
    ] = None,
    interpreter: Annotated[
        Pin, option("PATH", "Use the existing environment of this Python interpreter.")
    ] = None,
    image: Image = None,
    no_network: NoNetwork = False,
    python: Python = None,
    torch: Torch = None,
    index: Index = None,
    triton: Triton = None,
    driver: Annotated[
        Pin, option("VERSION", "Require this driver version. `none` accepts any driver.")
    ] = None,
    source: Sources = None,
    commit: Commits = None,
    package: Packages = None,
    env: Env = None,
    activate: Annotated[
        Pairs, option("SCRIPT", "Run this activation script before the tests. Repeatable.")
    ] = None,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
) -> None:
    """Reproduce a failure from a run folder or a bug report.

    The command prints a plan, builds the environment, and runs the test. It then says whether the
    test fails in the same way as before. It also accepts a reproducer that --save wrote.
    """
    if facts:
        return _print_facts(origin)
    flags = Overrides(
        **pin_overrides(torch, index, triton, source, commit, package, env).stored(),
        backend=backend,
        os=system,
        kind=kind,
        python=python,
        driver=driver,
        interpreter=interpreter and anchored(interpreter),
        image=image,
        no_network=no_network,
        activate=list(map(os.path.abspath, activate or ())),
    )
    options = RunOptions(ignore_host=ignore_host, offline=offline)
    chosen_by = context.get_parameter_source("repeat")
    request = ReproRequest(
        origin=origin,
        tests=test or (),
        cells=cell or (),
        suites=suite or (),
        flags=flags,
        options=options,
        out=out,
        save=save,
        write_matrix=write_matrix,
        no_run=no_run,
        repeat=repeat if chosen_by and chosen_by.name == "COMMANDLINE" else None,
    )
    code, lines = reproduce(request, Display(), consent_terms(trust, offline))
    print("\n".join(lines))
    raise typer.Exit(code)


def _print_facts(origin: str) -> None:
    from orchestrator.intake.bug_report import read_facts

    print_json(read_facts(read_report(origin)).printed())
