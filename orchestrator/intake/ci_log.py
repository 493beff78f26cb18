"""Streams a CI log of any size, and picks out the lines that may report an error."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from orchestrator.system.files import MEGABYTE, UTF_16, as_text

_REACH = 1000
"""How much of a very long line is read on each side of a place."""
_ESCAPES = re.compile(rb"\x1b\[[0-9;]*[A-Za-z]")
_STAMP = re.compile(
    r"(?:[^\t]+\t[^\t]+\t\ufeff?(?=\d{4}-))?"  # the job and the step, from `gh run view --log`
    r"(?:\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]? )?"
    r"(?:\[rank\d+\]: ?|##\[error\])?"
)
_NO_REPORT = re.compile(
    r"\++ (?!\+)|\$ |> {3}|##\[(?:group|command|warning)\]"  # a command, or a line of source
    r"|\s*(?:#|File \"|(?:raise|except|def|class|import|from|echo) |@\w|self\.|with \S+\()"
    r"|\s+(?:if|elif|return|assert|msg =) "
    r"|(?:PASSED|SKIPPED|XFAIL|XPASS)\b|[^\s:]+::.* (?:PASSED|SKIPPED|XFAIL|XPASS)\b"
    r"|\S+\.py:\d+: \w+$"  # where pytest says that the error above was raised
    r"|.* \.\.\. (?:ok|skipped|expected failure)\b"
    r"|(?:\S+:\d+: )?\w+Warning: |\[W\d* |(?:WARNING|[Ww]arning):(?! \w+Sanitizer)"
)


def _in_utf_8(stream: IO[bytes]) -> Iterator[bytes]:
    """Each block goes up to the end of a line."""
    start = stream.read(2)
    if codec := UTF_16.get(start):
        with io.TextIOWrapper(stream, codec, errors="replace", newline="\n") as text:
            while part := text.read(MEGABYTE):
                yield (part + text.readline(MEGABYTE)).encode()
    else:
        while block := start + stream.read(MEGABYTE):
            yield block + stream.readline(MEGABYTE)
            start = b""


def _blocks(stream: IO[bytes], name: object) -> Iterator[bytes]:
    for position, block in enumerate(_in_utf_8(stream)):
        if not position:
            as_text(block[:16], name)  # refuses archives, but not a test's stray NUL
        yield _ESCAPES.sub(b"", block)


def suspect_lines(
    stream: IO[bytes], name: object, find_places: Callable[[str], Iterable[int]]
) -> Iterator[tuple[int, str]]:
    """The number and the text, without its time stamp, of each line with one of those places.

    `find_places` is given lower-case text.
    """
    number = 1
    for block in _blocks(stream, name):
        lowered, counted, end = block.lower().decode("latin-1"), 0, 0
        for at in find_places(lowered):
            if at < end:
                continue
            number, counted = number + block.count(b"\n", counted, at), at
            start, end = max(at - _REACH, 0), at + _REACH
            for mark in b"\n\r":
                start = block.rfind(mark, start, at) + 1 or start
                end = found if (found := block.find(mark, at + 1, end)) >= 0 else end
            line = block[start:end].decode("utf-8-sig", errors="replace")
            if not _NO_REPORT.match(line := _STAMP.sub("", line, count=1)):
                yield number, line.strip()
        number += block.count(b"\n", counted)
