"""What a runner must say. The defaults are those of one that lists the tests of each file."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from orchestrator.agent.protocol import CommandLine
from orchestrator.model.attempt import Attempt
from orchestrator.model.environment import Interpreter
from orchestrator.model.ids import covers, split_id
from orchestrator.model.job import Job
from orchestrator.model.suite import Suite
from orchestrator.system.shell_script import Bash, Cmd

DebugMode = Literal["-s", "--pdb", "--gdb"]
"""How `shell` runs a test at once, by its flag."""
UNDER_GDB = ("gdb", "-q", "-ex", "run", "--args")


class Runner(Protocol):
    """How one sort of suite is checked, started, read back and written as a shell command."""

    program: str
    """The module of the agent that is its worker."""
    keys: tuple[str, ...] = ()
    """The suite's keys that it reads, of those that not every runner does."""
    requirements: tuple[str, ...] = ()
    """What an environment needs for it."""
    imports_tests: bool = False
    """Its files are Python modules that the worker imports, so a worker is worth forking."""
    lists_tests: bool = True
    """Otherwise an entry runs whole, and its tests are known only from its reports."""
    starts_program_per_batch: bool = False
    """Each batch of tests pays for starting a program, so batches should be large."""

    def mistake_in(self, suite: Suite) -> str | None:
        """What is wrong with these keys for this runner."""
        return None

    def entries(self, name: str, suite: Suite) -> list[str]:
        """What to look for. Nothing means the whole folder."""
        return suite.tests

    def may_hold(self, name: str, suite: Suite, file: str) -> bool:
        """Whether `--test` can mean this suite, judged before anything is checked out."""
        entries = [split_id(entry)[0] for entry in suite.tests]
        is_listed = any(covers(entry, file) or covers(file, entry) for entry in entries)
        if entries and not suite.tests_from and not is_listed:
            return False
        return (
            suite.dir.startswith("{")
            or "*" in file
            or file in entries
            or os.path.exists(os.path.join(suite.dir, file))
        )

    def arguments(self, job: Job) -> list[str]:
        """For the program, when it looks for files and when it loads one."""
        return job.suite.args

    def filtered(self, job: Job, file: str, names: list[str]) -> list[str]:
        """Applies `select` and `-k`, unless the program has done so."""
        return names

    def out_name(self, suite: Suite, entry: str, process: int) -> str:
        """Of the folder in which this attempt keeps its files. Empty if it needs none."""
        return ""

    def command_for(self, suite: Suite, entry: str, out: str) -> CommandLine | None:
        """What the agent's `command_runner` starts for an entry. `out` is the path of that folder."""
        return None

    def shares_reports(self, suite: Suite) -> bool:
        """Whether one entry could be handed the report files of another."""
        return False

    def takes_turns(self, suite: Suite) -> bool:
        """Whether that is certain, so that entries must not even start side by side."""
        return False

    def reports_in_folder(self, suite: Suite) -> bool:
        """Whether its report files lie in `dir`, where another job could take them for its own."""
        return not self.lists_tests

    def attempts_of(
        self, suite: Suite, whole: Attempt, code: int | None, reports: Mapping[str, bytes]
    ) -> list[Attempt]:
        """Without `lists_tests`: the attempts that an entry's exit code and its reports tell."""
        return [whole]

    def shell_command(
        self, shell: Bash, suite: Suite, python: str, file: str, names: Sequence[str]
    ) -> str:
        """The line that runs these tests of one file, without the orchestrator."""

    def debug_modes(self, suite: Suite) -> tuple[DebugMode, ...]:
        """Those that `debug_command` knows."""
        return ("-s",)

    def debug_command(
        self, job: Job, python: Interpreter, file: str, names: Sequence[str], mode: DebugMode | None
    ) -> str | list[str]:
        """As `shell_command`, for a cell that is set up here: a line, or a program's arguments."""
        shell = Cmd() if sys.platform == "win32" else Bash()
        return self.shell_command(shell, job.suite, python.executable, file, names)
