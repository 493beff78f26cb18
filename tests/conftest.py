import os

import pytest

from support.packages import Repo, repack
from support.project import Project


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def project(tmp_path, shared_cache):
    """In a folder with a space and a non-ASCII letter, as users have them."""
    return Project(tmp_path / "my prüfung", shared_cache)


@pytest.fixture(scope="session")
def base_wheels(tmp_path_factory):
    repack(folder := tmp_path_factory.mktemp("wheels"), "pytest")
    return folder


@pytest.fixture
def wheels(project, tmp_path, base_wheels):
    """Cuts the project off from every index. It installs pytest, and the wheels put here."""
    (folder := tmp_path / "wheels").mkdir()
    kept = {
        name: value
        for name, value in project.variables.items()
        if not name.startswith(("PIP_", "UV_"))
    }
    links = f"{base_wheels} {folder}"
    project.variables = kept | {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": links,
    }
    return folder


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "upstream")
