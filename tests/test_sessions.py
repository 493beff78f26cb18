"""The nox sessions of a matrix."""

import subprocess
import sys


def test_each_cell_is_a_nox_session(project):
    project.write("t/test_a.py", "import os\ndef test_it():\n    assert os.environ['A'] == '1'")
    project.matrix(axes={"env.A": [1, 2]})
    project.write(
        "noxfile.py", "from orchestrator.sessions import add_sessions\nadd_sessions('m.yaml')"
    )
    for session, code in (("m/e+A=1", 0), ("m/e+A=2", 1)):
        nox = subprocess.run(
            [sys.executable, "-m", "nox", "-s", session],
            cwd=project.path,
            env=project.variables,
            capture_output=True,
            text=True,
        )
        assert (nox.returncode, "among 1 test in 1 cell" in nox.stdout) == (code, True), nox.stderr
