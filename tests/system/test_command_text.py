"""Quoting a command for bash and for cmd."""

import json
import subprocess
import sys

import pytest

from orchestrator.system.command_text import command
from support.hostile import TEXTS


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_a_shell_reads_a_command_back_exactly():
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    line = command([*echo, *TEXTS, "", "###["])
    assert json.loads(subprocess.check_output(["bash", "-c", line])) == [*TEXTS, "", "###["]


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"runs\a.py::test", r"runs\a.py::test"),
        ("test[a&b]", '"test[a&b]"'),
        ('a" & calc & "', '"a"" & calc & """'),
        ("%PATH%", '""^%"PATH"^%""'),
        ("my runs\\", '"my runs\\\\"'),
    ],
)
def test_quoting_for_cmd(word, quoted):
    assert command([word], windows=True) == quoted
