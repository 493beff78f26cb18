"""Markdown tables: of results, of labels and values, or with a label over each column."""

import re
from collections.abc import Iterator

from orchestrator.intake.claims import Findings
from orchestrator.intake.forms.labels import is_label, read_value
from orchestrator.intake.forms.result_rows import has_passed, read_result, result_columns
from orchestrator.intake.last_good import says_works
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import HASH, without_dates

_RULE = re.compile(r"[|:\s-]+")
_COMMIT = re.compile(rf"{HASH}|^\W{{0,9}}\d{{7}}\W{{0,9}}$")

_Row = tuple[Line, list[str]]


def read(lines: list[Line], found: Findings) -> None:
    for rows in _tables(lines):
        columns = result_columns(rows[0][1])
        for line, cells in rows:
            read_result(cells, columns, line, found)
        if _is_across(rows):
            _read_columns(rows, columns, found)
        else:
            _read_rows(rows, found)


def _is_across(rows: list[_Row]) -> bool:
    """Whether the labels stand over the columns."""
    if len(rows) < 2:
        return False
    header, cells = rows[0][1], rows[1][1]
    if len(header) < 4 and is_label(cells[0]):
        return False
    pairs = zip(header, cells, strict=False)
    if any(is_label(label) and _has_commit(cell) for label, cell in pairs):
        return True
    # A long table with a column for PyTorch holds measurements, not versions.
    return len(rows) < 5 and any(map(is_label, header[1:]))


def _has_commit(cell: str) -> bool:
    return bool(_COMMIT.search(without_dates(cell)))


def _read_columns(rows: list[_Row], columns: dict[str, int], found: Findings) -> None:
    header = rows[0][1]
    subjects = [at for at, cell in enumerate(header) if is_label(cell) and not says_works(cell)]
    for line, cells in rows[1:]:
        if not says_works(cells[0]) and not has_passed(cells, columns):
            for index in subjects[: len(cells)]:
                read_value(header[index], "".join(cells[index : index + 1]), line, found)


def _read_rows(rows: list[_Row], found: Findings) -> None:
    failing = [index for index, cell in enumerate(rows[0][1]) if not says_works(cell)]
    for line, cells in rows:
        if says_works(cells[0]):
            continue
        # A date or the row's number may stand before the label.
        at = int(len(cells) > 2 and not re.search("[A-Za-z]", without_dates(cells[0])))
        values = (cells[index] for index in failing[: len(cells)] if at < index < len(cells))
        read_value(cells[at], " ".join(values), line, found)


def _tables(lines: list[Line]) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    for line in lines:
        if rows and "|" not in line.text:
            yield rows
            rows = []
        elif len(rows) > 1 and _RULE.fullmatch(line.text) and rows[-1][0].follows_gap:
            yield rows[:-1]
            del rows[:-1]
        is_row = "|" in line.text and not _RULE.fullmatch(line.text)
        if is_row and (line.failing or says_works(line.text)):
            cells = line.text.removeprefix("|").removesuffix("|").split("|")
            rows.append((line, [cell.strip(" `*") for cell in cells]))
    if rows:
        yield rows
