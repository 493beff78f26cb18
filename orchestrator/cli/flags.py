"""Flags that several commands share, so that they are named and explained alike."""

import re
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.errors import InputError
from orchestrator.model.ids import printed_id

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
    typer.Option(
        "--test",
        metavar="ID",
        help="Only this test, class or file, also as pytest prints it. Repeatable.",
        callback=lambda ids: ids and list(map(printed_id, ids)),
    ),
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
Trust = Annotated[
    bool,
    typer.Option("--trust", help="Consent to all the code that a stranger's report or run names."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]

Keyword = Annotated[
    str | None, typer.Option("-k", metavar="EXPR", help="Only tests that match, as in pytest.")
]
DurationsRun = Annotated[
    Path | None,
    typer.Option(
        "--durations", metavar="RUN", help="Balance the shards by this run. Give all the same one."
    ),
]
BaselineRun = Annotated[
    Path | None,
    typer.Option(
        "--baseline",
        metavar="RUN",
        help="What failed in this run, or in these JUnit files, counts as known.",
    ),
]
WheelsDir = Annotated[
    Path | None,
    typer.Option("--wheels", metavar="DIR", help="Use the wheels that `build` has left here."),
]
Shards = Annotated[int, typer.Option("--shards", min=1, metavar="N", help="Jobs for each cell.")]
RequiredMatrix = Annotated[Path, typer.Argument(metavar="MATRIX", help="A matrix file.")]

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
