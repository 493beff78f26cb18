"""Whether the nodes of a cluster can share a cache."""

from pathlib import Path

import pytest

from orchestrator.errors import SetupError
from orchestrator.fleet.slurm import check_locking


def test_a_cache_whose_locks_other_nodes_cannot_see_is_refused():
    mounts = {"/": "rw", "/shared": "rw,localflock", "/shared/nfs": "rw,local_lock=none"}
    check_locking(Path("/shared/nfs/cache"), mounts)
    check_locking(Path("/shared-not/cache"), mounts)
    with pytest.raises(SetupError, match="lies on /shared, where `localflock`"):
        check_locking(Path("/shared/cache"), mounts)
