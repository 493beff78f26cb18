"""Arguments that several commands share, so that they are named and explained alike."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.errors import InputError

if TYPE_CHECKING:
    from orchestrator.workflows.running import Finished

MatrixPath = Annotated[
    Path | None,
    typer.Argument(metavar="[MATRIX]", help="A matrix file. Default: the bundled smoke matrix."),
]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Cells = Annotated[
    list[str] | None,
    typer.Option(
        "--cell", metavar="GLOB", help="Only these cells, or this environment's. Repeatable."
    ),
]
Suites = Annotated[
    list[str] | None, typer.Option("--suite", metavar="NAME", help="Only these suites. Repeatable.")
]
Tests = Annotated[
    list[str] | None,
    typer.Option("--test", metavar="ID", help="Only this test, class or file. Repeatable."),
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="The run folder. Default: runs/TIME-MATRIX."),
]
LockPath = Annotated[
    Path | None,
    typer.Option(
        "--lock", metavar="FILE", help="The lock file. Default: the one beside the matrix."
    ),
]
Update = Annotated[
    bool, typer.Option("--update", help="Resolve the pins afresh, whatever the lock file says.")
]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers",
        min=1,
        metavar="N",
        help="At most N workers. Default: one for each device, or core.",
    ),
]
MaxFailures = Annotated[
    int | None,
    typer.Option("--max-failures", min=1, metavar="N", help="Stop after N new failures."),
]
TimeBudget = Annotated[
    str | None,
    typer.Option(
        "--time-budget", metavar="TIME", help="Stop after this long: 90, 90s, 45m or 1h30m."
    ),
]
Offline = Annotated[bool, typer.Option("--offline", help="Use only the cache.")]
IgnoreHost = Annotated[
    bool,
    typer.Option(
        "--ignore-host",
        help="Run although the OS, device or driver is not the cell's. The results say so.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(text: str | None, flag: str) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"(\d+(\.\d+)?[smhd])*(\d+(\.\d+)?)?", text) or not text:
        raise InputError(
            f"{flag}: expected a time such as 90s, 45m, 1h30m or 30d, but found '{text}'"
        )
    return sum(
        float(number) * _UNITS[unit] for number, unit in re.findall(r"([\d.]+)([smhd]?)", text)
    )


def print_json(value: object) -> None:
    print(json.dumps(value))


def say(subject: str, text: str) -> None:
    from orchestrator.reports.progress import Display

    Display().say(subject, text)


def conclude(finished: "Finished") -> None:
    from orchestrator.reports.terminal import closing_lines
    from orchestrator.reports.wording import command

    path = str(finished.folder.path)
    print("\n".join(closing_lines(finished.summary, path)))
    if finished.folder.record.stop_reason:
        print(f"To finish it: {command(['orchestrate', 'resume', path])}", file=sys.stderr)
    raise typer.Exit(finished.exit_code)
