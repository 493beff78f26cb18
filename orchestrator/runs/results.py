"""Reads results.jsonl back."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from orchestrator.errors import InputError
from orchestrator.model.changes import ResultKey, Row, first_line

RESULTS = "results.jsonl"


def _objects(file: IO[str]) -> Iterator[Any]:
    """Many lines at once, which halves the time."""
    while lines := file.readlines(100_000):
        yield from json.loads(f"[{','.join(filter(str.strip, lines))}]")


def read_rows(folder: Path) -> dict[str, dict[ResultKey, Row]]:
    """By cell. Only a failure keeps its message, and only the first line of it."""
    path, derive = folder / RESULTS, f"Derive it with `orchestrate report {folder}`."
    cells: dict[str, dict[ResultKey, Row]] = {}
    try:
        with path.open(encoding="utf-8") as file:
            for each in _objects(file):
                if (rows := cells.get(each["cell"])) is None:
                    rows = cells[each["cell"]] = {}
                rows[each["suite"], each["id"]] = Row(
                    each["outcome"],
                    each["verdict"],
                    each["cause"],
                    each["duration"] + 0.0,
                    first_line(each["message"]) if each["cause"] else "",
                    tuple(each["fallback_ops"]),
                )
    except FileNotFoundError:
        raise InputError(f"{folder} has no {RESULTS}: the run has not ended", derive) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: is damaged", derive) from None
    return cells
