"""Reads results.jsonl back."""

from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.model.changes import ResultKey, ResultRow, first_line
from orchestrator.system.json_lines import decode_line

RESULTS = "results.jsonl"


def read_rows(folder: Path) -> dict[str, dict[ResultKey, ResultRow]]:
    """By cell. Only a failure keeps its message, and only the first line of it."""
    path, derive = folder / RESULTS, f"Derive it with `orchestrate report {folder}`."
    cells: dict[str, dict[ResultKey, ResultRow]] = {}
    try:
        with path.open("rb") as file:
            for each in map(decode_line, filter(bytes.strip, file)):
                if (rows := cells.get(each["cell"])) is None:
                    rows = cells[each["cell"]] = {}
                rows[each["suite"], each["id"]] = ResultRow(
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
