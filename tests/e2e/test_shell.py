"""`shell`, with a command and with standard input."""

from support.packages import make_wheel


def test_shell_runs_a_command_in_the_cell(project, wheels):
    make_wheel(wheels, "lib", "7")
    project.write("t/marker", "")
    project.matrix({"packages": ["lib"], "env": {"A": "b"}})
    code = "import lib, os, sys; print(lib.__version__, os.environ['A'], os.listdir()); sys.exit(5)"
    ran = project.call("shell", "m.yaml", "--", "python", "-c", code)
    assert (ran.code, ran.stdout) == (5, "7 b ['marker']\n")
    assert project.call("shell", "m.yaml", stdin="echo $A").stdout == "b\n"
