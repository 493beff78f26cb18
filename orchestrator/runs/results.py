"""Reads results.jsonl back."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError
from orchestrator.model.attempt import Attempt, FailureKind
from orchestrator.model.changes import ResultKey, ResultRow, first_line
from orchestrator.model.ids import split_id
from orchestrator.model.release_1_messages import reason_code_in
from orchestrator.system.json_lines import decode_line

RESULTS = "results.jsonl"


Signer = Callable[[Attempt], Sequence[FailureKind]]


def _signatures(fields: dict[str, Any], sign: Signer | None) -> tuple[str, ...]:
    if "signatures" in fields or not sign:
        return tuple(fields.get("signatures", ()))
    # The first release's signatures are not always today's, but its texts are all there.
    texts = {name: fields.get(name, "") for name in ("message", "details", "output")}
    failure = Attempt(*split_id(fields["id"]), fields["outcome"], **texts)
    failure.reason_code = reason_code_in(failure)
    return tuple(
        {fields.get("signature") or "", *(each.signature for each in sign(failure))} - {""}
    )


def read_rows(folder: Path, sign: Signer | None = None) -> dict[str, dict[ResultKey, ResultRow]]:
    """By cell. Only a failure keeps its message, and only the first line of it."""
    path, derive = (
        folder / RESULTS,
        f"Create this file from the journals with `orchestrate report {folder}`.",
    )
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
                    _signatures(each, sign) if each["cause"] else (),
                    metrics=each.get("metrics"),
                )
    except FileNotFoundError:
        raise InputError(f"{folder} has no {RESULTS}: the run has not ended", derive) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: is damaged", derive) from None
    return cells
