"""Fixtures for a Docker engine."""

import pytest

from support import docker
from support.project import absent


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
