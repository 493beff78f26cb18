"""Reads a run folder or JUnit files, to compare with or as a baseline."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.hardware.backends import built_in_backends
from orchestrator.model.cell import Cell
from orchestrator.model.changes import ResultKey, ResultRow, ResultSet
from orchestrator.model.ids import split_id
from orchestrator.model.job import Job, Selection
from orchestrator.runs.discovery import run_folders
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.results import read_rows
from orchestrator.system.garbage_collector import without_collector
from orchestrator.system.junit import JUnitCase, NotJUnit, read_cases
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.comparison import junit_rows
from orchestrator.verdicts.cross_cell import facts_of
from orchestrator.verdicts.signatures import kinds_of_failure

_EITHER = "Give a run folder, a JUnit file, or a folder of JUnit files."


def read_result_set(path: Path) -> ResultSet:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder", _EITHER)
    with without_collector():
        classifier = Classifier(built_in_backends().values())
        inside = next(run_folders(path), None)
        if inside is None:
            rows = junit_rows(_cases_in(path), classifier)
            if not rows:
                raise InputError(f"{path}: contains no run and no JUnit test case", _EITHER)
            return ResultSet(str(path), True, {"": rows})
        if inside != path and path.is_dir():
            raise InputError(
                f"{path} is not a run folder, but contains run folders",
                f"Give one of them, such as {inside}.",
            )
        run = RunFolder.open(inside).record
        cells = read_rows(inside, lambda failure: kinds_of_failure(failure, classifier))
        for name, cell in run.cells.items():
            _mark_unnamed_fallbacks(cells.get(name, {}), cell)
        return ResultSet(
            str(inside),
            False,
            {name: cells.get(name, {}) for name in run.cells},
            {name: facts_of(run, name) for name in run.cells if name in run.locks},
            {
                (name, suite): each.metrics
                for name, cell in run.cells.items()
                for suite, each in cell.suites.items()
            },
        )


def _mark_unnamed_fallbacks(rows: dict[ResultKey, ResultRow], cell: Cell) -> None:
    """Marks the tests that ran without the back end's fallback messages."""
    backend = cell.backend
    if not backend.fallback_debug:
        return
    of_cell = backend.env | backend.fallback_variables(cell.spec.fallback) | cell.spec.env

    @cache
    def were_on(name: str, file: str) -> bool:
        variables = of_cell
        if suite := cell.suites.get(name):
            variables = (
                of_cell | suite.env | Job(cell, name, suite, Selection()).settings_of(file).env
            )
        return backend.fallback_debug.items() <= variables.items()

    for (suite, id), row in rows.items():
        if not were_on(suite, split_id(id)[0]):
            rows[suite, id] = row._replace(names_fallbacks=False)


def _cases_in(path: Path) -> Iterator[list[JUnitCase]]:
    for each in sorted(filter(Path.is_file, path.rglob("*.xml"))) if path.is_dir() else [path]:
        try:
            with each.open("rb") as file:
                yield read_cases(file, each)
        except NotJUnit as error:
            if each == path:
                raise InputError(error.cause, _EITHER) from None
