"""The command runner's command line for one entry of a suite."""

import glob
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


def junit_patterns(suite: Suite, entry: str) -> list[str]:
    return [pattern.replace(PLACEHOLDER, glob.escape(entry)) for pattern in suite.junit]


def shares_junit(suite: Suite) -> bool:
    """Whether one entry's command could be handed the JUnit files of another's."""
    return bool(suite.command) and any(PLACEHOLDER not in pattern for pattern in suite.junit)
