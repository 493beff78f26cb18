"""When a worker is spawned because a fork is not safe."""

import pytest

from support.suites import CRASHES


@pytest.mark.parametrize(
    "at_import",
    [
        "import threading, time; threading.Thread(target=time.sleep, args=[600], daemon=True).start()",
        "import ctypes; c = ctypes.CDLL(None); c.pthread_create(ctypes.byref(ctypes.c_long()), None, c.sleep, 600)",
    ],
    ids=["python", "native"],
)
def test_auto_does_not_fork_a_process_with_threads(project, at_import):
    project.write(
        "t/test_a.py",
        f"{at_import}\n{CRASHES}loader = os.getpid()\ndef test_it():\n    assert loader == os.getpid()",
    )
    project.matrix()
    ran = project.run()
    assert ran.by_name("outcome")["test_it"] == "passed"
    assert "spawned, not forked" in ran.stdout


def test_mps_does_not_forbid_a_fork_on_linux(project):
    # As in torch 2.5 and 2.6, whose `torch.mps` says so in every child.
    project.write("t/torch.py", "class mps:\n    _is_in_bad_fork = lambda: True")
    project.write(
        "t/test_a.py",
        "import os, torch\nloader = os.getpid()\ndef test_it():\n    assert loader != os.getpid()",
    )
    project.matrix()
    assert project.run().code == 0
