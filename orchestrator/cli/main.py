"""The `orchestrate` command. Each command imports its workflow only when it runs."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from orchestrator.cli import (
    bisect_commands,
    fleet_commands,
    host_commands,
    matrix_commands,
    repro_commands,
    run_commands,
    verdict_commands,
)
from orchestrator.errors import ExitCode, OrchestratorError

app = typer.Typer(
    help="Runs PyTorch back-end test suites across a pinned matrix.",
    epilog="Example: orchestrate run matrix.yaml",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (
    run_commands,
    matrix_commands,
    host_commands,
    verdict_commands,
    repro_commands,
    bisect_commands,
    fleet_commands,
):
    app.add_typer(commands.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("torch-test-orchestrator"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(50_000)  # at the usual 700, a fifth of a short command is spent collecting
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="orchestrate")
    except OrchestratorError as error:
        _fail(str(error), error.exit_code)
    except BrokenPipeError:
        os._exit(ExitCode.INCOMPLETE)
    except OSError as error:
        _fail(
            f"{error.filename}: {error.strerror}" if error.filename else str(error),
            ExitCode.INCOMPLETE,
        )
    except Exception:
        # Python's own status would be 1, which means that tests failed.
        sys.excepthook(*sys.exc_info())
        _fail("this is a fault of the orchestrator; please report it", ExitCode.INCOMPLETE)


def _fail(message: str, code: ExitCode) -> None:
    from orchestrator.reports.wording import printable
    from orchestrator.system.secrets import redact

    print(f"error: {printable(redact(message))}", file=sys.stderr)
    sys.exit(code)
