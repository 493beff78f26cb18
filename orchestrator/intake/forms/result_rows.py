"""A table's row that names a test. A cell is known by its column's heading, or by its shape."""

import re

from orchestrator.intake.claims import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import TEST_FILE, TEST_NAME, first, from_dotted
from orchestrator.model.facts import ReportedTest

_COLUMNS = {
    "file": re.compile(r"(?:test|ut)?(?:file|module)(?:name|path)?"),
    "class": re.compile(r"(?:test|ut|junit)?class(?:name)?"),
    "name": re.compile(r"(?:failed|failing)?(?:test|case|testcase|ut)?s?(?:name|method)?"),
    "status": re.compile(r"(?:test|current)?(?:status|result|outcome)"),
}
_FINE = re.compile(r"(?i)\W*(?:pass(?:ed)?|ok|good|skip(?:ped)?|xfail(?:ed)?|fixed)\W*|\u2705")
_NOT_FINE = re.compile(r"(?i)\W{0,3}(?:fail|error|crash|hang|time|bad\b)|\u274c")
_NAME = re.compile(rf"(?:((?:[\w-]{{1,100}}\.){{0,12}}\w{{1,200}})(?:\.|::))?({TEST_NAME})")
_CLASS = re.compile(r"(?:[\w./-]{1,400}(?:\.|::))?(?=\w{0,200}Test)[A-Z_]\w{4,200}")
_MODULE = re.compile(r"(?:[\w-]{1,100}[./]){0,12}test_\w{1,100}")


def result_columns(header: list[str]) -> dict[str, int]:
    """Empty where the table starts with a result, as an excerpt does."""
    if any(map(_name_in, header)):
        return {}
    columns: dict[str, int] = {}
    for index, cell in enumerate(header):
        if kind := _kind_of(cell):
            columns.setdefault(kind, index)
    return columns


def _kind_of(heading: str) -> str:
    word = re.sub(r"[\W_]", "", heading.lower())
    return next((kind for kind, shape in _COLUMNS.items() if word and shape.fullmatch(word)), "")


def _name_in(cell: str) -> re.Match[str] | None:
    name = _NAME.fullmatch(cell)
    return name if name and re.match("test[_A-Z]", name[2]) and not _kind_of(cell) else None


def has_passed(cells: list[str], columns: dict[str, int]) -> bool:
    if "status" in columns:
        cells = cells[columns["status"] :][:1]
    return any(_FINE.fullmatch(cell[:20]) for cell in cells) and not any(
        map(_NOT_FINE.match, cells)
    )


def read_result(cells: list[str], columns: dict[str, int], line: Line, found: Findings) -> None:
    if "test" not in line.text:
        return
    test = _test_in(cells, columns)
    if test and has_passed(cells, columns):
        found.tests.passed(test.test_class, test.name, line)
    elif test:
        found.tests.add(test, MentionRole.FAILED, line)


def _test_in(cells: list[str], columns: dict[str, int]) -> ReportedTest | None:
    headed = {kind: cells[at] for kind, at in columns.items() if at < len(cells)}
    places = headed.get("file"), headed.get("class")
    names = [name for cell in cells if cell not in places and (name := _name_in(cell))]
    if not names:
        return None
    # Of two cells like `test_x`, the first is the module. It may even be headed "Test".
    name = names[:2][-1]
    if name.string != headed.get("name") and not _is_place(names[0].string, cells):
        name = names[0]
    others = [cell for cell in cells if cell != name.string]
    classname = name[1] or next(filter(_CLASS.fullmatch, others), "")
    classname = classname or first(r"^([\w.-]+)$", headed.get("class", ""))
    test = from_dotted(re.sub(r"\.py\b", "", classname).replace("::", "."), name[2])
    files = (
        _file_in(cell) for cell in [headed.get("file", ""), *others[: cells.index(name.string)]]
    )
    file = next(filter(None, files), test.file)
    is_known = file or test.test_class or name.string == headed.get("name")
    return ReportedTest(file, test.test_class, test.name) if is_known else None


def _is_place(cell: str, cells: list[str]) -> bool:
    """Whether a cell that could be a test's name rather says where the test is."""
    following = cells[cells.index(cell) + 1 :][:1]
    if "." in cell or any(map(_CLASS.fullmatch, following)):
        return bool(_MODULE.fullmatch(cell))
    return False


def _file_in(cell: str) -> str:
    if _MODULE.fullmatch(cell):
        return f"{cell.replace('.', '/')}.py"
    return first(rf"^{TEST_FILE}$", cell) or first(rf"^\[{TEST_FILE}\]", cell)
