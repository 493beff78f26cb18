"""Takes entries out of a skip list's text, and leaves the rest of it as it was written."""

import ast
import difflib
import re
from collections.abc import Collection, Iterator
from itertools import accumulate

import yaml

from orchestrator.model.cases import HEADING
from orchestrator.model.expectations import Format
from orchestrator.model.ids import split_suffix
from orchestrator.verdicts.entries import Flaw, normal_pattern
from orchestrator.verdicts.expected_csv import table_of
from orchestrator.verdicts.json_lists import JSON_STRING
from orchestrator.verdicts.python_data import parse_python

Edit = tuple[int, int, str]
"""The start and the end of some text, and what replaces it."""
_LINES = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_GIT_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_COMMA = re.compile(r"\s*,")
_LAST_COMMA = re.compile(rf"({JSON_STRING})|,(?=\s*[\]}}])")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\r?\n|\Z)")


def _without_item(text: str, start: int, end: int) -> Edit:
    """With its comma. If it stood alone on its lines, with those and their comment."""
    end = comma.end() if (comma := _COMMA.match(text, end)) else end
    line_start = text.rfind("\n", 0, start) + 1
    if text[line_start:start].strip() in ("", "-") and (rest := _REST_OF_LINE.match(text, end)):
        return line_start, rest.end(), ""
    return start, end + text.startswith(" ", end), ""


class _Removals:
    def __init__(self, flaws: Collection[Flaw]) -> None:
        self._named = {(flaw.line, flaw.entry) for flaw in flaws}
        self._lines = {flaw.line for flaw in flaws}
        self._dead = {(flaw.line, flaw.entry) for flaw in flaws if flaw.finding != "duplicate"}

    def among(self, items: list[tuple[int, str | None]]) -> set[int]:
        """Takes each item's line and text, or None for a computed one. Gives positions."""
        found: dict[tuple[int, str | None], list[int]] = {}
        for position, item in enumerate(items):
            if item in self._named or (item[1] is None and item[0] in self._lines):
                found.setdefault(item, []).append(position)
        return {
            position
            for item, positions in found.items()
            for position in (positions if item in self._dead else positions[1:] or positions)
        }


def _python_edits(text: str, removals: _Removals, is_json: bool) -> Iterator[Edit]:
    lines = _LINES.findall(text)
    starts = [0, *accumulate(map(len, lines))]

    def offset(line: int | None, column: int | None) -> int:
        assert line is not None
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    def span(first: ast.expr, last: ast.expr) -> tuple[int, int]:
        return offset(first.lineno, first.col_offset), offset(last.end_lineno, last.end_col_offset)

    def spelling(node: ast.expr | None) -> tuple[int, str | None]:
        if isinstance(node, ast.JoinedStr) and node.col_offset == _indent(lines[node.lineno - 1]):
            return node.lineno, None
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
            return 0, ""
        return node.lineno, _json_name(node.value) if is_json else node.value

    for node in ast.walk(parse_python(text)):
        if isinstance(node, ast.Dict):
            for position in removals.among(list(map(spelling, node.keys))):
                value = node.values[position]
                start, end = span(node.keys[position] or value, value)
                # Brackets round a lone string are not part of its node.
                closing = re.compile(r"(?:\s|#.*)*\)").match(text, end)
                yield _without_item(text, start, closing.end() if closing else end)
        elif isinstance(node, ast.List | ast.Tuple | ast.Set) and not is_json:
            gone = removals.among(list(map(spelling, node.elts)))
            kept = [each for position, each in enumerate(node.elts) if position not in gone]
            if gone and not kept and not isinstance(node, ast.List):
                yield *span(node, node), "set()" if isinstance(node, ast.Set) else "()"
                continue
            yield from (_without_item(text, *span(node.elts[at], node.elts[at])) for at in gone)
            end = span(kept[0], kept[0])[1] if kept else 0
            if (
                gone
                and len(kept) == 1
                and isinstance(node, ast.Tuple)
                and not _COMMA.match(text, end)
            ):
                yield end, end, ","  # or it would become a string


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _json_name(key: str) -> str:
    return key.strip().partition(" (")[0].strip()


