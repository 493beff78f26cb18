"""A list in a format that we do not read, as the test ids that the user's own program prints."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.errors import InputError, SetupError
from orchestrator.system.files import as_text
from orchestrator.system.processes import TIMED_OUT, run_program, through_the_shell
from orchestrator.system.secrets import redact, revealed
from orchestrator.system.text import one_line
from orchestrator.verdicts.entries import ExpectationList
from orchestrator.verdicts.text_lists import read_node_ids


@dataclass(frozen=True)
class ListCommand:
    """The `command` of an entry of `expectations`, ready to run on this machine."""

    name: str
    """Stands where a file's name would, so it is the same on every machine."""
    argv: tuple[str, ...]
    folder: Path
    variables: tuple[tuple[str, str], ...]
    """Only those that tests inherit: it may print any, and its words reach the reports."""

    @classmethod
    def of(
        cls,
        line: str | list[str],
        fill: Callable[[str], str],
        folder: Path,
        variables: Mapping[str, str],
    ) -> "ListCommand":
        if isinstance(line, str):
            argv = through_the_shell(sys.executable, fill(line))
        else:
            line, argv = " ".join(line), list(map(fill, line))
            if os.path.dirname(argv[0]):
                argv[0] = str(folder / argv[0])
        return cls(f"$({one_line(line, 200)})", tuple(argv), folder, tuple(variables.items()))

    def read(self, timeout: float) -> ExpectationList:
        if not self.folder.is_dir():
            raise SetupError(f"{self.name} cannot run: there is no folder {self.folder}")
        done = run_program(
            list(map(revealed, self.argv)), dict(self.variables), self.folder, timeout
        )
        if done.code:
            raise SetupError(
                f"the command {self.name} of `expectations` failed: {redact(done.complaint)}",
                "Make the command faster, or raise the suite's `timeout`, which also limits it."
                if done.code == TIMED_OUT
                else f"Run the command yourself in {self.folder}. Its exit code must be 0.",
            )
        try:
            entries = read_node_ids(redact(as_text(done.stdout, self.name)), self.name).entries
        except InputError as error:
            raise SetupError(
                error.cause,
                "The command must print one test id per line, and send all other output to stderr.",
            ) from None
        # A program that prints a set has another order each time, and shards must agree.
        unique = sorted({each.text: each for each in entries}.values(), key=lambda each: each.text)
        return ExpectationList([replace(each, line=n) for n, each in enumerate(unique, 1)])
