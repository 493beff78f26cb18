"""The program itself: its version, its schema, flags that it refuses, and its own faults."""

import json
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from orchestrator.main import COMMAND_GROUPS
from support.suites import PASSES


def test_the_version_and_the_schema(project):
    assert project.call("--version").stdout == version("torch-test-orchestrator") + "\n"
    assert "environments" in json.loads(project.call("schema").stdout)["properties"]


@pytest.mark.parametrize("columns", ["50", "80"])
def test_the_help_groups_the_commands_by_task_and_cuts_no_description(project, columns):
    project.variables["COLUMNS"] = columns
    sections = dict(re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", project.call("--help").stdout))
    del sections["Options"]
    assert list(sections) == list(COMMAND_GROUPS)
    for heading, text in sections.items():
        rows = dict(re.findall(r"(?m)^  (\w+) +(.*(?:\n   .*)*)", text))
        assert tuple(rows) == COMMAND_GROUPS[heading]
        assert all(re.search(r"[^.]\.$", each) for each in rows.values()), text


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run m.yaml --cell f", "'f'"),
        ("run m.yaml --suite z", "no selected cell has the suite 'z'"),
        ("run m.yaml --lock m.lock --update", "cannot be used together"),
        ("compare absent other", "absent: there is no such file or folder"),
        ("compare a b --json --markdown", "cannot be used together"),
        ("cache prune", "Give --older-than or --max-size"),
        ("cache prune --older-than soon", "'soon'"),
        ("cache prune --older-than 30", "30d"),
        ("cache prune --max-size much", "'much'"),
        ("init --backend xpux", "'xpu'"),
        ("init --backend rocm", "--index"),
        ("skips audit m.yaml", "nothing to audit"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(project, line, words):
    project.matrix()
    ran = project.call(*line.split())
    assert (ran.code, words in ran.stderr) == (2, True), ran


def test_a_fault_of_the_orchestrator_reads_as_incomplete_and_can_be_resumed(project):
    project.write("t/test_a.py", PASSES)
    project.matrix()
    program = (
        "from orchestrator.runs.journal import JournalWriter; JournalWriter.attempted = None\n"
        "from orchestrator.main import main; main()"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program, "run", "m.yaml", "--out", "out"],
        cwd=project.path,
        env=project.variables,
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, "a fault of the orchestrator" in ran.stderr) == (3, True), ran
    resumed = project.resume("out")
    assert (resumed.code, list(resumed.by_id("outcome").values())) == (0, ["passed"])
