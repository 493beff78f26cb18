"""What a run says while it is under way, in a real terminal and in a log."""

import contextlib
import os
import re
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from orchestrator.model.attempt import Attempt
from orchestrator.reports import progress
from support.project import wait_until

WAITS = r"""
    import os, time, pytest

    @pytest.mark.parametrize("name", ["[bold]##[error]:smile:"])
    def test_fails(name):
        raise ValueError("\x1b]0;taken\x07 ##[error]taken")

    @pytest.mark.parametrize("name", ["[/red]##[error]"])
    def test_waits(name):
        while not os.path.exists("go"):
            time.sleep(0.05)
    """
HURRIED = """
from orchestrator.reports import progress
progress.PERIOD_SECONDS = 0.2
import orchestrator.__main__
"""
HIDES_CURSOR = "\x1b[?25l"


def watch(project, ends, **variables):
    """All that stderr got, of a run whose last test waits until it has been shown as running."""
    project.write("t/test_a.py", WAITS)
    project.matrix()
    reader, writer = ends
    inherited = {name: value for name, value in project.variables.items() if name != "CI"}
    process = subprocess.Popen(
        [sys.executable, "-c", HURRIED, "run", "m.yaml", "--workers", "1", "--out", "run"],
        cwd=project.path,
        env=inherited | {"TERM": "xterm", "COLUMNS": "200"} | variables,
        stdout=subprocess.DEVNULL,
        stderr=writer,
    )
    os.close(writer)
    said = bytearray()

    def read():
        with contextlib.suppress(OSError):  # how a terminal says that it was closed
            while block := os.read(reader, 65536):
                said.extend(block)

    (thread := threading.Thread(target=read, daemon=True)).start()
    try:
        wait_until(lambda: b"test_waits" in said and b"1/2 tests" in said)
    finally:
        project.write("t/go", "")
    assert process.wait(60) == 1
    thread.join(60)
    os.close(reader)
    return said.decode()


def check_content(said):
    assert "FAILED test_a.py::test_fails[[bold]## [error]:smile:] (e s)" in said
    assert "orchestrate repro run --test 'test_a.py::test_fails[" in said
    assert re.search(r"cpu:0 .*test_a.py::test_waits\[\[/red]## \[error]]  \(e s\)", said)
    assert "1/2 tests, 1 new" in said
    assert r"\x1b]0;taken" in said
    assert "\x1b]0;" not in said and "##[" not in said


def test_a_log_gets_plain_periodic_lines(project):
    check_content(said := watch(project, os.pipe()))
    assert "\x1b" not in said


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
@pytest.mark.parametrize(
    ("variables", "is_live"), [({}, True), ({"CI": "true"}, False), ({"TERM": "dumb"}, False)]
)
def test_a_terminal_is_redrawn_unless_it_feeds_a_log(project, variables, is_live):
    check_content(said := watch(project, os.openpty(), **variables))
    assert (HIDES_CURSOR in said) == is_live


def test_the_first_status_already_tells_the_time_left(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(progress, "time", clock)
    display = progress.Display()
    display.expect("e s", 111, files_left=0)
    for number in range(11):
        display.done("e s", Attempt("a.py", f"test_{number}", "passed"), is_new=False)
    clock.monotonic = lambda: 30
    assert display.status() == "[30 s] 11/111 tests, 11 passed, about 5 min 00 s left"
