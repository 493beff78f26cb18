"""The `command` of an entry of `expectations`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.model.expectations import ExpectationSource
from orchestrator.system.validation import validate
from support.packages import Repo
from support.project import THIS_PYTHON
from support.reproducers import reproducer

TESTS = "def test_a(): assert 0\ndef test_b(): assert 0\ndef test_c(): pass\n"


def test_printed_ids_are_skipped_or_known_and_shards_agree_on_them(project, tmp_path):
    source = Repo(tmp_path / "source")
    source.commit({"t/test_a.py": TESTS, "known.txt": "test_a.py::test_b"})
    project.write("t/empty", "")
    script = """
        #!/bin/sh
        echo ran >> trace; echo a remark >&2
        printf 'test_a.py::test_a\\r\\nother.py::test_z\\n' | sort $ORDER
    """
    project.write("my list.sh", script, executable=True)
    entries = [
        {"command": ["./my list.sh"]},
        {"command": "cat '{source}/known.txt' | sort", "expect": "fail"},
        {"command": "exit 1", "when": {"os": "macos"}},
    ]
    sources = {"p": {"url": str(source.path), "commit": "main"}}
    project.matrix(
        THIS_PYTHON | {"sources": sources, "pass_env": "ORDER"},
        {"source": "p", "expectations": entries},
    )
    project.run("--shard", "1/2")
    project.run("--shard", "2/2", env={"ORDER": "-r"})
    merged = project.call("merge", "run1", "run2", "--out", "all", folder="all")
    assert merged.code == 0, merged
    assert {
        name: (each["outcome"], each["verdict"]) for name, each in merged.by_name().items()
    } == {
        "test_a": ("skipped", "ok"),
        "test_b": ("failed", "known"),
        "test_c": ("passed", "ok"),
    }
    assert merged.by_name("rule")["test_a"] == "$(./my list.sh):2"
    assert (project.path / "trace").read_text() == "ran\n" * 2


def test_a_command_that_fails_hangs_or_prints_prose_leaves_its_suite_incomplete(project):
    project.write("t/test_a.py", "def test_a(): pass")
    commands = {
        "no such list": "echo test_a.py::test_x; echo no such list $GITHUB_TOKEN >&2; exit 1",
        "no answer in 1 s": [sys.executable, "-c", "import time; time.sleep(600)"],
        "expected a test id": "echo Usage: list FILE",
        "cannot start": ["./absent"],
    }
    suites = {
        f"s{at}": {"dir": "t", "timeout": 1 if at == 1 else 60, "expectations": [{"command": each}]}
        for at, each in enumerate(commands.values())
    }
    project.matrix(suites=suites)
    ran = project.run(env={"GITHUB_TOKEN": "ghp_hush0123456789"})
    assert "hush" not in ran.said
    assert ran.code == 3 and all(said in ran.said for said in commands), ran
    assert "passed" not in {each["outcome"] for each in ran.results}


def test_a_command_gets_its_secret_and_no_file_does(project):
    project.write("t/test_a.py", "def test_a(): assert 0\ndef test_b(): pass")
    check = "import sys; assert sys.argv[1][::-1].endswith('drow-hsuh:em//:sptth'); print('test_a.py::test_a')"
    command = [sys.executable, "-c", check, "https://me:hush-word@lists.invalid/"]
    project.matrix(suite={"expectations": [{"command": command}]})
    ran = project.run()
    assert ran.by_name("outcome") == {"test_a": "skipped", "test_b": "passed"}, ran
    files = filter(Path.is_file, ran.folder.rglob("*"))
    assert not [file for file in files if b"hush" in file.read_bytes()]


def test_a_strangers_command_runs_only_with_consent(project):
    project.write("t/test_a.py", TESTS)
    line = f"touch '{(trace := project.path / 'trace')}'"
    suite = {"dir": str(project.path / "t"), "expectations": [{"command": line}]}
    environment = THIS_PYTHON | {"sources": {}, "torch": None}
    tree = reproducer({"environment": environment, "suite": suite}).stored()
    project.write("x.json", json.dumps(tree))

    def check_refuses(*arguments):
        ran = project.call(*arguments)
        assert (ran.code, trace.exists()) == (2, False), ran
        assert f"the command of `expectations`: {line}" in ran.stderr, ran

    check_refuses("repro", "x.json")
    project.call("repro", "x.json", "--trust", "--out", "theirs")
    trace.unlink()
    project.variables["ORCHESTRATOR_KEY_FILE"] = str(project.path / "key of another user")
    for name in ("journal", "expectations"):
        shutil.rmtree(project.path / "theirs" / name)
    check_refuses("resume", "theirs")


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"command": "a", "file": "b"}, "give exactly one"),
        ({"command": []}, "is empty"),
        ({"command": "a", "section": "b"}, "together with `file`"),
        ({"command": "a", "format": "cases"}, "can only be `node-ids`"),
        ({"file": "a", "issues": [1]}, "those two keys need `github`"),
    ],
)
def test_keys_that_would_have_no_effect_are_refused(entry, said):
    with pytest.raises(InputError, match=said):
        validate(ExpectationSource, entry, "m.yaml")
