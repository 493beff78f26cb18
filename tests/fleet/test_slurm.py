"""Whether the nodes of a cluster can share a cache."""

import os
from pathlib import Path

import pytest

from orchestrator.errors import SetupError
from orchestrator.fleet.slurm import check_locking, submit
from orchestrator.pipeline.matrices import open_matrix


def test_a_cache_whose_locks_other_nodes_cannot_see_is_refused():
    mounts = {"/": "rw", "/shared": "rw,localflock", "/shared/nfs": "rw,local_lock=none"}
    check_locking(Path("/shared/nfs/cache"), mounts)
    check_locking(Path("/shared-not/cache"), mounts)
    with pytest.raises(SetupError, match="is on /shared, where the mount option `localflock`"):
        check_locking(Path("/shared/cache"), mounts)


def test_an_option_with_a_secret_goes_to_sbatch_and_not_into_the_script(project, monkeypatch):
    for name in ("sbatch", "srun"):
        script = '#!/bin/sh\necho "$1" > "$0.first"; echo Submitted batch job 7'
        project.write(f"bin/{name}", script, executable=True)
    monkeypatch.setenv("PATH", f"{project.path / 'bin'}:{os.defpath}")
    export = "ALL,PROXY=http://me:open-sesame@proxy.invalid"
    (cell,) = open_matrix(project.matrix({"slurm": {"export": export, "time": "9"}})).cells
    assert submit("job", cell, ["resume"], project.path / "logs") == "7"
    assert (project.path / "bin" / "sbatch.first").read_text() == f"--export={export}\n"
    kept = b"".join(file.read_bytes() for file in (project.path / "logs").iterdir())
    assert (b"#SBATCH --time=9" in kept, b"sesame" in kept) == (True, False)
