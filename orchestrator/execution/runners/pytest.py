"""`runner: pytest`: Python test files, collected and run by pytest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from orchestrator.execution.runners.base import UNDER_GDB, DebugMode, Runner
from orchestrator.model.environment import Interpreter
from orchestrator.model.ids import join_id, tests_around
from orchestrator.model.job import Job
from orchestrator.model.suite import Suite
from orchestrator.system.cache import cache_dir
from orchestrator.system.shell_script import Bash

_SECTIONS = {
    **dict.fromkeys(("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"), b""),
    "pyproject.toml": rb"\[tool\.pytest",
    "tox.ini": rb"\[pytest\]",
    "setup.cfg": rb"\[tool:pytest\]",
}


_XDIST = re.compile(r"""(?:^|[\s"'=])(?:-n|--numprocesses)[\s"',=]*(?:\d|auto|logical)""")


def _settings_in(folder: Path) -> list[Path]:
    files = {folder / name: section for name, section in _SECTIONS.items()}
    return [
        file
        for file, section in files.items()
        if file.is_file() and re.search(section, file.read_bytes())
    ]


def _asks_for_xdist(job: Job) -> bool:
    folder = Path(job.suite.dir)
    files = [file for each in (folder, *folder.parents) for file in _settings_in(each)]
    options = [*job.suite.args, (job.cell.spec.env | job.suite.env).get("PYTEST_ADDOPTS", "")]
    return bool(_XDIST.search(" ".join([*options, *(f.read_text("latin-1") for f in files[:1])])))


def _argv(
    suite: Suite, python: str, options: Sequence[str], file: str, names: Sequence[str]
) -> list[str]:
    imports = [word for name in suite.preload if name != "torch" for word in ("-p", name)]
    ids = [join_id(file, tests_around(name)) for name in names]
    return [python, "-m", "pytest", *imports, *options, *ids]


class PytestRunner(Runner):
    """Collects each file in a worker, which then runs the tests that it is handed."""

    program = "pytest_runner"
    keys = ("preload",)
    requirements = ("pytest>=7",)
    imports_tests = True

    def arguments(self, job: Job) -> list[str]:
        suite, folder, cache = job.suite, Path(job.suite.dir), cache_dir()
        arguments = [*suite.args, *(["-k", suite.select] if suite.select else [])]
        # pytest looks upwards for its settings. A project that happens to hold the cache has no say.
        above = [folder, *folder.parents]
        inside = [each for each in above if cache in each.parents]
        outside = above[len(inside) :]
        if inside and not any(map(_settings_in, inside)) and any(map(_settings_in, outside)):
            return ["-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", *arguments]
        return arguments

    def shell_command(
        self, shell: Bash, suite: Suite, python: str, file: str, names: Sequence[str]
    ) -> str:
        return shell.run(*_argv(suite, python, suite.args, file, names))

    def debug_modes(self, suite: Suite) -> tuple[DebugMode, ...]:
        return "-s", "--pdb", "--gdb"

    def debug_command(
        self, job: Job, python: Interpreter, file: str, names: Sequence[str], mode: DebugMode | None
    ) -> str | list[str]:
        # As in a worker: one process, which goes on after a failure.
        options = [*self.arguments(job), *(["--maxfail=0"] if names[1:] else [])]
        options += ["-n0"] if "pytest-xdist" in python.packages and _asks_for_xdist(job) else []
        argv = [
            *_argv(job.suite, python.executable, options, file, names),
            *(["-s"] if mode else []),
        ]
        return (
            [*UNDER_GDB, *argv] if mode == "--gdb" else [*argv, mode] if mode == "--pdb" else argv
        )


RUNNER = PytestRunner()
