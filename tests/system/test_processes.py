"""Programs end with the orchestrator, and keep its locks until they have ended."""

import contextlib
import os
import signal

import psutil
import pytest

from orchestrator.system.cache import try_lock
from orchestrator.system.processes import NOT_FOUND, TIMED_OUT, run_program
from support.project import THIS_PYTHON, wait_until
from support.sources import BUILDABLE
from support.suites import PASSES

# Only once. One of its children leaves the session, and loses its parent.
LINGERS = """
    cd "$(dirname "$0")"
    [ -e pids ] && exit 0
    (setsid sleep 600 & echo $! >> draft)
    sleep 600 &
    echo $! $$ >> draft; mv draft pids; wait
    """


@contextlib.contextmanager
def lingering(project):
    wait_until((project.path / "pids").exists)
    found = [psutil.Process(int(pid)) for pid in (project.path / "pids").read_text().split()]
    try:
        yield found
    finally:
        for process in filter(is_alive, found):
            process.kill()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_program_gets_its_input_folder_and_variables_and_nothing_else(tmp_path):
    script = 'cat; pwd -P; echo "$A" >&2; ls /proc/$$/fd; grep SigIgn /proc/$$/status; exit 3'
    done = run_program(
        ["sh", "-c", script], {"A": "ü", "PATH": os.defpath}, tmp_path, stdin=b"in\n"
    )
    *words, ignored = done.text.split()
    assert (done.code, done.stderr.decode()) == (3, "ü\n")
    assert words == ["in", str(tmp_path.resolve()), "0", "1", "2", "SigIgn:"]
    assert not int(ignored, 16) >> (signal.SIGPIPE - 1) & 1
    assert run_program(["sh", "-c", "kill -9 $$"]).code == -9
    assert run_program(["true"], stdin=bytes(1_000_000)).code == 0
    assert run_program(["sleep", "600"], timeout=0.01).code == TIMED_OUT
    for absent in (run_program(["no-such-program"]), run_program(["true"], None, tmp_path / "no")):
        assert (absent.code, "No such file" in absent.complaint) == (NOT_FOUND, True)


def test_what_a_finished_program_has_put_in_the_background_stays():
    daemon = psutil.Process(int(run_program(["sh", "-c", "sleep 600 & echo $!"]).text))
    run_program(["true"])
    assert is_alive(daemon)
    daemon.kill()


@pytest.mark.parametrize("step", ["activation", "probe"])
def test_a_killed_run_leaves_no_process_of_its_set_up(project, step):
    script = str(project.write("lingers.sh", LINGERS))
    project.write("env.sh", f"sh '{script}'")
    setting = {"activate": "env.sh"} if step == "activation" else {"backend": "toy"}
    backends = {"toy": {"mask": "TOY", "devices": ["sh", script]}}
    project.matrix(THIS_PYTHON | setting, {"dir": "."}, backends=backends)
    process = project.start("run", "m.yaml")
    with lingering(project) as started:
        process.kill()
        project.finish(process)
        wait_until(lambda: not any(map(is_alive, started)), 10)


def test_resume_waits_until_the_build_of_a_killed_run_has_ended(project, wheels, repo):
    script = project.write("lingers.sh", LINGERS)
    project.write("t/test_a.py", PASSES)
    repo.commit(BUILDABLE | {"inner/value": "a"})
    build = f"sh '{script}'; mkdir dist; python -c 'import backend; backend.build_wheel(\"dist\")'"
    project.matrix({"sources": {"r": {"url": str(repo.path), "build": build}}})
    process = project.start("run", "m.yaml", "--out", "out", "--workers", "1")
    with lingering(project) as started:
        # The detached one was adopted by the process that must end them. Stopped, that is slow.
        subreaper = started[0].parent()
        assert subreaper in psutil.Process(process.pid).children(recursive=True)
        subreaper.suspend()
        try:
            process.kill()
            project.finish(process)
            resumed = project.start("resume", "out")
            assert any("waiting for another run" in line for line in resumed.stderr)
            assert all(map(is_alive, started))
        finally:
            subreaper.resume()
        assert project.finish(resumed).code == 0
        assert not any(map(is_alive, started))


def test_a_lock_that_is_given_back_is_free_while_a_program_still_runs(project):
    script, lock = project.write("lingers.sh", LINGERS), project.path / "lock"
    code = f"""if True:
        import pathlib, sys, threading
        from orchestrator.system import cache, processes
        with cache.locked(pathlib.Path("lock")):
            threading.Thread(target=processes.run_program, args=[["sh", {str(script)!r}]]).start()
            sys.stdin.readline()
        """
    process = project.start(program=("-c", code))
    with lingering(project) as started:
        assert try_lock(lock) is None
        print(file=process.stdin, flush=True)
        wait_until(lambda: try_lock(lock), 10).release()
        assert all(map(is_alive, started))
        process.kill()
        project.finish(process)
