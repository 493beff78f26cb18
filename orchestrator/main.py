"""The `orchestrate` program: finds the command, and turns an error into an exit code."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from orchestrator.errors import ExitCode, OrchestratorError
from orchestrator.system.secrets import redact
from orchestrator.system.text import printable

COMMAND_GROUPS = {
    "Set up": ("init", "doctor", "list", "lock", "schema", "cache"),
    "Run tests": ("run", "resume"),
    "Read results": ("report", "compare", "history", "triage"),
    "Handle known failures": ("expect", "skips"),
    "Reproduce and debug": ("repro", "shell", "bisect", "issue"),
    "Use several machines": ("plan", "build", "submit", "merge"),
}
"""The modules of `orchestrator.commands`, under their headings in the help and in the manual."""
COMMANDS = tuple(name for names in COMMAND_GROUPS.values() for name in names)


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """A long description wraps, where typer would cut it off."""
        width = max(map(len, COMMANDS))
        for heading, names in COMMAND_GROUPS.items():
            if rows := [
                (name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize))
                for name in names
                if name in self.commands
            ]:
                with formatter.section(heading):
                    formatter.write_dl(rows)


def build_app(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedHelp,
        help="Runs PyTorch back-end test suites across a pinned matrix.\n\n"
        "Add --help after a command to see its options.",
        epilog="Example: orchestrate run matrix.yaml",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for name in commands:
        app.add_typer(importlib.import_module(f"orchestrator.commands.{name}").app)
    return app


def _commands_needed(arguments: Sequence[str]) -> Sequence[str]:
    """Importing them all takes longer than a short command does."""
    first = arguments[0] if arguments else ""
    return [first] if first in COMMANDS else [] if first == "--version" else COMMANDS


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("torch-test-orchestrator"))
        raise typer.Exit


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
    # At the usual 700, a fifth of a short command is spent collecting. Imports leave no garbage.
    gc.set_threshold(0)
    atexit.register(gc.freeze)  # Python would collect once more as it exits
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app = build_app(_commands_needed(sys.argv[1:]))
        if sys.platform != "win32" and sys.argv[1:2] in (["run"], ["resume"]):
            from orchestrator.system.guarded_posix import start_guard

            start_guard()
        gc.freeze()
        gc.set_threshold(50_000)
        app(prog_name="orchestrate")
    except KeyboardInterrupt:  # during the imports, before typer can catch it
        sys.exit(ExitCode.INTERRUPTED)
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
    print(f"error: {printable(redact(message))}", file=sys.stderr)
    sys.exit(code)
