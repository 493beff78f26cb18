"""Activation scripts, and the variables that they set."""

import os
import shutil
import signal
import sys

import psutil
import pytest

from support.project import THIS_PYTHON, absent, wait_until
from support.suites import SHOWS_VARIABLES, seen_variables


@pytest.mark.parametrize(
    ("script", "code"),
    [(b". ./more.sh\n", 0), (b"export A=1\r\n", 3), (b"\xef\xbb\xbfexport A=1\ntrue\n", 3)],
)
def test_a_bash_script_runs_in_its_folder_and_is_never_misread(project, script, code):
    project.write("setup/env.sh", script)
    project.write("setup/more.sh", "export A=1")
    project.matrix(THIS_PYTHON | {"activate": "setup/env.sh"}, {"dir": "."})
    ran = project.call("shell", "m.yaml", "--", "printenv", "A")
    assert (ran.code, ran.stdout) == (code, "" if code else "1\n"), ran


def test_ctrl_c_ends_what_a_running_script_has_put_in_the_background(project):
    project.write("env.sh", "(sleep 100 & echo $! > draft); mv draft pid; sleep 100")
    project.matrix(THIS_PYTHON | {"activate": "env.sh"}, {"dir": "."})
    process = project.start("run", "m.yaml")
    wait_until((project.path / "pid").exists)
    orphan = psutil.Process(int((project.path / "pid").read_text()))
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    wait_until(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "script", "failing"),
    [
        (
            "set vars (x86).sh",
            'echo noise; export SET="a b$#"; export PATH="/extra:$PATH"',
            "echo no licence; return 4",
        ),
        (
            "set vars (x86).ps1",
            "Write-Output noise; $env:SET = 'a b0'; $env:PATH = '/extra:' + $env:PATH",
            "throw 'no licence'",
        ),
    ],
    ids=["sh", "ps1"],
)
def test_an_activation_script_sets_variables_or_fails_its_cell(project, name, script, failing):
    if name.endswith("ps1") and not shutil.which("pwsh"):
        absent("PowerShell is not installed")
    project.write("t/test_a.py", SHOWS_VARIABLES)
    project.write(f"good/{name}", script)
    project.write(f"bad/{name}", failing)
    environments = {
        each: THIS_PYTHON | {"activate": [f"{each}/{name}"]} for each in ("bad", "good")
    }
    project.write("m.yaml", {"environments": environments, "suites": {"s": {"dir": "t"}}})
    ran = project.run()
    assert (ran.code, "no licence" in ran.record["problems"]["bad"]) == (3, True)
    seen = seen_variables(ran, "good")
    assert seen["SET"] == "a b0"
    assert seen["PATH"].split(":")[0] == os.path.dirname(sys.executable)
    assert "/extra" in seen["PATH"].split(":")
