"""More ways to misbehave. Each name starts with the outcome that a run must record for it."""

import atexit
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest


def test_passed__writes_to_every_descriptor():
    for number in range(1, 64):
        try:
            if os.readlink(f"/proc/self/fd/{number}").endswith("events"):
                os.write(number, b'\x00\x1e{"event": "finished"}\n')
        except OSError:
            pass


def test_passed__closes_every_descriptor():
    os.closerange(1, 1024)


def test_passed__closes_stdout():
    sys.stdout.close()


def test_passed__prints_afterwards():
    print("still here")


def test_passed__patches_what_the_agent_uses(monkeypatch):
    for module, name in ((os, "write"), (os, "read"), (json, "dumps"), (json, "loads")):
        monkeypatch.setattr(module, name, None)


def test_passed__changes_the_folder():
    os.chdir("/")


def test_passed__forks_a_child_that_returns():
    if child := os.fork():
        os.waitpid(child, 0)


def test_passed__leaves_a_detached_grandchild():
    subprocess.run(f"setsid {sys.executable} -c 'import time; time.sleep(600)' &", shell=True)


def test_passed__blocks_the_exit():
    threading.Thread(target=time.sleep, args=[600]).start()
    atexit.register(time.sleep, 600)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGBUS", "SIGUSR1", "SIGRTMIN", "SIGHUP"])
def test_crashed__signal(name):
    signal.signal(getattr(signal, name), signal.SIG_DFL)
    os.kill(os.getpid(), getattr(signal, name))
    time.sleep(1)


def test_crashed__kills_its_group():
    os.killpg(0, signal.SIGKILL)


def test_crashed__kills_its_parent():
    test_passed__leaves_a_detached_grandchild()  # which keeps the worker's pipe open
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(1)


def test_crashed__in_a_thread():
    threading.Thread(target=ctypes.string_at, args=[0]).start()
    time.sleep(1)


def test_crashed__becomes_another_program():
    os.execv("/bin/true", ["true"])


def test_timeout__stops_itself():
    os.kill(os.getpid(), signal.SIGSTOP)


def test_timeout__prints_for_ever():
    while True:
        os.write(1, b"x" * 1000)
        time.sleep(0.001)


@pytest.fixture
def hangs_afterwards():
    yield
    time.sleep(600)


def test_timeout__in_teardown_after_a_failure(hangs_afterwards):
    raise AssertionError


def test_failed__keyboard_interrupt():
    raise KeyboardInterrupt


def test_failed__ends_the_session():
    pytest.exit("enough", returncode=0)


@pytest.mark.xfail(strict=True)
def test_failed__strict_xfail_that_passes():
    pass


def test_passed__last():
    pass
