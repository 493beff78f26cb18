"""What a build shows while it runs."""

import re
from pathlib import Path

from orchestrator.provision.build_log import BuildLog

TOKEN = "s3cr3t-t0ken"
# Prints the token in two pieces, and fails once it is told to.
BUILD = """
import os, sys, time
token = os.environ["TOKEN"]
print("[3/8] Building a.o")
print("login:", token[:5], end="", flush=True)
time.sleep(0.1)
print(token[5:])
while not os.path.exists(sys.argv[1]):
    time.sleep(0.02)
sys.exit(f"refused {token}")
"""


def test_a_running_build_shows_its_step_and_its_log_without_secrets(project, wheels, repo):
    project.use_empty_cache()
    project.write("t/test_a.py", "def test_it(): pass")
    repo.commit({"pyproject.toml": "[build-system]\nrequires = []", "make.py": BUILD})
    source = {"url": str(repo.path), "build": ["python", "make.py", str(project.path / "go")]}
    project.matrix({"sources": {"r": source}, "pass_env": ["TOKEN"]})
    process = project.start("run", "m.yaml", "--out", "out", env={"TOKEN": TOKEN})
    try:
        said = ""
        while "login:" not in said:
            line = process.stderr.readline()
            assert line, said
            said += line
        log = Path(re.search("its log is (.*)", said)[1])
        assert re.search(r"building r for .* s: \[3/8\] login: \*\*\*\n", said)
        assert log.read_text() == "[3/8] Building a.o\nlogin: ***\n"
    finally:
        project.write("go", "")
        ran = project.finish(process)
    assert (ran.code, "refused ***" in ran.stderr, str(log) in ran.stderr) == (3, True, True), ran
    files = [*project.cache.rglob("*"), *project.path.rglob("*")]
    assert [f for f in files if f.is_file() and TOKEN.encode() in f.read_bytes()] == []


def test_output_may_be_cut_anywhere_and_need_not_be_text(tmp_path):
    with open(tmp_path / "log", "w", encoding="utf-8", newline="") as file:
        log = BuildLog(file)
        assert log.status == "no output yet"
        for byte in "[ 5%] ü\r[50%] b\r\n\n".encode() + b"\xff end":
            log.write(bytes([byte]))
        assert log.status == "[50%] b"
        log.finish()
    assert (tmp_path / "log").read_bytes().decode() == "[ 5%] ü\n[50%] b\n\n\ufffd end\n"
    assert log.status == "[50%] \ufffd end"
