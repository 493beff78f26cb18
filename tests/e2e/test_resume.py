"""`resume` after a run was stopped, killed or cut short."""

import os
import shutil
import signal
import subprocess
import uuid
from collections import Counter

import pytest

from orchestrator.pipeline.summary import summarise
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import JournalWriter, read_journal
from support.faults import processes_with
from support.project import THIS_PYTHON, absent, wait_until

WAITS = """
    import ctypes, os, subprocess, sys, pytest
    @pytest.mark.parametrize("n", range(9))
    def test_it(n):
        open("log", "a").write(f"{n} ")
        if n == 4 and not os.path.exists("waiting"):
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
            open("waiting", "w").close()
            ctypes.PyDLL(None).sleep(600)
    """


def log(project):
    return Counter((project.path / "t" / "log").read_text().split())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes_without_repeating(project, number):
    mark = uuid.uuid4().hex
    project.write("t/test_a.py", WAITS)
    project.matrix(THIS_PYTHON | {"env": {"MARK": mark}})
    process = project.start("run", "m.yaml", "--out", "out", "--workers", "1")
    wait_until((project.path / "t" / "waiting").exists)
    wait_until(
        lambda: 'test_it[3]","outcome' in (project.path / "out/journal/e/s.jsonl").read_text()
    )
    assert project.resume("out").code == 2
    process.send_signal(number)
    ran = project.finish(process, "out")
    if number == signal.SIGKILL:
        wait_until(lambda: not processes_with(mark))
    else:
        assert (ran.code, processes_with(mark)) == (130, [])
        assert Counter(ran.by_id("outcome").values()) == {"passed": 4, "not-run": 5}
    shutil.move(project.path / "out", project.path / "moved")
    resumed = project.resume("moved")
    assert (resumed.code, len(resumed.by_id())) == (0, 9)
    assert log(project) == Counter("0123456784")


@pytest.mark.slow
@pytest.mark.parametrize("where", ["test", "import"])
def test_resume_cannot_loop_on_what_takes_the_machine_down(project, where):
    killer = "import os, time; os.kill(int(open('../pid').read()), 9); time.sleep(600)"
    project.write(
        "t/test_a.py",
        killer
        if where == "import"
        else f"def test_killer():\n    {killer}\ndef test_after(): pass",
    )
    project.write("t/test_b.py", "import time\ndef test_innocent():\n    time.sleep(1)")
    project.matrix(suite={"retries": 1})
    codes, arguments = [], ("run", "m.yaml", "--out", "out", "--workers", "2")
    while not codes or codes[-1] == -9:
        process = project.start(*arguments)
        project.write("pid", str(process.pid))
        codes.append((ran := project.finish(process, "out")).code)
        arguments = ("resume", "out")
        assert len(codes) <= 3
    guilty = (
        {"test_a.py": "crashed"}
        if where == "import"
        else {"test_killer": "crashed", "test_after": "passed"}
    )
    assert (codes, ran.by_name("outcome")) == ([-9, -9, 1], guilty | {"test_innocent": "passed"})


@pytest.mark.slow
def test_a_journal_cut_at_any_byte_is_never_green_and_can_be_continued(project):
    project.write("t/test_a.py", "def test_é(): pass\ndef test_fails():\n    assert 0")
    project.write("t/test_b.py", "import absent")
    project.matrix()
    whole = project.run("--workers", "1")
    folder = RunFolder.open(whole.folder)
    content = (journal := folder.journal("e", "s")).read_bytes()
    # Cuts in the middle of a line are all alike, apart from those inside a letter.
    edges = {at for at, byte in enumerate(content) if byte == ord("\n") or byte > 127}
    for size in (at for at in range(len(content)) if at % 11 == 0 or edges & {at - 1, at, at + 1}):
        journal.write_bytes(content[:size])
        summary = summarise(folder)
        assert summary.exit_code == 3 or summary.outcomes == {"passed": 1, "failed": 2}
        before = read_journal(journal).files
        JournalWriter(journal).close("later")
        assert (after := read_journal(journal)).files == before
        assert after.stop_reason == "later"
    ends = [position for position, byte in enumerate(content) if byte == ord("\n")]
    for size in (end - 5 for end in ends[1::3]):
        journal.write_bytes(content[:size] + b"\0" * 100)
        assert project.resume(whole.folder).by_id("outcome") == {
            "test_a.py::test_é": "passed",
            "test_a.py::test_fails": "failed",
            "test_b.py": "failed",
        }


@pytest.fixture
def small_disk(project):
    (disk := project.path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], capture_output=True
    ).returncode:
        absent("a small file system cannot be mounted without root")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_loses_nothing(project, small_disk):
    project.write(
        "t/test_a.py",
        """
        import os, pytest
        @pytest.mark.parametrize("n", range(300))
        def test_it(n):
            if n == 50 and not os.path.exists("filled"):
                open("filled", "w").close()
                os.system("cat /dev/zero > ../disk/filler")
        """,
    )
    project.matrix()
    ran = project.call("run", "m.yaml", "--out", "disk/run", "--workers", "1")
    assert (ran.code, "No space left on device" in ran.stderr, "resume" in ran.stderr) == (
        3,
        True,
        True,
    )
    os.remove(small_disk / "filler")
    resumed = project.resume("disk/run")
    assert (resumed.code, len(resumed.by_id())) == (0, 300)


@pytest.mark.slow
def test_max_failures_leaves_the_rest_not_run(project):
    project.write(
        "t/test_a.py",
        "import pytest\n@pytest.mark.parametrize('n', range(20))\ndef test_it(n):\n    assert 0",
    )
    project.matrix()
    ran = project.run("--max-failures", "3", "--workers", "1")
    assert (ran.code, Counter(ran.by_id("verdict").values())) == (3, {"new": 3, "missing": 17})
    assert project.resume(ran.folder).code == 1
