"""`list` on a file that is no matrix."""

import pytest


@pytest.mark.parametrize("content", ["", "[]", "text", b"\x00\x01\xff", "environments: 3"])
def test_what_is_no_matrix_is_exit_2(project, content):
    project.write("m.yaml", content)
    ran = project.call("list", "m.yaml")
    assert (ran.code, ran.stdout) == (2, "")
    assert ran.stderr.startswith("error: m.yaml")
