"""A Docker engine, and an environment of each kind."""

import shutil
import subprocess
import sys

import pytest

from support import docker
from support.packages import make_wheel
from support.project import absent

SLOW_KINDS = ("conda", "container")


@pytest.fixture(scope="session")
def image_archive(pytestconfig):
    if missing := docker.what_is_missing():
        absent(missing)
    return docker.root_file_system(pytestconfig.cache.mkdir("docker"))


@pytest.fixture(scope="session")
def shared_engine(image_archive):
    with docker.running_engine() as running:
        running.load(image_archive)
        yield running


@pytest.fixture
def engine(shared_engine, project):
    """The project's Docker. However a test's runs end, they must leave no container."""
    project.variables |= shared_engine.variables
    yield shared_engine
    left = shared_engine.containers()
    for container in left:
        shared_engine.api.remove_container(container["Id"], force=True)
    assert left == []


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
