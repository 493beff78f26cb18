"""Opens a matrix, and narrows it to the cells and suites that were asked for."""

import os
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from orchestrator.errors import InputError, nearest
from orchestrator.execution.runners import runner_of
from orchestrator.hardware.backends import built_in_backends
from orchestrator.matrix.loader import load_matrix
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.ids import spellings, split_id


def bundled_folder() -> Path:
    """Inside the package when it was installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def open_matrix(path: Path | None) -> Matrix:
    return load_matrix(path or bundled_folder() / "matrices" / "smoke.yaml", built_in_backends())


def lock_path(matrix: Matrix) -> Path:
    return Path(matrix.path).with_suffix(".lock")


def matching_cells(cells: Sequence[Cell], patterns: Sequence[str]) -> list[Cell]:
    """A cell's exact name means that cell. An environment's name means all its cells."""
    chosen: set[str] = set()
    for pattern in patterns:
        hits = {cell.name for cell in cells if cell.name == pattern}
        hits = hits or {
            cell.name
            for cell in cells
            if fnmatchcase(cell.name, pattern) or cell.environment == pattern
        }
        if not hits:
            raise InputError(
                f"no cell matches --cell '{pattern}'",
                nearest(pattern, (cell.name for cell in cells)),
            )
        chosen |= hits
    return [cell for cell in cells if not patterns or cell.name in chosen]


def with_suites(cells: Sequence[Cell], names: Sequence[str]) -> list[Cell]:
    known = {suite for cell in cells for suite in cell.suites}
    for name in names:
        if name not in known:
            raise InputError(f"no selected cell has the suite '{name}'", nearest(name, known))
    narrowed = (
        cell.model_copy(
            update={
                "suites": {
                    name: suite for name, suite in cell.suites.items() if not names or name in names
                }
            }
        )
        for cell in cells
    )
    return [cell for cell in narrowed if cell.suites]


def _holders(cells: Sequence[Cell], file: str) -> list[tuple[str, str]]:
    """The cells and suites that may hold a file. Its path may start above the suite's folder."""
    jobs = {(cell.name, name): suite for cell in cells for name, suite in cell.suites.items()}

    def holding(counts: Callable[[str], bool]) -> list[tuple[str, str]]:
        return [
            job
            for job, suite in jobs.items()
            if any(
                runner_of(suite).may_hold(job[1], suite, each)
                for each in filter(counts, spellings(file, suite.dir))
            )
        ]

    as_given = holding(lambda each: each == file and not os.path.isabs(each))
    if any(not jobs[job].dir.startswith("{") for job in as_given):
        return as_given
    # A checkout is not there yet, so a path that names a suite's folder is the better sign.
    inside = holding(lambda each: each != file and not each.startswith("../"))
    return inside or as_given or holding(lambda each: True)


def choose(
    matrix: Matrix, cells: Sequence[str] = (), suites: Sequence[str] = (), tests: Sequence[str] = ()
) -> list[Cell]:
    chosen = with_suites(matching_cells(matrix.cells, cells), suites)
    holders: set[str] = set()
    for test_id in tests:
        pairs = _holders(chosen, split_id(test_id)[0])
        if not pairs:
            raise InputError(
                f"no suite has the test {test_id}",
                "A test id starts with the path of the test's file, relative to the suite's `dir`.",
            )
        for flag, given, side in (("--cell", cells, 0), ("--suite", suites, 1)):
            if not given and len(names := list(dict.fromkeys(pair[side] for pair in pairs))) > 1:
                everywhere = " (--cell '*' means all)" if side == 0 else ""
                raise InputError(
                    f"the test {test_id} could be in any of: {', '.join(names[:20])}",
                    f"Choose with {flag}{everywhere}.",
                )
        holders |= {name for _, name in pairs}
    return with_suites(chosen, sorted(holders))