def _yaml_edits(text: str, removals: _Removals) -> Iterator[Edit]:
    def value_of(mapping: yaml.Node, key: str) -> yaml.Node | None:
        return next((value for name, value in mapping.value if name.value == key), None)

    def end_of(node: yaml.Node) -> int:
        """A block's own end mark lies after the comments that follow it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            last = node.value[-1]
            return end_of(last[1] if isinstance(node, yaml.MappingNode) else last)
        return len(text[: node.end_mark.index].rstrip())

    rules = (root := yaml.compose(text, yaml.SafeLoader)) and value_of(root, "rules")
    for rule in rules.value if rules else ():
        if (tests := value_of(rule, "tests")) is None:
            continue
        items = tests.value if isinstance(tests, yaml.SequenceNode) else [tests]
        gone = removals.among(
            [(each.start_mark.line + 1, normal_pattern(each.value)) for each in items]
        )
        nodes = [rule] if len(gone) == len(items) else [items[position] for position in gone]
        for node in nodes:
            start, end = node.start_mark.index, end_of(node)
            # An alias may stand for it elsewhere, with another meaning.
            is_shared = any(
                text.startswith("&", each.start_mark.index) for each in (rule, tests, node)
            )
            if not is_shared and rule.start_mark.index <= start < end:
                yield _without_item(text, start, end)


def _line_edits(text: str, flaws: Collection[Flaw]) -> Iterator[Edit]:
    removals = {flaw.line for flaw in flaws}
    for number, line in enumerate(_LINES.finditer(text), 1):
        if number in removals:
            heading = HEADING.match(line[0])
            yield *line.span(), heading[0] + line[0][len(line[0].rstrip()) :] if heading else ""


def _cell_edits(text: str, flaws: Collection[Flaw]) -> Iterator[Edit]:
    """A model that passes now keeps its row, and gets `pass` in the column of the entry."""
    lines = list(_LINES.finditer(text))
    table = table_of("\n".join(each[0].rstrip("\r\n") for each in lines), "the list")
    cell = re.compile(
        rf'(?:^|{table.delimiter})\s*("(?:[^"]|"")*"|[^{table.delimiter}]*?)(?=\s*(?:{table.delimiter}|$)|\s+#)'
    )
    for flaw in flaws:
        line, column = lines[flaw.line - 1], split_suffix(flaw.entry)[1][1:-1]
        start, end = list(cell.finditer(line[0].rstrip()))[table.columns.index(column)].span(1)
        yield line.start() + start, line.start() + end, "pass"


def pruned(text: str, form: Format, flaws: Collection[Flaw]) -> str:
    mark, text = "\ufeff" * text.startswith("\ufeff"), text.removeprefix("\ufeff")
    if form == "rules":
        edits = _yaml_edits(text, _Removals(flaws))
    elif form == "expected-csv":
        edits = _cell_edits(text, flaws)
    elif form in ("cases", "node-ids"):
        edits = _line_edits(text, flaws)
    else:  # JSON is a Python expression too
        edits = _python_edits(text, _Removals(flaws), form == "disabled-json")
    pieces, position = [mark], 0
    for start, end, replacement in sorted(
        edits, key=lambda edit: (edit[0], edit[0] != edit[1], -edit[1])
    ):
        if start >= position:  # or else it lies inside what has just been removed
            pieces += [text[position:start], replacement]
            position = end
    result = "".join(pieces) + text[position:]
    if form in ("disabled-json", "gaudi-json"):
        return _LAST_COMMA.sub(lambda match: match[1] or "", result)
    return result


def unified_diff(name: str, old: str, new: str | None) -> str:
    """None deletes the file. Only git's own header can say that of an empty one."""
    end = "\t" * (" " in name)
    target = "/dev/null" if new is None else f"b/{name}{end}"
    lines = difflib.unified_diff(
        _GIT_LINES.findall(old), _GIT_LINES.findall(new or ""), f"a/{name}{end}", target
    )
    header = f"diff --git a/{name} b/{name}\ndeleted file mode 100644\n" if new is None else ""
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
