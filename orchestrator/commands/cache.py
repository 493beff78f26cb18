"""`cache` and `cache prune`: what the cache holds, and making room in it."""

import re
import time
from typing import Annotated

import typer

from orchestrator.cli.flags import Json, seconds
from orchestrator.cli.output import print_json
from orchestrator.errors import InputError
from orchestrator.provision.cache_usage import cache_usage, prune
from orchestrator.reports.tables import plain_table
from orchestrator.system.cache import cache_dir

app = typer.Typer()
cache_app = typer.Typer(epilog="Example: orchestrate cache")
app.add_typer(cache_app, name="cache")


def _megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


@cache_app.callback(invoke_without_command=True)
def cache(context: typer.Context, as_json: Json = False) -> None:
    """Show the entries of the cache, or prune them.

    Each entry is shown with its size and the date of its last use. Set ORCHESTRATOR_CACHE_DIR
    to use another cache folder.
    """
    if context.invoked_subcommand:
        return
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
        typer.Option(
            metavar="TIME", help="Remove the entries that were not used for this long, such as 30d."
        ),
    ] = None,
    max_size: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE",
            help="Remove the least recently used entries until the cache is at most this size,"
            " such as 100G.",
        ),
    ] = None,
) -> None:
    """Remove cache entries by age or by total size.

    An entry that a run is using is never removed.
    """
    if older_than is None and max_size is None:
        raise InputError(
            "`cache prune` needs an age limit or a size limit", "Give --older-than or --max-size."
        )
    if older_than and older_than.isdecimal() and int(older_than):
        raise InputError(
            f"--older-than: {older_than} needs a unit",
            f"For example, write {older_than}d for days.",
        )
    size = re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", max_size or "")
    if max_size is not None and not size:
        raise InputError(f"--max-size: expected a size such as 100G, but found '{max_size}'")
    limit = int(float(size[1]) * 1024 ** " kmgt".index(size[2].lower() or " ")) if size else None
    removed, in_use = prune(seconds(older_than, "--older-than"), limit)
    print(
        f"Entries removed: {len(removed)}"
        f" ({_megabytes(sum(each.size for each in removed))}). Entries kept because they"
        f" are in use: {len(in_use)}."
    )
