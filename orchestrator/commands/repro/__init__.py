"""`repro`: runs a failure again, from a run, a saved reproducer or a bug report."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.cli.consent import consent_terms
from orchestrator.cli.flags import Cells, IgnoreHost, Offline, Out, Suites, Tests, Trust
from orchestrator.cli.output import print_json
from orchestrator.commands.repro.steps import ReproRequest, reproduce
from orchestrator.errors import InputError
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.repro_input import read_report
from orchestrator.reports.progress import Display
from orchestrator.reproduce.overrides import Overrides
from orchestrator.system.secrets import public_text, without_credentials

app = typer.Typer()


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


Pin = str | None
Pairs = list[str] | None


@app.command(
    epilog="Example: orchestrate repro runs/last-night --test test_nn_xpu.py::TestNN::test_a"
)
def repro(
    origin: Annotated[
        str,
        typer.Argument(
            metavar="RUN|FILE|URL",
            help="A run folder, a saved reproducer, a bug report, a GitHub issue, or - for input.",
        ),
    ],
    test: Tests = None,
    cell: Cells = None,
    suite: Suites = None,
    save: Annotated[Path | None, _option("FILE", "Also write the reproducer as one file.")] = None,
    no_run: Annotated[
        bool, typer.Option("--no-run", help="Only show the plan, and --save it.")
    ] = False,
    write_matrix: Annotated[
        Path | None, _option("FILE", "Only write the plan as a matrix.")
    ] = None,
    facts: Annotated[
        bool, typer.Option("--facts", help="Only print what a report says, as JSON.")
    ] = False,
    trust: Trust = False,
    repeat: Annotated[
        int, typer.Option(min=1, metavar="N", help="Try a flaky test up to N times.")
    ] = 1,
    out: Out = None,
    backend: Annotated[
        Pin, _option("NAME", "Retarget it, and its tests' names, as with cpu.")
    ] = None,
    system: Annotated[
        Pin, _option("NAME", "Retarget it to linux, windows or macos.", "--os")
    ] = None,
    kind: Annotated[Pin, _option("NAME", "venv, conda, container or existing.")] = None,
    interpreter: Annotated[Pin, _option("PATH", "Run in this existing environment.")] = None,
    image: Annotated[Pin, _option("NAME", "Run in a container of this image.")] = None,
    python: Annotated[Pin, _option("VERSION", "Such as 3.11.")] = None,
    torch: Annotated[Pin, _option("PIN", "A version, nightly, a wheel, or none.")] = None,
    index: Annotated[Pin, _option("URL", "The index that serves torch, or none.")] = None,
    triton: Annotated[Pin, _option("PIN", "A requirement, a wheel, or none.")] = None,
    driver: Annotated[Pin, _option("VERSION", "The driver to insist on, or none.")] = None,
    source: Annotated[Pairs, _option("NAME=URL", "Where a source is. Repeatable.")] = None,
    commit: Annotated[Pairs, _option("NAME=COMMIT", "A source's commit. Repeatable.")] = None,
    package: Annotated[Pairs, _option("PIN", "A requirement or a wheel. Repeatable.")] = None,
    env: Annotated[Pairs, _option("NAME=VALUE", "A variable for the tests. Repeatable.")] = None,
    activate: Annotated[Pairs, _option("SCRIPT", "An activation script. Repeatable.")] = None,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
) -> None:
    """Run a failure again: from a run, a saved reproducer, or someone's bug report."""
    if facts:
        return _print_facts(origin)
    flags = Overrides(
        backend=backend,
        os=system,
        kind=kind,
        python=python,
        torch=torch and _anchored(torch),
        index=index and _anchored(index),
        triton=triton and _anchored(triton),
        driver=driver,
        interpreter=interpreter and _anchored(interpreter),
        image=image,
        sources={name: _anchored(url) for name, url in _pairs("--source", source).items()},
        commits=_pairs("--commit", commit),
        env={name: public_text(value) for name, value in _pairs("--env", env).items()},
        packages=list(map(_anchored, package or ())),
        activate=list(map(os.path.abspath, activate or ())),
    )
    options = RunOptions(ignore_host=ignore_host, offline=offline)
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
        repeat=repeat,
    )
    code, lines = reproduce(request, Display(), consent_terms(trust, offline))
    print("\n".join(lines))
    raise typer.Exit(code)


def _print_facts(origin: str) -> None:
    from orchestrator.intake.bug_report import read_facts

    print_json(read_facts(read_report(origin)).printed())


def _pairs(flag: str, given: Pairs) -> dict[str, str]:
    for each in given or ():
        if not re.match(r"[^=]+=", each):
            raise InputError(f"{flag}: expected NAME=VALUE, but found '{each}'")
    return dict(each.split("=", 1) for each in given or ())


def _anchored(pin: str) -> str:
    """A path starts from here. A folder that is merely called `torch` or `nightly` is none."""
    is_path = re.search(r"[/\\]|^\.|\.whl$", pin) and os.path.exists(pin)
    return os.path.abspath(pin) if is_path else without_credentials(pin)
