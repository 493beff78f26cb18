"""Columns of plain text."""

from collections.abc import Iterable, Sequence

from orchestrator.system.text import one_line


def plain_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[one_line(value, 1000) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
