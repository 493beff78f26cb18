"""No file that the product writes holds a secret, wherever the matrix has put it."""

import gzip
import json
import shutil
import tarfile
from urllib.parse import quote

import pytest

from orchestrator.runs.folder import RunFolder
from support.packages import make_wheel, write_index
from support.project import THIS_PYTHON
from support.servers import file_server
from support.sources import BUILDABLE

# No file may hold `hush`, which every spelling of these does.
TOKEN, PASSWORD = "hush+token=", "hush%40word"
ENCODED = quote(TOKEN, safe="")
DATABASE = f"postgres://me:{PASSWORD}@db.invalid/a?key={ENCODED}"
SUITE = """
    import os, urllib.parse, built, direct, from_file, indexed, sdist, torch, whole
    def test_it():
        seen = [os.environ[name] for name in ("OF_BACKEND", "OF_CELL", "OF_SUITE", "OF_FILE")]
        token = os.environ["TOKEN"]
        assert all(each[::-1].endswith("@drow04%hsuh:em//:sergtsop") for each in seen)
        assert all(urllib.parse.unquote(each).endswith(token) for each in seen)
        print(seen, urllib.parse.quote(token, safe=""), urllib.parse.unquote(seen[0]))
        raise Exception(f"all arrived: {seen[0]}")
    """
SDIST = {
    "pyproject.toml": BUILDABLE["pyproject.toml"],
    "backend.py": BUILDABLE["backend.py"].replace("built", "sdist"),
    "inner/value": "a",
}


def leaks(project, *inputs):
    def content(file):
        return gzip.decompress(file.read_bytes()) if file.match("*.json.gz") else file.read_bytes()

    files = (file for top in (project.path, project.cache) for file in top.rglob("*"))
    return [
        file
        for file in files
        if "hush" in file.name
        or (file.is_file() and file.name not in inputs and b"hush" in content(file))
    ]


def serve_packages(project, served, repo):
    for name in ("torch", "direct", "from_file", "indexed", "whole"):
        make_wheel(served, name, "1")
    write_index(served)
    for name, text in SDIST.items():
        project.write(served / "tree" / name, text)
    with tarfile.open(served / "sdist-1.tar.gz", "w:gz") as archive:
        archive.add(served / "tree", "sdist-1")
    repo.commit(BUILDABLE | {"inner/value": "a"})
    repo.git("clone", "-q", "--bare", ".", str(served / "r.git"))
    repo.git("-C", str(served / "r.git"), "update-server-info")
    (served / TOKEN).symlink_to(served)


def test_secrets_arrive_everywhere_and_are_written_nowhere(project, wheels, repo, tmp_path):
    project.use_empty_cache()
    serve_packages(project, tmp_path / "served", repo)
    project.write("t/test_a.py", SUITE)
    same = ["sh", "-c", 'test "$0" = "$TOKEN" && echo "$0 $1"', TOKEN, DATABASE]
    build = "mkdir dist; python -c 'import backend; backend.build_wheel(\"dist\")'"
    with (
        file_server(tmp_path / "served") as public,
        file_server(tmp_path / "served", login="me:hush@word") as private,
    ):
        private = private.replace("//", f"//me:{PASSWORD}@")
        project.variables |= {"TOKEN": TOKEN, "WHEEL": f"{public}/whole-1-py3-none-any.whl?hush=1"}
        project.write(
            "r.txt",
            f"""
            --extra-index-url {public}/${{TOKEN}}/simple
            indexed
            from_file @ {private}/from_file-1-py3-none-any.whl?key=${{TOKEN}}
            sdist @ {public}/${{TOKEN}}/sdist-1.tar.gz
            ${{WHEEL}}
            """,
        )
        source = {"url": f"{private}/{ENCODED}/r.git", "build": f"echo '{DATABASE}'; {build}"}
        environment = {
            "backend": "toy",
            "torch": {"version": "1", "index": f"{private}/{ENCODED}/simple"},
            "packages": [f"{public}/direct-1-py3-none-any.whl?key={ENCODED}"],
            "requirements": ["r.txt"],
            "sources": {"r": source},
            "env": {"OF_CELL": DATABASE},
            "pass_env": ["TOKEN", "WHEEL"],
        }
        in_file = {"test_a.py": {"env": {"OF_FILE": DATABASE}}}
        matrix = {
            "environments": {"e": environment},
            "axes": {"env.MIRROR": [f"{private}/{TOKEN}"]},
            "backends": {"toy": {"env": {"OF_BACKEND": DATABASE}, "driver": same}},
            "suites": {
                "s": {"dir": "t", "env": {"OF_SUITE": DATABASE}, "files": in_file},
                "c": {"dir": "t", "runner": "command", "command": same[:3], "args": same[3:]},
            },
        }
        project.write("m.yaml", matrix)
        said = [project.call("lock", "m.yaml"), project.call("plan", "m.yaml")]
        said.append(ran := project.run())
    assert [each.code for each in said] == [0, 0, 1], said
    assert ran.by_name("outcome") == {"test_it": "failed", "c": "passed"}, ran
    assert ran.by_name("message")["test_it"].startswith("Exception: all arrived")
    shutil.rmtree(ran.folder / "journal")
    said += [project.resume("run1"), project.call("issue", "run1")]
    said.append(project.call("repro", "run1", "--no-run", "--save", "saved.json"))
    assert [each.code for each in said[3:]] == [1, 0, 0], said
    assert ran.by_name("message")["test_it"].startswith("Exception: all arrived")
    assert [each for each in said if "hush" in each.said] == []
    assert leaks(project, "m.yaml", "r.txt") == []


