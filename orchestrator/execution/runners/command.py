"""`runner: command`: any script, judged by its exit status and its JUnit files."""

import glob
import io
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.agent.protocol import CommandLine
from orchestrator.errors import InputError
from orchestrator.execution.runners.base import UNDER_GDB, DebugMode, Runner
from orchestrator.model.attempt import Attempt, ReasonCode
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.environment import Interpreter
from orchestrator.model.ids import scope_of
from orchestrator.model.job import Job, covers
from orchestrator.model.suite import Suite
from orchestrator.system.junit import JUnitCase, NotJUnit, read_cases
from orchestrator.system.secrets import redact
from orchestrator.system.shell_script import TOP_VARIABLE, Bash

_PLACEHOLDER = "{test}"
_CTEST_FAILED = 8
_NO_FILE = "it wrote no JUnit file where `junit` says; remove that key if it writes none"


class CommandRunner(Runner):
    """Runs a command once for each entry, and reads the JUnit files that it wrote."""

    program = "command_runner"
    keys: tuple[str, ...] = ("command",)
    lists_tests = False

    def mistake_in(self, suite: Suite) -> str | None:
        if not suite.command:
            return "`runner: command` needs `command`"
        if suite.select or any("::" in entry for entry in suite.tests):
            return "a command runs whole, so `select` and `::` in `tests` cannot narrow it"
        return None

    def entries(self, name: str, suite: Suite) -> list[str]:
        return suite.tests or [name]

    def may_hold(self, name: str, suite: Suite, file: str) -> bool:
        return any(covers(entry, file) for entry in self.entries(name, suite))

    def command_for(self, suite: Suite, entry: str) -> CommandLine:
        reports = [each.replace(_PLACEHOLDER, glob.escape(entry)) for each in suite.junit]
        return CommandLine(_command_line(suite, entry), reports)

    def shares_reports(self, suite: Suite) -> bool:
        return any(_PLACEHOLDER not in pattern for pattern in suite.junit)

    def attempts_of(
        self, suite: Suite, whole: Attempt, code: int | None, reports: Mapping[str, bytes]
    ) -> list[Attempt]:
        """An attempt for each JUnit case, and one for the command if they do not tell its story."""
        cases: list[JUnitCase] = []
        is_reported, damaged = False, None
        for path, content in reports.items():
            try:
                cases += read_cases(io.BytesIO(content), path)
                is_reported = True
            except NotJUnit:
                continue
            except InputError as error:
                damaged = error.cause
        attempts = _attempts_of_cases(whole, cases)
        if damaged:
            return [
                *attempts,
                replace(whole, outcome="failed", message=damaged, reason_code="no-report"),
            ]
        if not attempts:
            if not is_reported and suite.junit in ([], Suite.model_fields["junit"].default):
                return [whole]
            if whole.has_failed:
                return [replace(whole, reason_code="no-report")]
            why = "its JUnit files hold no test" if is_reported else _NO_FILE
            return [replace(whole, outcome="not-run", message=why)]
        failures = [case for case in cases if case.outcome in ("failed", "not-run")]
        codes = {*suite.failure_codes, *(_CTEST_FAILED for case in failures if case.is_of_ctest)}
        is_explained = whole.outcome == "failed" and failures and code in codes
        return [*attempts, whole] if whole.has_failed and not is_explained else attempts

    def shell_command(
        self, shell: Bash, suite: Suite, python: str, file: str, names: Sequence[str]
    ) -> str:
        if isinstance(line := self.command_for(suite, file).line, str):
            return line.replace(WORKSPACE, shell.variable(TOP_VARIABLE))
        return shell.run(*line)

    def debug_modes(self, suite: Suite) -> tuple[DebugMode, ...]:
        return ("-s",) if isinstance(suite.command, str) else ("-s", "--gdb")

    def debug_command(
        self, job: Job, python: Interpreter, file: str, names: Sequence[str], mode: DebugMode | None
    ) -> str | list[str]:
        line = _command_line(job.suite, file)
        return [*UNDER_GDB, *line] if mode == "--gdb" else line


def _reason_code(case: JUnitCase) -> ReasonCode | None:
    if case.did_not_load:
        return "not-loaded"
    return "some-setup" if case.message.startswith("failed on setup with ") else None


def _attempts_of_cases(whole: Attempt, cases: list[JUnitCase]) -> list[Attempt]:
    attempts, seen = [], Counter[str]()
    for case in cases:
        plain, bracket, parameters = case.name.partition("[")
        name = "::".join(filter(None, (case.classname, plain + bracket + redact(parameters))))
        seen[name] += not scope_of(name)
        attempt = replace(
            whole,
            name=name if seen[name] <= 1 else f"{name} #{seen[name]}",
            outcome=case.outcome,
            duration=case.seconds,
            message=case.message,
            details=case.details,
            output=case.output,
            fallback_ops=(),
            reason_code=_reason_code(case),
        )
        attempt.further = [attempt.with_failure(*texts) for texts in case.further]
        attempts.append(attempt)
    return attempts


def _command_line(suite: Suite, entry: str) -> str | list[str]:
    """The entry of `tests` takes the place of `{test}`, or else comes last."""
    command, arguments = suite.command or [], suite.args
    words = [command] if isinstance(command, str) else command
    if suite.tests and not any(_PLACEHOLDER in word for word in (*words, *arguments)):
        arguments = [*arguments, _PLACEHOLDER]
    arguments = [word.replace(_PLACEHOLDER, entry) for word in arguments]
    if not isinstance(command, str):
        return [*(word.replace(_PLACEHOLDER, entry) for word in command), *arguments]
    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"{command.replace(_PLACEHOLDER, quoted([entry])).rstrip()} {quoted(arguments)}".rstrip()


RUNNER = CommandRunner()
