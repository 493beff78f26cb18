"""The arguments that a suite's pytest gets."""

import os
import re
from pathlib import Path

from orchestrator.model.job import Job
from orchestrator.system.cache import cache_dir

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


def pytest_arguments(job: Job) -> list[str]:
    suite, folder, cache = job.suite, Path(job.suite.dir), cache_dir()
    arguments = [*suite.args, *(["-k", suite.select] if suite.select else [])]
    # pytest looks upwards for its settings. A project that happens to hold the cache has no say.
    above = [folder, *folder.parents]
    inside = [each for each in above if cache in each.parents]
    outside = above[len(inside) :]
    if inside and not any(map(_has_settings, inside)) and any(map(_has_settings, outside)):
        return ["-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", *arguments]
    return arguments
