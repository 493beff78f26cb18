"""A full disk: the error names it, and the cache heals."""

import errno
import os
import resource
import subprocess
import sys

import pytest

from orchestrator.errors import FullDiskError, SetupError
from orchestrator.model.environment import AGENT
from orchestrator.system.full_disk import naming_full_disk
from support.suites import PASSES

# The second is imported by a process that the agent has no part in.
IMPORTS = """
    import subprocess, sys, helper
    def test_it():
        subprocess.run([sys.executable, "-c", "import childs_helper"], check=True)
    """


def cut(project, *modules):
    for module in modules:
        (file,) = project.cache.glob(f"bytecode/**/{module}.cpython-*.pyc")
        os.truncate(file, file.stat().st_size // 2)


@pytest.mark.slow
def test_cut_bytecode_fails_neither_python_nor_a_test(project):
    project.use_empty_cache()
    project.write("t/test_a.py", IMPORTS)
    for name in ("helper", "childs_helper"):
        project.write(f"t/{name}.py", "VALUE = 1")
    project.matrix()
    assert project.run().code == 0
    cut(project, "helper", "childs_helper", "encodings/aliases", "cut_bytecode", "_pytest/main")
    ran = project.run()
    assert (ran.code, ran.by_name("outcome")) == (0, {"test_it": "passed"}), ran


def test_the_agent_keeps_no_bytecode_that_was_cut_as_it_was_written(project):
    project.write("small.py", "A = 1")
    project.write("large.py", f"A = '{'a' * 300_000}'")
    reading, writing = os.pipe()
    with open(reading, "rb") as held, open(writing, "wb"):
        subprocess.run(
            [sys.executable, str(AGENT), "compile_ahead", "large", "small"],
            env={"PYTHONPATH": str(project.path), "PYTHONPYCACHEPREFIX": str(project.path / "c")},
            stdin=held,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
            check=True,
        )
    kept = (project.path / "c" / project.path.relative_to("/")).iterdir()
    assert [file.name.partition(".")[0] for file in kept] == ["small"]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.call(["mount", "-t", "tmpfs", "-o", "size=700k", "tmpfs", disk]):
        pytest.skip("this user may not mount a file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_the_first_error_names_the_full_disk_and_python_runs_once_there_is_room(
    project, small_disk
):
    project.use_empty_cache("disk/cache")
    project.write("t/test_a.py", PASSES)
    project.matrix()
    ran = project.run()
    assert (ran.code, f"the disk {small_disk} is full" in ran.stderr.splitlines()[0]) == (3, True)
    assert (ran.folder / "report.html").exists(), ran
    subprocess.run(["mount", "-o", "remount,size=100m", small_disk], check=True)
    assert project.call("shell", "m.yaml", "--", "python", "-c", "import json").code == 0


def test_a_disk_is_named_although_the_program_that_filled_it_has_cleaned_up(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(tmp_path))
    no_room = os.strerror(errno.ENOSPC)
    for error in (SetupError(f"cannot write {tmp_path}/x: {no_room}"), OSError(errno.EDQUOT, "")):
        with (
            pytest.raises(FullDiskError, match=f"contains the cache {tmp_path}"),
            naming_full_disk(),
        ):
            raise error
    for error in (SetupError("no compiler"), SetupError(f"write /var/lib/docker/x: {no_room}")):
        with pytest.raises(SetupError) as raised, naming_full_disk():
            raise error
        assert raised.value is error
