"""The expectations that applied to a job, as its run folder keeps them."""

import json
from dataclasses import MISSING, fields
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.system.files import write_text
from orchestrator.verdicts.entries import Expectation, ExpectationList

_CONDITIONS = ("when", "platforms", "is_slow", "sections")


def save_snapshot(path: Path, listing: ExpectationList) -> None:
    """So that a run is judged the same later, and elsewhere."""
    kept = [field for field in fields(Expectation) if field.name not in _CONDITIONS]
    entries = [
        {
            field.name: value
            for field in kept
            if (value := getattr(entry, field.name)) or field.default is MISSING
        }
        for entry in listing.entries
    ]
    write_text(path, json.dumps({"entries": entries, "causes": listing.causes}))


def load_snapshot(path: Path) -> ExpectationList:
    if not path.exists():
        return ExpectationList()
    try:
        stored = json.loads(path.read_bytes())
        return ExpectationList(
            [Expectation(**entry) for entry in stored["entries"]], causes=stored["causes"]
        )
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: the file is damaged",
            "Delete the file to compute the verdicts without these expectations.",
        ) from None
