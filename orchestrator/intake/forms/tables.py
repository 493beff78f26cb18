"""Markdown tables: of results, of labels and values, or with a label over each column."""

import re
from collections.abc import Iterator

from orchestrator.intake.claims import Findings
from orchestrator.intake.forms.labels import is_label, read_value
from orchestrator.intake.last_good import says_works
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import (
    TEST_FILE,
    TEST_NAME,
    first,
    from_dotted,
)
from orchestrator.model.facts import ReportedTest

_RULE = re.compile(r"[|:\s-]+")
_COLUMNS = {
    "file": re.compile(r"(?:test)?(?:file|module)(?:name|path)?"),
    "class": re.compile(r"(?:test)?(?:class|suite)(?:name)?"),
    "name": re.compile(r"(?:failed|failing)?(?:test|case|testcase|ut)?s?(?:name)?"),
    "status": re.compile(r"(?:test)?(?:status|result|outcome)"),
}
_FINE = re.compile(r"(?i)\W*(?:pass(?:ed)?|ok|skip(?:ped)?|xfail(?:ed)?|fixed)\W*|\u2705")


def read(lines: list[Line], found: Findings) -> None:
    for rows in _tables(lines):
        header = rows[0][1]
        columns = _result_columns(header)
        # A long table with a column for PyTorch holds measurements, not versions.
        is_across = 1 < len(rows) < 5 and any(map(is_label, header[1:]))
        is_across = is_across and not (len(header) < 4 and is_label(rows[1][1][0]))
        failing = [index for index, cell in enumerate(header) if not says_works(cell)]
        subjects = [index for index in failing if is_label(header[index])] if is_across else []
        for line, cells in rows:
            if cells is not header and "name" in columns:
                named = {kind: cells[at] for kind, at in columns.items() if at < len(cells)}
                _read_result(named, line, found)
            if says_works(cells[0]):
                continue
            if not is_across:
                values = (cells[index] for index in failing[: len(cells)] if 0 < index < len(cells))
                read_value(cells[0], " ".join(values), line, found)
            elif cells is not header:
                for index in subjects[: len(cells)]:
                    read_value(header[index], "".join(cells[index : index + 1]), line, found)


def _tables(lines: list[Line]) -> Iterator[list[tuple[Line, list[str]]]]:
    rows: list[tuple[Line, list[str]]] = []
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


def _result_columns(header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, cell in enumerate(header):
        word = re.sub(r"[\W_]", "", cell.lower())
        for kind, pattern in _COLUMNS.items():
            if word and pattern.fullmatch(word):
                columns.setdefault(kind, index)
    return columns


def _read_result(row: dict[str, str], line: Line, found: Findings) -> None:
    name = re.fullmatch(rf"(?:(\w+)(?:\.|::))?({TEST_NAME})", row.get("name", ""))
    if not name or name[2] == "py":
        return
    test = from_dotted(name[1] or first(r"^([\w.-]+)$", row.get("class", "")), name[2])
    if _FINE.fullmatch(row.get("status", "")[:20]):
        found.tests.passed(test.test_class, test.name, line)
        return
    file = first(TEST_FILE, row.get("file", "")) or from_dotted(row.get("file", ""), None).file
    found.tests.add(
        ReportedTest(file or test.file, test.test_class, test.name), MentionRole.FAILED, line
    )
