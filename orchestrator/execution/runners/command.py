"""`runner: command`: any script, judged by its exit status and its JUnit or CSV files."""

import io
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.agent.metrics import recorded_numbers
from orchestrator.agent.protocol import CommandLine
from orchestrator.errors import InputError
from orchestrator.execution.runners.base import UNDER_GDB, DebugMode, Runner
from orchestrator.execution.runners.command_line import (
    DEFAULT_JUNIT,
    command_line,
    is_in_out,
    is_own,
    out_name,
    placeholder_mistake,
    report_patterns,
)
from orchestrator.execution.runners.csv_rows import attempts_of_rows
from orchestrator.model.attempt import Attempt, ReasonCode
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.environment import Interpreter
from orchestrator.model.ids import covers, scope_of, split_suffix
from orchestrator.model.job import Job
from orchestrator.model.suite import Suite
from orchestrator.system.junit import JUnitCase, NotJUnit, read_cases
from orchestrator.system.secrets import redact
from orchestrator.system.shell_script import TOP_VARIABLE, Bash

_CTEST_FAILED = 8
_NO_FILE = "it wrote no JUnit file where `junit` says; remove that key if it writes none"
_MODEL_NAME = re.compile(r"(?!.*(\.\.|\.py$))[\w*][\w*./+=@ -]*")
_BY_HAND = "out"
"""`{out}` in a command that is run without the orchestrator."""


class CommandRunner(Runner):
    """Runs a command once for each entry and point, and reads the reports that it wrote."""

    program = "command_runner"
    keys: tuple[str, ...] = ("command", "params", "csv", "artifacts")
    lists_tests = False

    def mistake_in(self, suite: Suite) -> str | None:
        if not suite.command:
            return f"`runner: {suite.runner}` needs `command`"
        if suite.select or any("::" in entry for entry in suite.tests):
            return "a command always runs all of its tests, so the suite cannot use `select`, or `::` in `tests`"
        return placeholder_mistake(suite)

    def entries(self, name: str, suite: Suite) -> list[str]:
        return suite.tests or [name]

    def may_hold(self, name: str, suite: Suite, file: str) -> bool:
        entries = list(map(suite.entry_of, self.entries(name, suite)))
        if not (suite.params or suite.csv):
            return any(covers(entry, file) for entry in entries)
        asked, suffix = split_suffix(file) if suite.params else (file, "")
        if suffix and not any(suite.covers(file, asked + each) for each in suite.points):
            return False
        if suite.tests_from and _MODEL_NAME.fullmatch(asked):  # its list is not here yet
            return True
        return any(
            covers(each, asked) or ("*" in asked and covers(asked, each)) for each in entries
        )

    def out_name(self, suite: Suite, entry: str, process: int) -> str:
        return out_name(suite, entry, process)

    def command_for(self, suite: Suite, entry: str, out: str) -> CommandLine:
        return command_line(suite, entry, out)

    def shares_reports(self, suite: Suite) -> bool:
        return not all(is_own(suite, pattern) for pattern in report_patterns(suite))

    def takes_turns(self, suite: Suite) -> bool:
        paths = [*([suite.csv.file] if suite.csv else ()), *suite.artifacts]
        is_single = (
            len(suite.tests) < 2 and not suite.tests_from and "*" not in "".join(suite.tests)
        )
        return not all(is_own(suite, each, is_single) for each in paths)

    def reports_in_folder(self, suite: Suite) -> bool:
        patterns = [*report_patterns(suite), *suite.artifacts]
        return not (patterns and all(map(is_in_out, patterns)))

    def attempts_of(
        self, suite: Suite, whole: Attempt, code: int | None, reports: Mapping[str, bytes]
    ) -> list[Attempt]:
        """An attempt for each case and row, and one for the command if they do not tell its story."""
        cases: list[JUnitCase] = []
        rows: list[Attempt] = []
        is_reported, damaged = False, None
        for path, content in reports.items():
            try:
                if suite.csv and not path.lower().endswith(".xml"):
                    rows += attempts_of_rows(
                        suite, suite.csv, whole, os.path.basename(path), content
                    )
                else:
                    cases += read_cases(io.BytesIO(content), path)
                is_reported = True
            except NotJUnit:
                continue
            except InputError as error:
                damaged = error.cause
        attempts = _named(suite, whole, rows, [_attempt_of(whole, case) for case in cases])
        if damaged:
            failure = replace(whole, outcome="failed", message=damaged, reason_code="no-report")
            return [*(each for each in attempts if each.name), failure]
        if not attempts or (suite.csv and not rows):
            return [*attempts, _unreported(suite, whole, is_reported)]
        has_failures = any(each.has_failed or each.outcome == "not-run" for each in attempts)
        of_ctest = (
            case for case in cases if case.is_of_ctest and case.outcome in ("failed", "not-run")
        )
        codes = {*suite.failure_codes, *(_CTEST_FAILED for _ in of_ctest)}
        if whole.has_failed and not (whole.outcome == "failed" and has_failures and code in codes):
            return [*(each for each in attempts if each.name), whole]
        if whole.metrics and all(each.name for each in attempts):  # it has printed them
            return [
                *attempts,
                replace(whole, outcome="passed", message="", output="", reason_code=None),
            ]
        return attempts

    def shell_command(
        self, shell: Bash, suite: Suite, python: str, file: str, names: Sequence[str]
    ) -> str:
        command = command_line(suite, file, out_name(suite, file, 0) and _BY_HAND)
        lines = [shell.export(name, value) for name, value in (command.variables or {}).items()]
        lines += [shell.make_folder(command.out)] if command.out else []
        if isinstance(line := command.line, str):
            return "\n".join([*lines, line.replace(WORKSPACE, shell.variable(TOP_VARIABLE))])
        return "\n".join([*lines, shell.run(*line)])

    def debug_modes(self, suite: Suite) -> tuple[DebugMode, ...]:
        return ("-s",) if isinstance(suite.command, str) else ("-s", "--gdb")

    def debug_command(
        self, job: Job, python: Interpreter, file: str, names: Sequence[str], mode: DebugMode | None
    ) -> str | list[str]:
        line = command_line(job.suite, file, job.artifacts).line
        return [*UNDER_GDB, *line] if mode == "--gdb" else line


