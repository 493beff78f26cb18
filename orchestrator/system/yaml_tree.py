"""YAML as its author spelt it: every scalar is text that knows its file and line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from orchestrator.errors import InputError
from orchestrator.system.files import read_limited

MAX_VALUES = 1_000_000
MAX_DEPTH = 50
_NULLS = ("", "~", "null", "Null", "NULL")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Text(str):
    """A string that knows the file and the line where it was written."""

    __slots__ = ("file", "line")
    file: Path
    line: int

    @classmethod
    def at(cls, value: str, file: Path, line: int) -> "Text":
        text = cls(value)
        text.file, text.line = file, line
        return text

    def replaced(self, value: str) -> "Text":
        return Text.at(value, self.file, self.line)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def load_yaml(path: Path, content: bytes | None = None) -> Any:
    content = read_limited(path) if content is None else content
    try:
        return _Builder(path, yaml.parse(content, Loader=_LOADER)).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, content, error) from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise InputError(f"{path}:{line}: {error.reason}", "Save the file as UTF-8 text.") from None


def _syntax_error(path: Path, content: bytes, error: yaml.MarkedYAMLError) -> InputError:
    number = error.problem_mark.line if error.problem_mark else 0
    line = b"".join(content.splitlines()[number : number + 1])
    begun = (
        f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    )
    advice = "Check the indentation, and quote values that contain ': ' or start with * { [ > or @."
    if b"\t" in line:
        advice = "Indent with spaces, not tabs."
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        advice = "Put a path with backslashes in single quotes."
    return InputError(
        f"{path}:{number + 1}: this is not valid YAML: {error.problem}{begun}", advice
    )


class _Builder:
    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self._path, self._events = path, events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def document(self) -> Any:
        document = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if document is not None and value is not None:
                    raise self._error(
                        event, "a second YAML document begins here", "Remove the `---` line."
                    )
                document = value if document is None else document
        return document

    def _value(self, event: yaml.Event, depth: int) -> Any:
        assert isinstance(event, yaml.NodeEvent)
        before = self._size
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                advice = "Quote a value that starts with *, or define the anchor first."
                raise self._error(event, f"the alias *{event.anchor} refers to no anchor", advice)
            value, size = self._anchors[event.anchor]
            self._grow(event, size)
            return value
        if depth > MAX_DEPTH:
            raise self._error(
                event, f"the value is nested deeper than the limit of {MAX_DEPTH} levels"
            )
        if isinstance(event, yaml.ScalarEvent):
            self._grow(event, 1 + len(event.value) // 50)
            is_null = event.implicit[0] and event.value in _NULLS
            value = None if is_null else self._text(event, event.value)
        else:
            self._grow(event, 1)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = self._list(depth + 1) if is_list else self._map(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _list(self, depth: int) -> list[Any]:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._value(event, depth))
        return items

    def _map(self, depth: int) -> dict[Text, Any]:
        own: dict[Text, Any] = {}
        merged: dict[Text, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._value(event, depth)
            value = self._value(next(self._events), depth)
            if not isinstance(key, Text):
                raise self._error(
                    event, "a key must be a name", "Quote a value that starts with {."
                )
            if key == "<<":
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise self._error(event, "`<<` merges only maps")
                    merged |= {name: item for name, item in other.items() if name not in merged}
            elif key in own:
                first = next(other for other in own if other == key)
                raise self._error(
                    event, f"duplicate key '{key}'", f"The same key is also at line {first.line}."
                )
            else:
                own[key] = value
        return {key: value for key, value in merged.items() if key not in own} | own

    def _grow(self, event: yaml.Event, size: int) -> None:
        self._size += size
        if self._size > MAX_VALUES:
            raise self._error(
                event, f"with its aliases expanded, the file has over {MAX_VALUES:,} values"
            )

    def _text(self, event: yaml.Event, value: str) -> Text:
        return Text.at(value, self._path, event.start_mark.line + 1 if event.start_mark else 1)

    def _error(self, event: yaml.Event, cause: str, next_step: str = "") -> InputError:
        return InputError(f"{self._text(event, '').place}: {cause}", next_step)
