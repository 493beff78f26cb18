"""A new environment kind and a new runner each take one file and one line of registration."""

import json
import shutil

import pytest

from support.project import ROOT

EXTENSIONS = ROOT / "tests" / "workloads" / "extensions"
SCRIPT = """
    import pathlib, sys

    stamp = pathlib.Path(sys.prefix, "stamp").read_text()
    pathlib.Path(sys.argv[1]).write_text(f"ok 1 stamp-of-{stamp}\\nnot ok 2 broken\\n")
"""


def add(package, table, name):
    shutil.copy(EXTENSIONS / f"{name}.py", package)
    registry = package / "__init__.py"
    before, opening, after = registry.read_text().partition(f"{table} = {{\n")
    assert opening
    registry.write_text(f'{before}{opening}    "{name}": "{name}",\n{after}')


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A folder with a copy of the package that has both."""
    top = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "orchestrator", top / "orchestrator")
    add(top / "orchestrator" / "provision" / "kinds", "KINDS", "stamped")
    add(top / "orchestrator" / "execution" / "runners", "RUNNERS", "tap")
    return top


@pytest.fixture
def toys(project, extended):
    project.variables["PYTHONPATH"] = str(extended)
    project.write("t/check.py", SCRIPT)
    project.matrix({"kind": "stamped"}, {"runner": "tap", "tests": ["check.py"]})
    return project


def test_a_matrix_is_locked_run_reported_and_reproduced_with_them(toys):
    assert toys.call("doctor", "m.yaml").code == 0
    assert toys.call("lock", "m.yaml").code == 0
    ran = toys.run()
    assert ran.code == 1, ran
    assert ran.by_id("verdict") == {"check.py::stamp-of-e": "ok", "check.py::broken": "new"}
    again = toys.call("repro", ran.folder)
    assert (again.code, "Reproduced" in again.stdout) == (1, True), again
    steps = toys.call("issue", ran.folder).stdout
    assert "echo by hand > env/stamp\n" in steps and "python check.py check.py.tap\n" in steps


def test_the_schema_and_the_checks_of_a_matrix_know_them(toys):
    models = json.loads(toys.call("schema").stdout)["$defs"]
    assert "stamped" in models["EnvironmentEntry"]["properties"]["kind"]["enum"]
    assert "tap" in models["Suite"]["properties"]["runner"]["enum"]
    for environment, suite, cause in (
        ({"kind": "stampd"}, {}, "Did you mean 'stamped'?"),
        ({"kind": "stamped", "python": "3.12"}, {}, "`kind: stamped` takes no `python`"),
        (
            {"kind": "stamped", "image": "a"},
            {},
            "image: this key has no effect with `kind: stamped`",
        ),
        ({}, {"runner": "tapp"}, "Did you mean 'tap'?"),
        ({}, {"runner": "tap"}, "`runner: tap` needs `tests`"),
        ({}, {"runner": "tap", "tests": "a", "preload": "b"}, "`preload` needs `runner: pytest`"),
    ):
        toys.matrix(environment, suite)
        listed = toys.call("list", "m.yaml")
        assert (listed.code, cause in listed.stderr) == (2, True), listed
