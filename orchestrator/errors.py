"""Every error that reaches a user, with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum


class ExitCode(IntEnum):
    """The exit status of every command."""

    OK = 0
    NEW_FAILURES = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


class OrchestratorError(Exception):
    """A cause, and where there is one, the next step."""

    exit_code = ExitCode.INCOMPLETE

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(f"{cause}\n{next_step}" if next_step else cause)
        self.cause = cause


class InputError(OrchestratorError):
    """A file or an argument is wrong."""

    exit_code = ExitCode.BAD_INPUT


class NewerFormatError(InputError):
    """A later release wrote this file."""


class SetupError(OrchestratorError):
    """A cell cannot be locked, built or started. The other cells go on."""


class NetworkError(SetupError):
    """A server could not be reached, so trying again may help."""


class FullDiskError(SetupError):
    """A disk has no room for the cache or for temporary files."""


class StorageError(OrchestratorError):
    """The run folder cannot be written."""


class Interrupted(OrchestratorError):
    """The run was told to stop while it waited for something."""

    exit_code = ExitCode.INTERRUPTED

    def __init__(self) -> None:
        super().__init__("interrupted")


def nearest(word: str, choices: Iterable[str]) -> str:
    """A next step for a misspelt name."""
    names = sorted(choices)
    if close := get_close_matches(word[:200].lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."
