"""`runner: pytest`: Python test files, collected and run by pytest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from orchestrator.execution.runners.base import Runner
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


def _has_settings(folder: Path) -> bool:
    files = {folder / name: section for name, section in _SECTIONS.items()}
    return any(
        file.is_file() and re.search(section, file.read_bytes()) for file, section in files.items()
    )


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
        if inside and not any(map(_has_settings, inside)) and any(map(_has_settings, outside)):
            return ["-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", *arguments]
        return arguments

    def shell_command(
        self, shell: Bash, suite: Suite, python: str, file: str, names: Sequence[str]
    ) -> str:
        imports = [word for name in suite.preload if name != "torch" for word in ("-p", name)]
        ids = [join_id(file, tests_around(name)) for name in names]
        return shell.run(python, "-m", "pytest", *imports, *suite.args, *ids)


RUNNER = PytestRunner()
