"""`doctor`, `shell` and `cache`."""

import re
import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import (
    Cells,
    Json,
    LockPath,
    MatrixPath,
    Offline,
    Suites,
    Update,
    print_json,
    say,
    seconds,
)
from orchestrator.errors import ExitCode, InputError, Interrupted

app = typer.Typer()
cache_app = typer.Typer(epilog="Example: orchestrate cache")
app.add_typer(cache_app, name="cache")


@app.command(epilog="Example: orchestrate doctor matrix.yaml")
def doctor(matrix: MatrixPath = None, cell: Cells = None, as_json: Json = False) -> None:
    """Say which cells this host can run, and why not the others. Exit 3 if it can run none."""
    from orchestrator.reports.tables import plain_table
    from orchestrator.workflows.inspecting import diagnose
    from orchestrator.workflows.matrices import choose, open_matrix

    found = list(diagnose(choose(open_matrix(matrix), cell or ())))
    if as_json:
        for each, host, problems in found:
            print_json(
                {
                    "cell": each.name,
                    "runnable": not problems,
                    "problems": problems,
                    "host": host.model_dump(),
                }
            )
    else:
        facts = dict.fromkeys(pair for _, host, _ in found for pair in host.facts().items())
        print(plain_table(["host", found[0][1].name], facts), end="\n\n")
        rows = (
            [each.name, "no" if problems else "yes", "; ".join(problems)]
            for each, _, problems in found
        )
        print(plain_table(["cell", "runnable", "why not"], rows))
    raise typer.Exit(
        ExitCode.INCOMPLETE if all(problems for *_, problems in found) else ExitCode.OK
    )


@app.command(
    epilog="Example: orchestrate shell matrix.yaml --cell bmg --suite op_ut -- pytest -k GroupNorm"
)
def shell(
    matrix: Annotated[Path, typer.Argument(metavar="MATRIX", help="A matrix file.")],
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Default: a shell.")
    ] = None,
    cell: Cells = None,
    suite: Suites = None,
    lock: LockPath = None,
    update: Update = False,
    offline: Offline = False,
) -> None:
    """Open a shell, or run a command, in a cell. Changes to its checkouts last until the next run."""
    from orchestrator.workflows.inspecting import enter_cell, only_cell, opened
    from orchestrator.workflows.matrices import choose, open_matrix

    whole = open_matrix(matrix)
    # Left to themselves, they would end this process before it removes a container.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _leave)
    with opened(
        whole, only_cell(choose(whole, cell or (), suite or ())), lock, update, offline, say
    ) as ready:
        code = enter_cell(ready, command or ())
    raise typer.Exit(code if code >= 0 else 128 - code)


def _leave(*_: object) -> None:
    raise Interrupted


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


@cache_app.callback(invoke_without_command=True)
def cache(context: typer.Context, as_json: Json = False) -> None:
    """Show what the cache holds. ORCHESTRATOR_CACHE_DIR moves it."""
    if context.invoked_subcommand:
        return
    from orchestrator.reports.tables import plain_table
    from orchestrator.system.cache import cache_dir
    from orchestrator.workflows.inspecting import cache_usage

    usage = cache_usage()
    if as_json:
        for each in usage:
            print_json(
                {
                    "area": each.area,
                    "label": each.label,
                    "path": str(each.entry.path),
                    "bytes": each.size,
                    "used": each.used,
                }
            )
        return
    rows = [
        [
            each.area,
            _megabytes(each.size),
            time.strftime("%Y-%m-%d", time.localtime(each.used)),
            each.label,
        ]
        for each in usage
    ]
    print(plain_table(["area", "size", "last used", "what"], rows))
    print(f"\n{_megabytes(sum(each.size for each in usage))} in {cache_dir()}")


@cache_app.command(
    "prune", epilog="Example: orchestrate cache prune --older-than 30d --max-size 100G"
)
def prune_cache(
    older_than: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Remove what was not used for this long, such as 30d."),
    ] = None,
    max_size: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="Remove the least recently used down to this, such as 100G."
        ),
    ] = None,
) -> None:
    """Remove entries by age or by size. What a run is using stays."""
    from orchestrator.workflows.inspecting import prune

    if older_than is None and max_size is None:
        raise InputError("nothing says what to prune", "Give --older-than or --max-size.")
    if older_than and older_than.isdecimal() and int(older_than):
        raise InputError(
            f"--older-than: {older_than} needs a unit", f"Such as {older_than}d for days."
        )
    size = re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", max_size or "")
    if max_size is not None and not size:
        raise InputError(f"--max-size: expected a size such as 100G, but found '{max_size}'")
    limit = int(float(size[1]) * 1024 ** " kmgt".index(size[2].lower() or " ")) if size else None
    removed, in_use = prune(seconds(older_than, "--older-than"), limit)
    print(
        f"Removed {len(removed)}, of {_megabytes(sum(each.size for each in removed))}. Kept {len(in_use)} in use."
    )
