"""`skips audit`: finds the entries of skip lists that can go."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import Cells, IgnoreHost, Json, MatrixPath, Offline, Suites, Workers
from orchestrator.cli.output import print_json, say
from orchestrator.commands.skips.audit import audit_lists
from orchestrator.errors import ExitCode
from orchestrator.model.run import RunOptions
from orchestrator.reports.progress import Display
from orchestrator.system.text import one_line

app = typer.Typer()
skips = typer.Typer(
    help="Check skip lists for entries that are no longer needed.",
    epilog="Example: orchestrate skips audit matrix.yaml",
    no_args_is_help=True,
)
app.add_typer(skips, name="skips")


@skips.command(
    "audit", epilog="Example: orchestrate skips audit matrix.yaml --repeat 5 --patch prune.patch"
)
def audit_command(
    matrix: MatrixPath = None,
    cell: Cells = None,
    suite: Suites = None,
    repeat: Annotated[
        int,
        typer.Option(
            min=0,
            metavar="N",
            help="Run the tests that are skipped or expected to fail N times. With 0, the tests are only collected.",
        ),
    ] = 3,
    patch: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write a patch that removes the dead, duplicate and passing entries.",
        ),
    ] = None,
    workers: Workers = None,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    as_json: Json = False,
) -> None:
    """Find skip list entries that can be removed or narrowed.

    An entry is reported if it matches no test (dead), repeats another entry (duplicate),
    mostly skips tests whose names differ from the entry (broad),
    or has tests that now pass (passing).
    """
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
        f"{tally or 'no findings'}; entries read: {audited.entries:,}",
        *audited.notes,
    ):
        say("audit", line)
    raise typer.Exit(ExitCode.INCOMPLETE if audited.gaps else ExitCode.OK)
