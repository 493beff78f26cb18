"""Two nights of one suite, for `compare`, `history` and `--baseline`."""

import subprocess
import sys

import pytest

from support.nights import SUITE
from support.project import THIS_PYTHON, Project


@pytest.fixture(scope="session")
def lab(tmp_path_factory, shared_cache):
    """run1 and run2, and pytest's own JUnit files of the same nights, from another rootdir."""
    project = Project(tmp_path_factory.mktemp("nights") / "project", shared_cache)
    project.write("t/ops/test_a.py", SUITE)
    for night in "12":
        project.matrix(THIS_PYTHON | {"env": {"NIGHT": night}})
        assert project.run().code == 1
        subprocess.run(
            [sys.executable, "-m", "pytest", "--rootdir=.", "t", f"--junitxml={night}.xml"],
            cwd=project.path,
            env=project.variables | {"NIGHT": night},
            capture_output=True,
        )
    return project
