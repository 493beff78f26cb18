"""The command runner's command line for one entry of a suite."""

import shlex
import subprocess
import sys

from orchestrator.model.suite import Suite

PLACEHOLDER = "{test}"


def command_line(suite: Suite, entry: str) -> str | list[str]:
    """The entry of `tests` takes the place of `{test}`, or else comes last."""
    command, arguments = suite.command or [], suite.args
    words = [command] if isinstance(command, str) else command
    if suite.tests and not any(PLACEHOLDER in word for word in (*words, *arguments)):
        arguments = [*arguments, PLACEHOLDER]
    arguments = [word.replace(PLACEHOLDER, entry) for word in arguments]
    if not isinstance(command, str):
        return [*(word.replace(PLACEHOLDER, entry) for word in command), *arguments]
    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"{command.replace(PLACEHOLDER, quoted([entry])).rstrip()} {quoted(arguments)}".rstrip()
