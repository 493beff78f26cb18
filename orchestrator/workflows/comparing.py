"""`compare`, and the reading of either side of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.hardware.backends import built_in_backends
from orchestrator.model.changes import Comparison, Side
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


def compare(before: Path, after: Path, cells: Sequence[str], suites: Sequence[str]) -> Comparison:
    with without_collector():
        sides = read_side(before), read_side(after)
        _narrow(sides, cells, suites)
        return compare_sides(*sides)
