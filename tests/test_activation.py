import pytest

from support.project import THIS_PYTHON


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
