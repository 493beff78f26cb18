"""Conda environments, from a channel of the tests' own."""

import hashlib
import io
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from support.servers import file_server

pytestmark = pytest.mark.slow


def write_channel(folder, files):
    """A channel with the one package `extra`."""
    index = {"name": "extra", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    index |= {"noarch": "generic", "depends": []}
    info = {"info/index.json": json.dumps(index), "info/files": "\n".join(files)}
    (folder / "noarch").mkdir(parents=True)
    with tarfile.open(package := folder / "noarch" / "extra-1-0.tar.bz2", "w:bz2") as archive:
        for name, text in (files | info).items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    index["sha256"] = hashlib.sha256(package.read_bytes()).hexdigest()
    (folder / "noarch" / "repodata.json").write_text(
        json.dumps({"packages": {package.name: index}})
    )


def test_a_private_package_is_locked_activated_and_kept_without_its_login(
    project, wheels, tmp_path
):
    files = {
        "etc/conda/activate.d/extra.sh": 'export FROM_SCRIPT="$CONDA_PREFIX"; [ -n "" ] && echo',
        "etc/conda/env_vars.d/extra.json": '{"FROM_FILE": "set"}',
    }
    write_channel(tmp_path / "served" / "private", files)
    project.write("t/test_a.py", "")
    check = "import os, sys; print(os.environ['FROM_SCRIPT'] == sys.prefix, os.environ['FROM_FILE'], sys.prefix)"
    with file_server(tmp_path / "served", login="me:open sesame") as url:
        channel = url.replace("://", "://me:open%20sesame@") + "/private"
        project.matrix(
            {"kind": "conda", "conda_packages": ["extra"], "channels": [channel, "conda-forge"]}
        )
        assert (locked := project.call("lock", "m.yaml")).code == 0, locked
        ran = project.call("shell", "m.yaml", "--", "python", "-c", check)
    assert ran.stdout.startswith("True set "), ran
    lock, prefix = (project.path / "m.lock").read_text(), Path(ran.stdout[9:].strip())
    assert lock.count("://") == 1 and f"{url}/private" in lock
    records = [file.read_text() for file in prefix.glob("conda-meta/*.json")]
    assert "sesame" not in "".join([lock, *records])
    shutil.rmtree(prefix)
    again = project.call("shell", "m.yaml", "--offline", "--", "python", "-c", check)
    assert (again.stdout, "building the environment" in again.stderr) == (ran.stdout, True), again


def test_a_package_that_no_channel_has_is_named(project, wheels, tmp_path):
    write_channel(tmp_path / "channel", {})
    project.write("t/test_a.py", "")
    project.matrix({"kind": "conda", "python": "3.99", "channels": [str(tmp_path / "channel")]})
    ran = project.run()
    assert (ran.code, "python 3.99" in ran.stderr, "Check `python`" in ran.stderr) == (
        3,
        True,
        True,
    ), ran
