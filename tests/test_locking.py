import hashlib
import json
import shutil

import pytest

from support.packages import Repo, make_wheel, write_index
from support.servers import file_server

PRINTS_TORCH = "def test_it():\n    import torch\n    assert not torch.__version__\n"


def lock(project, *arguments):
    ran = project.call("lock", "m.yaml", *arguments)
    assert ran.code == 0, ran
    entries = json.loads((project.path / "m.lock").read_text())["cells"]["e"]
    return {platform: entry["lock"] for platform, entry in entries.items()}


def only(locks):
    (each,) = locks.values()
    return each


def versions(locks):
    return {name: each["version"] for name, each in only(locks)["packages"].items()}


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


def test_a_named_index_serves_the_torch_family_and_cannot_be_shadowed(project, wheels, tmp_path):
    named = tmp_path / "named"
    make_wheel(named, "torch", "2.8.0+xpu", requires=["triton-xpu", "helper", "vendor-runtime"])
    for name, version in (("triton-xpu", "3.4.0"), ("vendor-runtime", "1.0")):
        make_wheel(named, name, version)
    for name, version in (("torch", "2.8.0+zzz"), ("triton-xpu", "9.0"), ("helper", "2.0")):
        make_wheel(wheels, name, version)
    write_index(named)
    project.write("t/test_a.py", PRINTS_TORCH)
    with file_server(named) as url:
        project.matrix({"torch": {"version": "2.8.0", "index": f"{url}/simple"}})
        locked = lock(project)
        ran = project.run()
    assert (
        versions(locked).items()
        >= {"torch": "2.8.0+xpu", "triton-xpu": "3.4.0", "helper": "2.0"}.items()
    )
    assert {name for name, each in only(locked)["packages"].items() if "index" in each} == {
        "torch",
        "triton-xpu",
        "vendor-runtime",
    }
    assert "2.8.0+xpu" in ran.by_name("message")["test_it"]


def test_other_packages_do_not_come_from_the_named_index(project, wheels, tmp_path):
    make_wheel(tmp_path / "named", "torch", "2.8.0", requires=["helper"])
    make_wheel(tmp_path / "named", "helper", "9.0")
    make_wheel(wheels, "helper", "1.0")
    project.matrix({"torch": {"version": "2.8.0", "index": str(write_index(tmp_path / "named"))}})
    assert versions(lock(project))["helper"] == "1.0"


def test_nightly_is_the_newest_and_its_wheel_outlives_the_index(project, wheels, tmp_path):
    project.use_empty_cache()
    named = tmp_path / "named"
    for day in ("01", "02"):
        make_wheel(named, "torch", f"2.9.0.dev202601{day}+cpu", requires=["triton==3.4"])
    for version in ("3.4", "3.5"):
        make_wheel(named, "triton", version)
    project.write("t/test_a.py", PRINTS_TORCH)
    project.matrix(
        {"torch": {"version": "nightly", "index": str(write_index(named))}, "triton": "triton==3.5"}
    )
    assert (
        versions(lock(project)).items()
        >= {"torch": "2.9.0.dev20260102+cpu", "triton": "3.5"}.items()
    )
    assert project.run().code == 1
    shutil.rmtree(named)
    shutil.rmtree(project.cache / "environments")
    stored = project.path / "m.lock"
    stored.write_text(
        json.dumps(
            json.loads(
                stored.read_text(),
                object_hook=lambda tree: tree | ({"made": "2020-01-01"} if "made" in tree else {}),
            )
        )
    )
    ran = project.run()
    assert "dev20260102" in ran.by_name("message")["test_it"]
    assert "days old" in ran.stderr


def test_requirement_files_are_read_with_includes_constraints_and_exclusions(project, wheels, repo):
    for name, version in (("one", "1"), ("one", "2"), ("two", "1"), ("mkl", "1"), ("mkl", "2")):
        make_wheel(wheels, name, version)
    make_wheel(wheels, "torch", "2.8.0", requires=["mkl==2"])
    repo.commit(
        {
            "ci/r.txt": "one \\\n  --hash=sha256:00\nmkl==1\nmkl-static\n-r more.txt\n-c ../c.txt\n",
            "ci/more.txt": "two  # why",
            "c.txt": "one<2",
        }
    )
    project.write("r.txt", "absent ; python_version < '3'\r\n".encode("utf-8-sig"))
    sources = {"r": {"url": str(repo.path)}}
    project.matrix(
        {
            "torch": "2.8.0",
            "sources": sources,
            "requirements": ["r/ci/r.txt", "r.txt"],
            "exclude_packages": ["mkl*"],
        }
    )
    assert versions(lock(project)).items() >= {"one": "1", "two": "1", "mkl": "2"}.items()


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


def test_pips_config_file_is_honoured_and_its_index_stays_out_of_the_lock(
    project, wheels, tmp_path
):
    make_wheel(tmp_path / "mirror", "torch", "2.8.0")
    write_index(tmp_path / "mirror")
    del project.variables["PIP_NO_INDEX"]
    with file_server(tmp_path / "mirror") as url:
        project.variables["PIP_CONFIG_FILE"] = str(
            project.write("pip.conf", f"[global]\nindex-url = {url}/simple")
        )
        project.matrix({"torch": "2.8.0"})
        assert versions(lock(project))["torch"] == "2.8.0"
    assert "127.0.0.1" not in (project.path / "m.lock").read_text()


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


def test_a_last_line_that_continues_and_a_folder_with_a_hash_lose_no_package(project, wheels):
    make_wheel(wheels, "one", "1")
    make_wheel(project.path / "build#7", "two", "2")
    project.write("r.txt", "one==1 \\")
    project.write("t/test_a.py", "import one, two\ndef test_it(): pass")
    project.matrix({"requirements": "r.txt", "packages": "build#7/two-2-py3-none-any.whl"})
    assert versions(lock(project)).items() >= {"one": "1", "two": "2"}.items()
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("environment", "said"),
    [
        ({"torch": "one-1-py3-none-any.whl"}, "`torch` is a wheel of one"),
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
