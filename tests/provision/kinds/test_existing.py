"""An environment that the user already has."""

import os
import shutil
import subprocess
import sys

import pytest

from support.suites import PASSES


@pytest.mark.slow
def test_an_existing_environment_is_checked_recorded_and_never_written(
    project, base_wheels, tmp_path
):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv"], check=True
    )
    for wheel in base_wheels.iterdir():
        shutil.unpack_archive(wheel, next(venv.glob("lib/*/site-packages")), "zip")
    before = sorted(venv.rglob("*"))
    project.write("t/test_a.py", PASSES)
    project.matrix({"kind": "existing", "interpreter": str(venv)})
    ran = project.run()
    assert ran.record["locks"]["e"]["packages"]["pytest"]["version"] == pytest.__version__
    assert (ran.code, sorted(venv.rglob("*")), os.listdir(project.path / "t")) == (
        0,
        before,
        ["test_a.py"],
    )
    project.matrix(
        {"kind": "existing", "interpreter": str(venv), "torch": "2.8.0", "packages": ["pytest<7"]}
    )
    ran = project.run()
    assert ran.code == 3
    assert "torch: wanted ==2.8.0, found none" in ran.stderr
    assert f"pytest: wanted <7, found {pytest.__version__}" in ran.stderr
