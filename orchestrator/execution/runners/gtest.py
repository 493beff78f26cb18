"""`runner: gtest`: GoogleTest programs."""

import os
from collections.abc import Sequence

from orchestrator.execution.runners.base import UNDER_GDB, DebugMode, Runner
from orchestrator.model.environment import Interpreter
from orchestrator.model.ids import keyword_names, scope_of, tests_around
from orchestrator.model.job import Job
from orchestrator.model.keywords import compile_keywords
from orchestrator.model.suite import Suite
from orchestrator.system.shell_script import Bash


class GtestRunner(Runner):
    """Lists the tests of each GoogleTest program, and starts it once for each batch."""

    program = "gtest_runner"
    starts_program_per_batch = True

    def may_hold(self, name: str, suite: Suite, file: str) -> bool:
        return not file.endswith(".py") and super().may_hold(name, suite, file)

    def filtered(self, job: Job, file: str, names: list[str]) -> list[str]:
        for expression in (job.suite.select, job.selection.keyword):
            matches = compile_keywords(expression or "")
            names = [
                name
                for name in names
                if matches([*keyword_names(file, name), name.replace("::", ".").lower()])
            ]
        return names

    def shell_command(
        self, shell: Bash, suite: Suite, python: str, file: str, names: Sequence[str]
    ) -> str:
        program = rf".\{file}".replace("/", "\\") if shell.is_cmd else f"./{file}"
        return shell.run(program, *suite.args, _filter_flag(names))

    def debug_modes(self, suite: Suite) -> tuple[DebugMode, ...]:
        return "-s", "--gdb"

    def debug_command(
        self, job: Job, python: Interpreter, file: str, names: Sequence[str], mode: DebugMode | None
    ) -> str | list[str]:
        argv = [
            os.path.normpath(os.path.join(job.suite.dir, file)),
            *job.suite.args,
            _filter_flag(names),
        ]
        stops = "--gtest_break_on_failure", "--gtest_catch_exceptions=0"
        return [*UNDER_GDB, *argv, *stops] if mode == "--gdb" else argv


def _filter_flag(names: Sequence[str]) -> str:
    return f"--gtest_filter={':'.join(map(_filter_of, names))}"


def _filter_of(name: str) -> str:
    suite_or_test = tests_around(name).replace("::", ".")
    return f"{suite_or_test}.*" if suite_or_test and scope_of(name) else suite_or_test or "*"


RUNNER = GtestRunner()
