"""When a venv is built, and which Python it gets."""

import shutil
import sys

import pytest

from support.packages import make_wheel, write_index
from support.servers import file_server
from support.suites import PASSES


@pytest.mark.parametrize("is_locked", [True, False])
def test_a_second_run_builds_nothing_and_needs_no_network(
    project, wheels, repo, tmp_path, is_locked
):
    project.use_empty_cache()
    make_wheel(tmp_path / "served", "torch", "2.8.0")
    write_index(tmp_path / "served")
    source = {
        "url": str(repo.path),
        "commit": repo.commit({"test_a.py": "import torch\n" + PASSES}),
    }
    with file_server(tmp_path / "served") as url:
        environment = {
            "torch": {"version": "2.8.0", "index": f"{url}/simple"},
            "sources": {"r": source},
        }
        project.matrix(environment, {"source": "r", "dir": "."})
        assert not is_locked or project.call("lock", "m.yaml").code == 0
        assert "building the environment" in project.run().stderr
    shutil.rmtree(repo.path)
    project.matrix(environment | {"env": {"NEW": "1"}}, {"source": "r", "dir": "."})
    for flags in ((), ("--offline",)):
        ran = project.run(*flags)
        assert (ran.code, "building" in ran.stderr) == (0, False), ran


def test_it_says_why_an_environment_is_built_again(project, wheels):
    project.use_empty_cache()
    project.write("t/test_a.py", "import lib\n" + PASSES)
    for version in "12":
        make_wheel(wheels, "lib", version)
        project.matrix({"packages": [f"lib=={version}"]})
        ran = project.run()
    assert "building the environment: lib 1 -> 2" in ran.stderr
    shutil.rmtree(next(project.cache.glob("environments/*/lib/*/site-packages/lib-2.dist-info")))
    ran = project.run()
    assert (ran.code, "was modified (lib 2 -> none)" in ran.stderr) == (0, True), ran


def test_two_runs_that_race_build_once(project, wheels):
    project.use_empty_cache()
    project.write("t/test_a.py", PASSES)
    project.matrix({})
    runs = [project.finish(each) for each in [project.start("run", "m.yaml") for _ in range(2)]]
    assert [ran.code for ran in runs] == [0, 0]
    assert sum("building the environment" in ran.stderr for ran in runs) == 1


def test_a_venv_gets_a_python_that_the_host_lacks(project, wheels, tmp_path):
    project.use_empty_cache()
    version = "3.12" if sys.version_info[:2] != (3, 12) else "3.11"
    project.write(
        "t/test_a.py",
        f"import sys\ndef test_it():\n    assert sys.version.startswith('{version}.')",
    )
    project.matrix({"python": version})
    without_pythons = {"PATH": str(tmp_path), "UV_PYTHON_INSTALL_DIR": str(tmp_path)}
    refused = project.run("--offline", env=without_pythons)
    assert (refused.code, f"this host has no Python {version}" in refused.stderr) == (3, True), (
        refused
    )
    ran = project.run(env=without_pythons)
    assert (ran.code, "is installed from conda-forge" in ran.stderr) == (0, True), ran
