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
