"""`report`, `skips audit` and `triage`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import (
    Cells,
    IgnoreHost,
    Json,
    MatrixPath,
    Offline,
    RunPath,
    Suites,
    Workers,
    conclude,
    print_json,
    say,
)
from orchestrator.errors import ExitCode

app = typer.Typer()
skips = typer.Typer(
    help="Keep skip lists in order.",
    epilog="Example: orchestrate skips audit matrix.yaml",
    no_args_is_help=True,
)
app.add_typer(skips, name="skips")


@app.command(
    epilog="Example: orchestrate report runs/20260101-020000-nightly --expectations known.yaml"
)
def report(
    run: RunPath,
    expectations: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Judge by this file instead of the run's own expectations. Repeatable.",
        ),
    ] = None,
    write_expectations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every failure as a rule.")
    ] = None,
) -> None:
    """Judge a run again and derive its reports, without running anything."""
    from orchestrator.workflows.rejudging import report_again

    reported = report_again(run, expectations or (), write_expectations)
    if write_expectations:
        say(str(write_expectations), "written; add it to the suite's `expectations`")
    conclude(reported)


@skips.command(epilog="Example: orchestrate skips audit matrix.yaml --repeat 5 --patch prune.patch")
def audit(
    matrix: MatrixPath = None,
    cell: Cells = None,
    suite: Suites = None,
    repeat: Annotated[
        int,
        typer.Option(
            min=0,
            metavar="N",
            help="Run the skipped tests N times. With 0 they are only collected.",
        ),
    ] = 3,
    patch: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the patch that removes dead, duplicate and passing entries."
        ),
    ] = None,
    workers: Workers = None,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Find the entries that are dead, duplicate, too broad, or whose tests now pass."""
    from orchestrator.model.run import RunOptions
    from orchestrator.reports.progress import Display
    from orchestrator.reports.wording import one_line
    from orchestrator.workflows.auditing import audit_lists

    options = RunOptions(workers=workers, ignore_host=ignore_host, offline=offline)
    audited = audit_lists(matrix, cell or (), suite or (), repeat, patch, options, Display())
    for flaw in audited.flaws:
        if as_json:
            print_json({key: value for key, value in asdict(flaw).items() if key != "is_removable"})
        else:
            print(
                one_line(
                    f"{flaw.file}:{flaw.line}: {flaw.finding} {flaw.entry!r}: {flaw.detail}", 1000
                )
            )
    counts = Counter(flaw.finding for flaw in audited.flaws)
    tally = ", ".join(f"{count:,} {finding}" for finding, count in counts.most_common())
    for line in (
        *audited.gaps,
        f"{tally or 'no finding'}; entries read: {audited.entries:,}",
        *audited.notes,
    ):
        say("audit", line)
    raise typer.Exit(ExitCode.INCOMPLETE if audited.gaps else ExitCode.OK)


@app.command(epilog="Example: gh run view 1234 --log | orchestrate triage -")
def triage(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="A log of any size, or - for standard input.")
    ],
    expectations: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Use this file's `causes` too. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the problems in a CI log, the likeliest root cause first."""
    from orchestrator.reports.tables import plain_table
    from orchestrator.workflows.triaging import triage_log

    if not (problems := triage_log(log, expectations or ())):
        say(str(log), "no line of it is a known kind of error")
    elif as_json:
        for problem in problems:
            print_json(asdict(problem))
    else:
        rows = ([each.cause, str(each.line), f"{each.count:,}", each.excerpt] for each in problems)
        print(plain_table(["cause", "line", "count", "excerpt"], rows))