@pytest.mark.slow
def test_a_secret_that_is_needed_again_is_named_if_it_is_missing(project, monkeypatch):
    project.use_empty_cache()  # `leaks` reads all of it, and the shared one may hold torch
    project.write("t/test_a.py", "import os\ndef test_it(): assert len(os.environ['A']) == 0")
    project.matrix(THIS_PYTHON | {"env": {"A": DATABASE}, "pass_env": "TOKEN"})
    token, login = {"TOKEN": TOKEN}, ["--env", f"B=postgres://me:{PASSWORD}@db.invalid"]
    ran = project.run(env=token)
    assert f"assert {len(DATABASE)} == 0" in ran.by_name("message")["test_it"]
    # As the first release recorded it.
    record = ran.record
    record["cells"]["e"]["spec"]["env"]["A"] = DATABASE
    project.write("run1/run.json", json.dumps(record))
    project.call("repro", "run1", "--no-run", "--save", "saved.json", env=token)
    monkeypatch.setenv("TOKEN", TOKEN)
    RunFolder.open(ran.folder).update()
    assert leaks(project, "m.yaml") == []
    (project.path / "m.yaml").unlink()
    shutil.rmtree(ran.folder / "journal")
    lacks_login = project.call("resume", "run1", env=token)
    assert (lacks_login.code, "the login for db.invalid is missing" in lacks_login.said) == (
        3,
        True,
    )
    lacks_token = project.call("repro", "saved.json", "--trust", *login)
    assert "the variable TOKEN is missing" in lacks_token.said, lacks_token
    whole = project.call("repro", "saved.json", "--trust", *login, env=token)
    assert (whole.code, "Reproduced" in whole.stdout) == (1, True), whole
    assert leaks(project) == []


def test_a_secret_that_is_escaped_or_cut_in_two_is_written_nowhere(project):
    project.write(
        "t/test_a.py",
        """
        import os, unittest, pytest
        SECRET = os.environ["TOKEN"]
        @pytest.mark.parametrize("value", [SECRET, SECRET.encode(), repr(SECRET)])
        def test_id(value): pass
        @pytest.mark.parametrize("padding", range(0, 50, 7))
        def test_cut(padding):
            print("x" * padding + SECRET * 2000 + "x" * padding, end="")
            raise Exception("x" * padding + SECRET * 2000)
        def test_crash():
            print(SECRET * 2000)
            os.abort()
        def test_shortened_by_pytest():
            assert [SECRET * 20] is None
        def test_shortened_by_unittest():
            unittest.TestCase().assertEqual(SECRET * 9, None or 1)
        """,
    )
    project.matrix(THIS_PYTHON | {"pass_env": ["TOKEN"]})
    ran = project.run(env={"TOKEN": "hush1hush2hush\\\\hush\u00fchush3hush4hush5hush"})
    assert (ran.code, len(ran.by_id()), "hush" in ran.said) == (1, 14, False), ran
    assert leaks(project) == []
