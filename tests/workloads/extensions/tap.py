"""`runner: tap`: Python scripts that each write a report in the Test Anything Protocol."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.agent.protocol import CommandLine
from orchestrator.execution.runners.base import Runner
from orchestrator.model.attempt import Attempt
from orchestrator.model.suite import Suite
from orchestrator.system.shell_script import Bash


class TapRunner(Runner):
    """Each entry of `tests` is a script, which is told where to write."""

    program = "command_runner"
    lists_tests = False

    def mistake_in(self, suite: Suite) -> str | None:
        return None if suite.tests else "`runner: tap` needs `tests`"

    def command_for(self, suite: Suite, entry: str, out: str) -> CommandLine:
        return CommandLine(["python", entry, f"{entry}.tap"], [f"{entry}.tap"])

    def attempts_of(
        self, suite: Suite, whole: Attempt, code: int | None, reports: Mapping[str, bytes]
    ) -> list[Attempt]:
        lines = re.findall(r"(?m)^(not )?ok \d+ (\S+)", b"".join(reports.values()).decode())
        cases = [
            replace(whole, name=name, outcome="failed" if no else "passed") for no, name in lines
        ]
        return [whole] if whole.has_failed or not cases else cases

    def shell_command(
        self, shell: Bash, suite: Suite, python: str, file: str, names: Sequence[str]
    ) -> str:
        return shell.run(python, file, f"{file}.tap")


RUNNER = TapRunner()
