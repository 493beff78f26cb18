"""`lock`, and how a run keeps to the lock file."""

import hashlib
import json

import pytest

from support.locks import lock, only
from support.packages import make_wheel, write_index
from support.servers import file_server
from support.suites import PRINTS_TORCH


def test_a_lock_has_versions_and_hashes_and_no_place_of_this_machine(project, wheels, tmp_path):
    wheel = make_wheel(wheels, "torch", "2.8.0", requires=["helper"])
    make_wheel(wheels, "torch", "2.9.0")
    make_wheel(wheels, "helper", "1.0")
    make_wheel(project.path / "dist", "local", "3.0")
    project.matrix({"torch": "2.8.0", "packages": ["dist/local-3.0-py3-none-any.whl"]})
    packages = only(lock(project))["packages"]
    assert packages["torch"] == {
        "version": "2.8.0",
        "hashes": [hashlib.sha256(wheel.read_bytes()).hexdigest()],
    }
    assert packages["local"]["url"] == "dist/local-3.0-py3-none-any.whl"
    assert {"helper", "pytest"} <= packages.keys()
    assert str(tmp_path) not in (project.path / "m.lock").read_text()


def test_locking_for_another_system_keeps_this_one(project, wheels):
    make_wheel(wheels, "torch", "2.8.0", requires=["winonly; sys_platform == 'win32'"])
    make_wheel(wheels, "winonly", "1", tag="py3-none-win_amd64")
    make_wheel(wheels, "colorama", "1")
    project.matrix({"torch": "2.8.0"})
    lock(project, "--os", "windows")
    assert "not for linux" in project.run().stderr
    locks = lock(project)
    assert {key.split("-")[0]: "winonly" in each["packages"] for key, each in locks.items()} == {
        "windows": True,
        "linux": False,
    }


def test_run_keeps_to_the_lock_and_refuses_one_whose_inputs_changed(project, wheels):
    make_wheel(wheels, "torch", "2.8.0")
    make_wheel(wheels, "one", "1")
    project.write("t/test_a.py", PRINTS_TORCH)
    project.write("r.txt", "one")
    environment = {"torch": ">=2", "requirements": ["r.txt"]}
    project.matrix(environment)
    lock(project)
    make_wheel(wheels, "torch", "2.9.0")
    project.matrix(environment | {"env": {"A": "1"}})
    assert "2.8.0" in project.run().by_name("message")["test_it"]
    assert "2.9.0" in project.run("--update").by_name("message")["test_it"]
    project.write("r.txt", "one==1")
    ran = project.run()
    assert (ran.code, "`requirements` of e changed" in ran.stderr) == (2, True)


def test_a_wheel_that_is_not_the_locked_one_is_refused(project, wheels):
    make_wheel(wheels, "torch", "2.8.0", {"a.py": "1"})
    project.write("t/test_a.py", PRINTS_TORCH)
    project.matrix({"torch": "2.8.0"})
    lock(project)
    make_wheel(wheels, "torch", "2.8.0", {"a.py": "22"})
    project.use_empty_cache()
    ran = project.run()
    assert (ran.code, "Hash mismatch" in ran.said) == (3, True), ran


def test_credentials_and_passed_values_reach_no_file(project, wheels, repo, tmp_path):
    project.use_empty_cache()
    served = tmp_path / "served"
    make_wheel(served, "torch", "2.8.0")
    direct = make_wheel(served, "direct", "1").name
    write_index(served)
    repo.commit(
        {
            "test_a.py": "import os, torch, direct\ndef test_it():\n    print(os.environ['TOKEN'])\n    raise Exception(os.environ['TOKEN'])"
        }
    )
    repo.git("clone", "-q", "--bare", ".", str(served / "r.git"))
    repo.git("-C", str(served / "r.git"), "update-server-info")
    with file_server(served, login="me:hunter2-secret") as url:
        url = url.replace("//", "//me:hunter2-secret@")
        environment = {
            "torch": {"version": "2.8.0", "index": f"{url}/simple"},
            "packages": [f"{url}/{direct}"],
            "pass_env": ["TOK*"],
        }
        project.matrix(
            environment | {"sources": {"r": {"url": f"{url}/r.git"}}}, {"source": "r", "dir": "."}
        )
        lock(project)
        ran = project.run(env={"TOKEN": "passed-secret"})
    assert ran.by_name("message") == {"test_it": "Exception: ***"}
    files = [
        file
        for folder in (project.path, project.cache)
        for file in folder.rglob("*")
        if file.is_file()
    ]
    assert [file.name for file in files if b"-secret" in file.read_bytes()] == ["m.yaml"]
    assert "-secret" not in ran.said


@pytest.mark.parametrize(
    ("environment", "said"),
    [
        ({"torch": "one-1-py3-none-any.whl"}, "`torch` names a wheel of one"),
        ({"requirements": "r.txt"}, "r.txt:1: this URL has no valid host"),
    ],
)
def test_a_pin_that_cannot_be_meant_is_named(project, environment, said):
    project.write("r.txt", "-i https://me:pass/word@example.invalid/simple")
    project.matrix(environment)
    ran = project.call("lock", "m.yaml")
    assert (ran.code, said in ran.said, "pass/word" in ran.said) == (3, True, False), ran


def test_an_unknown_architecture_is_named(project):
    project.matrix()
    ran = project.call("lock", "m.yaml", "--arch", "x86")
    assert (ran.code, "--arch: expected x86_64 or aarch64" in ran.stderr) == (2, True), ran


def test_a_lock_that_lacks_a_cell_or_a_commit_is_refused(project, wheels, repo):
    repo.commit({"test_a.py": PRINTS_TORCH})
    project.matrix({"sources": {"r": {"url": str(repo.path)}}})
    (platform,) = lock(project)
    stored = json.loads((project.path / "m.lock").read_bytes())
    stored["cells"]["e"][platform]["lock"]["commits"] = {}
    for cells, words in (
        (stored["cells"], "a source of e is missing"),
        ({}, "no lock for the cell e"),
    ):
        project.write("m.lock", json.dumps(stored | {"cells": cells}))
        ran = project.run()
        assert (ran.code, words in ran.stderr) == (2, True), ran


def test_a_local_wheel_that_changed_after_the_lock_is_not_installed(project, wheels):
    make_wheel(project.path / "dist", "torch", "2.8.0")
    project.write("t/test_a.py", PRINTS_TORCH)
    project.matrix({"torch": {"wheel": "dist/torch-2.8.0-py3-none-any.whl"}})
    project.use_empty_cache()
    lock(project)
    make_wheel(project.path / "dist", "torch", "2.8.0", {"torch/more.py": ""})
    ran = project.run()
    assert (ran.code != 0, "orchestrate lock" in ran.said) == (True, True), ran
