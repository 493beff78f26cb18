import signal

import psutil
import pytest

from support.project import THIS_PYTHON, wait_until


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
