"""Locking each source to a full commit."""

import pytest

from support.locks import lock, only
from support.packages import Repo, make_wheel
from support.servers import file_server


def test_every_kind_of_revision_becomes_a_full_commit(project, wheels, repo, tmp_path):
    ops = Repo(tmp_path / "ops")
    pinned = ops.commit({"a": "1"})
    ops.commit({"a": "2"})
    first = repo.commit({"third_party/xpu.txt": f"{pinned}\n"})
    repo.git("tag", "-a", "v1", "-m", "annotated")
    second = repo.commit({"third_party/xpu.txt": "other"})
    tip = repo.commit({})
    make_wheel(wheels, "torch", "2.8.0", {"torch/version.py": f"git_version = '{first}'\n"})
    url = str(repo.path)
    sources = {
        "ops": {"url": str(ops.path), "commit_from": "pytorch/third_party/xpu.txt"},
        "pytorch": {"url": url, "commit_from": "wheel"},
        **{
            name: {"url": url, "commit": commit}
            for name, commit in {
                "tag": "v1",
                "short": second[:7],
                "branch": "main",
                "default": None,
            }.items()
        },
    }
    project.matrix({"torch": "2.8.0", "sources": sources})
    assert only(lock(project))["commits"] == {
        "ops": pinned,
        "pytorch": first,
        "tag": first,
        "short": second,
        "branch": tip,
        "default": tip,
    }


@pytest.mark.parametrize("revision", ["no-such-branch", "abcdef1", "1" * 40])
def test_an_unknown_commit_is_named(project, wheels, repo, revision):
    repo.commit({})
    project.matrix({"sources": {"r": {"url": str(repo.path), "commit": revision}}})
    ran = project.call("lock", "m.yaml")
    assert ran.code == 3
    assert f"has no commit, tag or branch '{revision}'" in ran.stderr


def test_only_a_passing_fault_is_tried_again(project, wheels, repo):
    commit = repo.commit({"a": ""})
    repo.git("update-server-info")
    with file_server(repo.path, failures=2) as url:
        project.matrix({"sources": {"r": {"url": f"{url}/.git", "commit": "main"}}})
        assert only(lock(project))["commits"] == {"r": commit}
    with file_server(repo.path, requests=(requests := [])) as url:
        project.matrix({"sources": {"r": {"url": f"{url}/absent", "commit": "main"}}})
        assert project.call("lock", "m.yaml").code == 3
    assert len(requests) == 1
