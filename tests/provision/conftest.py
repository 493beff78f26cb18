"""An environment of each kind."""

import shutil
import subprocess
import sys

import pytest

from support import docker
from support.packages import make_wheel

SLOW_KINDS = ("conda", "container")


@pytest.fixture(
    params=[
        "venv",
        "existing",
        *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW_KINDS),
    ]
)
def kind(request, wheels, base_wheels, tmp_path):
    """An environment of each kind with pytest and version 1 of `lib`, of which there is also a 2."""
    wheel, _ = (make_wheel(wheels, "lib", version) for version in "12")
    environment = {"kind": request.param, "packages": ["lib==1"]}
    if request.param == "container":
        request.getfixturevalue("engine")
        environment["image"] = docker.IMAGE
    if request.param == "existing":
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv"], check=True
        )
        for each in (wheel, *base_wheels.iterdir()):
            shutil.unpack_archive(each, next(venv.glob("lib/*/site-packages")), "zip")
        environment["interpreter"] = str(venv)
    return environment
