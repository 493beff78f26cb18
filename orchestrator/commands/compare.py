"""`compare`: what changed between two runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import Cells, Json, Suites
from orchestrator.cli.output import print_json, say
from orchestrator.errors import ExitCode, InputError
from orchestrator.model.changes import Comparison, ResultSet, first_line
from orchestrator.model.names import chosen_names
from orchestrator.pipeline.result_sets import read_result_set
from orchestrator.reports.comparison import comparison_markdown, comparison_objects, comparison_text
from orchestrator.runs.folder import RunFolder
from orchestrator.system.garbage_collector import without_collector
from orchestrator.verdicts.comparison import compare_sides

app = typer.Typer()


@app.command(epilog="Example: orchestrate compare runs/yesterday runs/today")
def compare(
    before: Annotated[
        Path,
        typer.Argument(
            metavar="A",
            help="The earlier results: a run folder, a JUnit file or a folder of JUnit files.",
        ),
    ],
    after: Annotated[
        Path, typer.Argument(metavar="B", help="The later results, in any of the same forms.")
    ],
    cell: Cells = None,
    suite: Suites = None,
    as_json: Json = False,
    markdown: Annotated[
        bool,
        typer.Option("--markdown", help="Print Markdown, for example for a GitHub step summary."),
    ] = False,
) -> None:
    """Show what changed between two runs.

    The exit code is 3 if B is incomplete. Otherwise it is 1 if a test is newly failing in B.
    """
    if as_json and markdown:
        raise InputError("--json and --markdown cannot be used together", "Give one of them.")
    comparison, gaps = compare_paths(before, after, cell or (), suite or ())
    if as_json:
        for each in comparison_objects(comparison):
            print_json(each)
        for gap in gaps:
            say("incomplete", gap)
    else:
        render = comparison_markdown if markdown else comparison_text
        print(render(comparison, gaps))
    if gaps:
        raise typer.Exit(ExitCode.INCOMPLETE)
    if any(change.kind == "newly-failing" for change in comparison.changes):
        raise typer.Exit(ExitCode.NEW_FAILURES)


def _narrow(sides: Sequence[ResultSet], cells: Sequence[str], suites: Sequence[str]) -> None:
    runs = [side for side in sides if not side.is_junit]
    if (cells or suites) and not runs:
        raise InputError(
            "--cell and --suite need a run folder, but both A and B are JUnit files",
            "Give only the files that you want to compare.",
        )
    names = chosen_names("--cell", cells, {name for side in runs for name in side.cells})
    for side in runs:
        side.cells = {name: rows for name, rows in side.cells.items() if name in names}
    if suites:
        known = {suite for side in runs for rows in side.cells.values() for suite, _ in rows}
        kept = chosen_names("--suite", suites, known)
        for side in runs:
            side.cells = {
                name: {key: row for key, row in rows.items() if key[0] in kept}
                for name, rows in side.cells.items()
            }


def _gaps(side: ResultSet, suites: Sequence[str]) -> Iterator[str]:
    """How a run can be incomplete without any line of its results saying so."""
    run = RunFolder.open(Path(side.label)).record
    yield from run.merge_faults(side.cells)
    for cell, rows in side.cells.items():
        if cell in run.problems:
            yield f"{cell} could not be set up: {first_line(run.problems[cell])}"
            continue
        listed = Counter(suite for suite, _ in rows)
        ran = Counter(suite for (suite, _), row in rows.items() if row.was_executed)
        for name, suite in run.cells[cell].suites.items():
            if suites and not listed[name] and name not in suites:
                continue
            if run.stop_reason and not listed[name]:
                yield f"{cell} {name}: the suite did not start: {run.stop_reason}"
            elif ran[name] < suite.min_tests and not run.selection.narrows:
                yield f"{cell} {name}: {ran[name]:,} of its tests ran, and `min_tests` is {suite.min_tests:,}"


def compare_paths(
    before: Path, after: Path, cells: Sequence[str], suites: Sequence[str]
) -> tuple[Comparison, list[str]]:
    """Also returns why the later side is incomplete."""
    with without_collector():
        old, new = read_result_set(before), read_result_set(after)
        _narrow([old, new], cells, suites)
        comparison = compare_sides(old, new)
        gaps = [] if new.is_junit else list(_gaps(new, suites))
    if comparison.not_run:
        gaps.append(f"{comparison.not_run:,} of the later run's tests or files did not run")
    return comparison, gaps
