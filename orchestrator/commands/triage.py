"""`triage`: the problems in a CI log."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import Json
from orchestrator.cli.output import print_json, say
from orchestrator.errors import InputError
from orchestrator.hardware.backends import built_in_backends
from orchestrator.intake.ci_log import suspect_lines
from orchestrator.model.expectations import ExpectationSource
from orchestrator.reports.tables import plain_table
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.list_reader import read_source
from orchestrator.verdicts.triage import LogProblem, log_prefilter, problems_in

app = typer.Typer()


@app.command(epilog="Example: gh run view 1234 --log | orchestrate triage -")
def triage(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="A log file of any size, or - for standard input.")
    ],
    expectations: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Also use the `causes` patterns of this rules file. Repeatable."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the problems in a CI log.

    The problems that are most likely to be the root cause come first.
    """
    if not (problems := triage_log(log, expectations or ())):
        say(str(log), "no line of the log matches a known kind of error")
    elif as_json:
        for problem in problems:
            print_json(asdict(problem))
    else:
        rows = ([each.cause, str(each.line), f"{each.count:,}", each.excerpt] for each in problems)
        print(plain_table(["cause", "line", "count", "excerpt"], rows))


def triage_log(log: Path, expectations: Sequence[Path] = ()) -> list[LogProblem]:
    listings = [read_source(ExpectationSource(file=str(file))) for file in expectations]
    own = [patterns for listing in listings for patterns in listing.causes]
    classifier = Classifier(built_in_backends().values(), own)
    try:
        with nullcontext(sys.stdin.buffer) if str(log) == "-" else log.open("rb") as stream:
            return problems_in(suspect_lines(stream, log, log_prefilter(classifier)), classifier)
    except OSError as error:
        raise InputError(f"{log}: cannot be read: {error.strerror}") from None
