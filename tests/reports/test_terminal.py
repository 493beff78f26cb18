"""The closing lines of a run."""

import re

from orchestrator.reports.terminal import closing_lines


def test_hostile_names_command_neither_a_terminal_nor_ci(hostile):
    lines = "\n".join(closing_lines(hostile, "run")).split("\n")
    assert r"\x1b[2J" in "".join(lines)
    assert [line for line in lines if not line.isprintable()] == []
    assert [line for line in lines if re.search(r"^\s*::|##\w*\[", line)] == []
