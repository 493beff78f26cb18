"""`repro` and `issue`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.cli.options import (
    Cells,
    IgnoreHost,
    Json,
    Offline,
    Out,
    RunPath,
    Suites,
    Tests,
    print_json,
)
from orchestrator.errors import InputError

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
    trust: Annotated[
        bool, typer.Option("--trust", help="Consent to a stranger's repositories and packages.")
    ] = False,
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
    from orchestrator.model.run import RunOptions
    from orchestrator.reports.progress import Display
    from orchestrator.reproduce.retargeting import Overrides
    from orchestrator.workflows.reproducing import ReproRequest, reproduce

    flags = Overrides(
        backend,
        system,
        kind,
        python,
        torch and _anchored(torch),
        index and _anchored(index),
        triton and _anchored(triton),
        driver,
        interpreter and _anchored(interpreter),
        image,
        {name: _anchored(url) for name, url in _pairs("--source", source).items()},
        _pairs("--commit", commit),
        _pairs("--env", env),
        list(map(_anchored, package or ())),
        list(map(os.path.abspath, activate or ())),
    )
    options = RunOptions(ignore_host=ignore_host, offline=offline)
    where = (out, save, write_matrix, no_run)
    request = ReproRequest(
        origin, test or (), cell or (), suite or (), flags, options, *where, repeat, trust
    )
    ask = _confirm if sys.stdin.isatty() and sys.stderr.isatty() else None
    code, lines = reproduce(request, Display(), ask)
    print("\n".join(lines))
    raise typer.Exit(code)


def _print_facts(origin: str) -> None:
    from orchestrator.intake.bug_report import read_facts
    from orchestrator.workflows.origins import read_report

    print_json(read_facts(read_report(origin)).printed())


def _confirm(question: str) -> bool:
    return typer.confirm(question, err=True)


def _pairs(flag: str, given: Pairs) -> dict[str, str]:
    for each in given or ():
        if not re.match(r"[^=]+=", each):
            raise InputError(f"{flag}: expected NAME=VALUE, but found '{each}'")
    return dict(each.split("=", 1) for each in given or ())


def _anchored(pin: str) -> str:
    """A path starts from here. A folder that is merely called `torch` or `nightly` is none."""
    from orchestrator.system.secrets import without_credentials

    is_path = re.search(r"[/\\]|^\.|\.whl$", pin) and os.path.exists(pin)
    return os.path.abspath(pin) if is_path else without_credentials(pin)


@app.command(epilog="Example: orchestrate issue runs/last-night --test test_a.py::test_b --verify")
def issue(
    run: RunPath,
    test: Tests = None,
    cell: Cells = None,
    suite: Suites = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Run each reproducer first, and say how it went.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a bug report, with its reproducer, for each group of new failures."""
    from orchestrator.reports.progress import Display
    from orchestrator.runs.folder import RunFolder
    from orchestrator.workflows.issues import groups_of, issue_of

    folder = RunFolder.open(run)
    groups = groups_of(folder, test or (), cell or (), suite or ())
    if not groups and test:
        raise InputError(f"{', '.join(test)} did not fail in {run}", "Name a test that did.")
    if not groups:
        print(f"{run} has no new failure.", file=sys.stderr)
    for number, group in enumerate(groups):
        written = issue_of(folder, group, verify, Display())
        if as_json:
            print_json(vars(written))
        else:
            sys.stdout.buffer.write((("\n---\n\n" if number else "") + str(written)).encode())
