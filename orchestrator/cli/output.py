"""How commands print: JSON and results on stdout, and all else on stderr."""

import json
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from orchestrator.pipeline.runs import FinishedRun


def print_json(value: object) -> None:
    print(json.dumps(value))


def say(subject: str, text: str) -> None:
    from orchestrator.reports.progress import Display

    Display().say(subject, text)


def conclude(finished: "FinishedRun") -> None:
    """Prints the closing lines of a run, and exits with its code."""
    from orchestrator.reports.terminal import closing_lines

    print("\n".join(closing_lines(finished.summary, str(finished.folder.path))))
    raise typer.Exit(finished.exit_code)
