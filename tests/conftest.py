"""Fixtures that tests in any folder may use."""

import os

import pytest

from support.packages import Repo, repack
from support.project import TORCH, Project, absent

pytest_plugins = ["support.cards", "support.engine", "support.judged_runs"]

PRINT_PYTHON = "import sys; print(sys.executable)"
# Their slow tests take minutes. In their usual place they end last, and leave the other workers idle.
START_EARLY = (
    "test_page",
    "test_environment_build.py",
    "test_docker.py",
    "test_contract.py",
    "test_run_on_windows.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that uses `wheels` locks or builds an environment, which is slow."""
    for item in items:
        if "wheels" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        # With `--dist loadgroup`, only one worker installs and compiles torch.
        group = "torch" if "torch_python" in item.fixturenames else item.location[0]
        # Likewise, only one makes the run that the page's tests open.
        group = "page" if item.path.name.startswith("test_page") else group
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(
        key=lambda i: not (i.path.name.startswith(START_EARLY) and i.get_closest_marker("slow"))
    )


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


@pytest.fixture(scope="session")
def torch_project(tmp_path_factory, shared_cache):
    """Its environment is built once, in the cache that tests share."""
    project = Project(tmp_path_factory.mktemp("torch") / "project", shared_cache)
    project.matrix(TORCH, {"dir": "."})
    return project


@pytest.fixture(scope="session")
def torch_python(torch_project):
    """A Python with real torch, and what PyTorch's own TestCase needs."""
    ran = torch_project.call("shell", "m.yaml", "--", "python", "-c", PRINT_PYTHON)
    if ran.code:
        absent(f"torch cannot be installed: {ran.stderr}")
    return ran.stdout.strip()
