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
        "--cell",
        metavar="GLOB",
        help="Select cells by name, by pattern, or by their environment's name. Repeatable.",
    ),
]
Suites = Annotated[
    list[str] | None, typer.Option("--suite", metavar="NAME", help="Select this suite. Repeatable.")
]
Tests = Annotated[
    list[str] | None,
    typer.Option(
        "--test",
        metavar="ID",
        help="Select this test, class or file. You can paste an id from pytest's output. Repeatable.",
        callback=lambda ids: ids and list(map(printed_id, ids)),
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="The run folder to write. Default: runs/TIME-MATRIX."
    ),
]
LockPath = Annotated[
    Path | None,
    typer.Option(
        "--lock",
        metavar="FILE",
        help="The lock file. Default: the lock file next to the matrix file.",
    ),
]
Update = Annotated[
    bool, typer.Option("--update", help="Ignore the lock file, and resolve the pins again.")
]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers",
        min=1,
        metavar="N",
        help="Use at most N workers. Default: one per device, or one per core on the CPU.",
    ),
]
MaxFailures = Annotated[
    int | None,
    typer.Option("--max-failures", min=1, metavar="N", help="Stop after N new failures."),
]
TimeBudget = Annotated[
    str | None,
    typer.Option(
        "--time-budget", metavar="TIME", help="Stop after this time, such as 90, 90s, 45m or 1h30m."
    ),
]
Offline = Annotated[
    bool, typer.Option("--offline", help="Download nothing, and use only the cache.")
]
IgnoreHost = Annotated[
    bool,
    typer.Option(
        "--ignore-host",
        help="Run even if this host's OS, device or driver does not match the cell. The results record the mismatch.",
    ),
]
Trust = Annotated[
    bool,
    typer.Option(
        "--trust", help="Allow all code that someone else's bug report or run folder asks to run."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object per line.")]

Keyword = Annotated[
    str | None,
    typer.Option(
        "-k",
        metavar="EXPR",
        help="Select the tests that match this expression, as pytest's -k does.",
    ),
]
DurationsRun = Annotated[
    Path | None,
    typer.Option(
        "--durations",
        metavar="RUN",
        help="Balance the shards with the test durations of this run. Give every shard the same run.",
    ),
]
BaselineRun = Annotated[
    Path | None,
    typer.Option(
        "--baseline",
        metavar="RUN",
        help="An earlier run folder or JUnit files to compare with. A test that failed there in the same way counts as known.",
    ),
]
WheelsDir = Annotated[
    Path | None,
    typer.Option(
        "--wheels",
        metavar="DIR",
        help="Use the wheels that `orchestrate build` wrote to this folder.",
    ),
]
Shards = Annotated[
    int, typer.Option("--shards", min=1, metavar="N", help="Split each cell into N shards.")
]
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
