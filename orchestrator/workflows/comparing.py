"""`compare`, and the reading of either side of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.hardware.backends import built_in_backends
from orchestrator.model.changes import Comparison, Side, first_line
from orchestrator.model.names import chosen_names
from orchestrator.runs.finding import run_folders
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.results import read_rows
from orchestrator.system.junit import Case, NotJUnit, read_cases
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.comparison import compare_sides, junit_rows
from orchestrator.verdicts.insights import facts_of
from orchestrator.workflows.reporting import without_collector

_EITHER = "Give a run folder, a JUnit file, or a folder of JUnit files."


def read_side(path: Path) -> Side:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder", _EITHER)
    with without_collector():
        inside = next(run_folders(path), None)
        if inside is None:
            rows = junit_rows(_cases_in(path), Classifier(built_in_backends().values()))
            if not rows:
                raise InputError(f"{path}: holds neither a run nor a JUnit case", _EITHER)
            return Side(str(path), True, {"": rows})
        if inside != path and path.is_dir():
            raise InputError(
                f"{path} is not a run folder, but holds some", f"Give one, such as {inside}."
            )
        run, cells = RunFolder.open(inside).record, read_rows(inside)
        return Side(
            str(inside),
            False,
            {name: cells.get(name, {}) for name in run.cells},
            {name: facts_of(run, name) for name in run.cells if name in run.locks},
        )


def _cases_in(path: Path) -> Iterator[list[Case]]:
    for each in sorted(filter(Path.is_file, path.rglob("*.xml"))) if path.is_dir() else [path]:
        try:
            with each.open("rb") as file:
                yield read_cases(file, each)
        except NotJUnit as error:
            if each == path:
                raise InputError(error.cause, _EITHER) from None


def _narrow(sides: Sequence[Side], cells: Sequence[str], suites: Sequence[str]) -> None:
    runs = [side for side in sides if not side.is_junit]
    if (cells or suites) and not runs:
        raise InputError(
            "--cell and --suite choose from a run folder, and both sides are JUnit",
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


def _gaps(side: Side, suites: Sequence[str]) -> Iterator[str]:
    """How a run can be incomplete without any line of its results saying so."""
    run = RunFolder.open(Path(side.label)).record
    for fault in (*run.merge_problems, *run.merge_gaps):
        about = {cell for cell in run.cells if fault.startswith((f"{cell}:", f"{cell} "))}
        if not about or about & side.cells.keys():
            yield fault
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
                yield f"{cell} {name}: its tests were never listed: {run.stop_reason}"
            elif ran[name] < suite.min_tests and not run.selection.narrows:
                yield f"{cell} {name}: {ran[name]:,} of its tests ran, and `min_tests` is {suite.min_tests:,}"


def compare(
    before: Path, after: Path, cells: Sequence[str], suites: Sequence[str]
) -> tuple[Comparison, list[str]]:
    """Also returns why the later side is incomplete."""
    with without_collector():
        old, new = read_side(before), read_side(after)
        _narrow([old, new], cells, suites)
        comparison = compare_sides(old, new)
        gaps = [] if new.is_junit else list(_gaps(new, suites))
    if comparison.not_run:
        gaps.append(f"{comparison.not_run:,} of its tests or files did not run")
    return comparison, gaps
