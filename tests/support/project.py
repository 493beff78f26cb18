"""A user's folder, and the real `orchestrate` command run in it."""

import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
FAULTS = ROOT / "tests" / "workloads" / "faults"
THIS_PYTHON = {"kind": "existing", "interpreter": sys.executable}
TORCH = {"torch": "2.13.0", "packages": ["numpy", "expecttest"]}
# Without its bytecode, every call would compile the orchestrator anew.
_NOT_PASSED = ("PYTEST", "PYTHONDONTWRITEBYTECODE")


def absent(reason):
    """A missing component skips a test for users, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def read_results(folder):
    with open(Path(folder, "results.jsonl"), encoding="utf-8") as file:
        return [json.loads(line) for line in file]


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str
    folder: Path | None = None

    def __repr__(self):
        return f"exit {self.code}\n{self.said}"

    @property
    def said(self):
        return self.stdout + self.stderr

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def results(self):
        return read_results(self.folder)

    @property
    def record(self):
        return json.loads((self.folder / "run.json").read_bytes())

    def by_id(self, field=None, cell=None):
        results = [each for each in self.results if cell in (None, each["cell"])]
        assert len({each["id"] for each in results}) == len(results), "an id has two results"
        return {each["id"]: each[field] if field else each for each in results}

    def by_name(self, field=None, cell=None):
        return {id.partition("::")[2] or id: value for id, value in self.by_id(field, cell).items()}


class Project:
    def __init__(self, path, cache):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.variables = {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(_NOT_PASSED)
            },
            "ORCHESTRATOR_CACHE_DIR": str(cache),
            "ORCHESTRATOR_LEASE_DIR": str(path.parent / "leases"),
            "ORCHESTRATOR_KEY_FILE": str(cache.parent / "key"),
            "PYTHONUTF8": "1",
        }
        self._runs = 0

    @property
    def cache(self):
        return Path(self.variables["ORCHESTRATOR_CACHE_DIR"])

    def use_empty_cache(self, name="cache"):
        self.variables["ORCHESTRATOR_CACHE_DIR"] = str(self.path.parent / name)

    def write(self, name, content, executable=False):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = yaml.safe_dump(content, sort_keys=False)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
        if executable:
            path.chmod(0o755)
        return path

    def matrix(self, environment=THIS_PYTHON, suite=None, **top):
        """m.yaml, with the environment `e`, and the suite `s` in the folder t."""
        suites = {"s": {"dir": "t", **(suite or {})}}
        return self.write("m.yaml", {"environments": {"e": environment}, "suites": suites, **top})

    def start(self, *arguments, env=None, program=("-m", "orchestrator"), **options):
        return subprocess.Popen(
            [sys.executable, *program, *map(str, arguments)],
            cwd=self.path,
            env={**self.variables, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )

    def finish(self, process, folder=None, stdin=""):
        try:
            stdout, stderr = process.communicate(stdin, timeout=900)
        finally:
            process.kill()
        ran = Ran(process.returncode, stdout, stderr, folder and self.path / folder)
        assert "fault of the orchestrator" not in ran.said, ran
        return ran

    def call(self, *arguments, env=None, stdin="", folder=None):
        return self.finish(self.start(*arguments, env=env), folder, stdin)

    def run(self, *arguments, matrix="m.yaml", env=None):
        self._runs += 1
        out = f"run{self._runs}"
        return self.call("run", matrix, "--out", out, *arguments, env=env, folder=out)

    def run_after(self, code):
        """Runs m.yaml in a process that has first run this code."""
        program = ("-c", f"{code}; import orchestrator.__main__")
        return self.finish(self.start("run", "m.yaml", "--out", "out", program=program), "out")

    def resume(self, folder, *arguments):
        return self.call("resume", folder, *arguments, folder=folder)
