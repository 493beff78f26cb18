"""Reads other programs' CSV files."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.errors import InputError
from orchestrator.system.text import first_names

MAX_CSV_MB = 20


@dataclass(frozen=True)
class CsvRow:
    """One row, with a cell for every column."""

    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class CsvTable:
    """A file's header and rows."""

    name: str
    delimiter: str
    columns: list[str]
    rows: list[CsvRow]

    def lacking(self, columns: Sequence[str], key: str) -> InputError:
        """`key` is what asks for one of these columns."""
        wanted = " or ".join(f"'{each}'" for each in dict.fromkeys(columns))
        return InputError(
            f"{self.name} has no column {wanted}, which {key} names;"
            f" its columns are {first_names([*filter(None, self.columns)], 30)}"
        )

    def require(self, columns: Sequence[str], key: str) -> None:
        if absent := next((each for each in columns if each not in self.columns), None):
            raise self.lacking([absent], key)


def read_table(text: str, name: str) -> CsvTable:
    """Blank lines, comments, Excel's `sep=;` and repeats of the header are left out."""
    lines = [
        (number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(" \t,;") and not line.lstrip(' \t"').startswith(("#", "sep="))
    ]
    if not lines:
        raise InputError(f"{name} is empty")
    delimiter = max(",;\t", key=lines[0][1].count)
    reader = csv.reader(
        (f"{line}\n" for _, line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        (_, columns), *rest = (
            (lines[reader.line_num - 1][0], [cell.strip() for cell in cells]) for cells in reader
        )
    except csv.Error as error:
        raise InputError(
            f"{name}:{lines[reader.line_num - 1][0]}: is not CSV, or is cut off: {error}"
        ) from None
    if twice := next((each for each in columns if each and columns.count(each) > 1), None):
        raise InputError(f"{name} has two columns named '{twice}'")
    rows = []
    for number, cells in (each for each in rest if each[1] != columns):
        if any(cells[len(columns) :]):
            raise InputError(
                f"{name}:{number}: has {len(cells)} cells, but there are {len(columns)} columns"
            )
        by_column = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        rows.append(CsvRow(number, {column: cell for column, cell in by_column.items() if column}))
    return CsvTable(name, delimiter, columns, rows)