def _unreported(suite: Suite, whole: Attempt, has_file: bool) -> Attempt:
    """For a command that has reported no result."""
    if suite.csv:
        if whole.has_failed:  # without `tests`, it stands for results that nobody could list
            return whole if suite.tests else replace(whole, reason_code="no-report")
        why = "its CSV file has no row" if has_file else f"it did not write {suite.csv.file}"
        return replace(whole, outcome="not-run", message=why)
    if not has_file and suite.junit in ([], DEFAULT_JUNIT):
        return whole if whole.has_failed else replace(whole, output="")
    if whole.has_failed:
        return replace(whole, reason_code="no-report")
    return replace(
        whole, outcome="not-run", message="its JUnit files hold no test" if has_file else _NO_FILE
    )


def _reason_code(case: JUnitCase) -> ReasonCode | None:
    if case.did_not_load:
        return "not-loaded"
    return "some-setup" if case.message.startswith("failed on setup with ") else None


def _attempt_of(whole: Attempt, case: JUnitCase) -> Attempt:
    plain, bracket, parameters = case.name.partition("[")
    attempt = replace(
        whole,
        name="::".join(filter(None, (case.classname, plain + bracket + redact(parameters)))),
        outcome=case.outcome,
        duration=case.seconds,
        message=case.message,
        details=case.details,
        output=case.output,
        fallback_ops=(),
        reason_code=_reason_code(case),
        metrics=recorded_numbers(case.properties),
    )
    attempt.further = [attempt.with_failure(*texts) for texts in case.further]
    return attempt


def _named(
    suite: Suite, whole: Attempt, rows: list[Attempt], cases: list[Attempt]
) -> list[Attempt]:
    """Gives each a name of its own, with the point. The row that names the entry is the entry's."""
    entry, suffix = split_suffix(whole.file) if suite.point_of(whole.file) else (whole.file, "")
    own, seen = next((each for each in rows if each.name == entry), None), Counter[str]()
    for attempt in (*rows, *cases):
        name = attempt.name
        seen[name] += not scope_of(name)
        if attempt is own:
            attempt.name, attempt.duration = "", whole.duration
            attempt.metrics = (attempt.metrics or {}) | (whole.metrics or {})
        elif not scope_of(name):
            attempt.name = (name if seen[name] == 1 else f"{name} #{seen[name]}") + suffix
            attempt.id_suffix = suffix
    return [*rows, *cases]


RUNNER = CommandRunner()
