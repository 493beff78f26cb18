"""Which tests share a process, and how often imports are paid for."""

import os
import random

import pytest

from orchestrator.agent import frames
from orchestrator.agent.compile_ahead import loaded_by
from orchestrator.execution.work_queue import FileWork, WorkQueue
from orchestrator.model.job import FileTimes

LOGS_IMPORT = "open('imports', 'a').write(__name__ + ' ')\n"
CRASHES = "import os, pytest\n@pytest.mark.parametrize('n', range(3))\ndef test_crashes(n):\n    os.abort()\n"


def imports(project):
    return (project.path / "t" / "imports").read_text().split()


def test_imports_are_paid_once_and_files_share_no_state(project):
    project.write("t/heavy.py", LOGS_IMPORT + "users = []")
    for name in "ab":
        project.write(
            f"t/test_{name}.py",
            LOGS_IMPORT
            + CRASHES
            + "import heavy\nheavy.users.append(1)\ndef test_alone():\n    assert heavy.users == [1]",
        )
    project.matrix(suite={"preload": ["heavy"], "env": {"PYTHONPATH": "."}})
    ran = project.run("--workers", "2")
    assert sorted(imports(project)) == ["heavy", "test_a", "test_b"]
    assert sorted(ran.by_id("outcome").values()) == ["crashed"] * 6 + ["passed"] * 2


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


def test_a_fork_keeps_the_seed_and_the_temporary_files_of_its_import(project):
    project.write(
        "t/test_a.py",
        """
        import os, random, tempfile
        folder = tempfile.TemporaryDirectory()
        random.seed(1)
        def test_seed():
            assert random.random() == random.Random(1).random()
        def test_spoils():
            raise MemoryError
        def test_folder():
            assert os.path.isdir(folder.name)
        """,
    )
    project.matrix()
    assert list(project.run("--workers", "1").by_name("outcome").values()) == [
        "passed",
        "failed",
        "passed",
    ]


@pytest.mark.parametrize("restart", ["auto", "spawn"])
def test_two_tests_of_one_file_run_side_by_side_on_shared_cores(project, restart):
    project.write(
        "t/test_a.py",
        """
        import os, time, pytest
        @pytest.mark.parametrize(("mine", "other"), ["ab", "ba"])
        def test_meets(mine, other):
            assert int(os.environ["OMP_NUM_THREADS"]) <= max(len(os.sched_getaffinity(0)) // 2, 1)
            open(mine, "w").close()
            while not os.path.exists(other):
                time.sleep(0.01)
        """,
    )
    project.matrix(suite={"timeout": 30, "restart": restart})
    assert project.run("--workers", "2").code == 0


def test_a_spare_starts_while_a_core_is_idle(project):
    project.write("t/heavy.py", LOGS_IMPORT)
    project.write(
        "t/test_a.py",
        "import time\ndef test_it():\n    while len(open('imports').read().split()) < 2:\n        time.sleep(0.01)",
    )
    project.matrix(
        suite={
            "tests": ["test_a.py"],
            "preload": ["heavy"],
            "env": {"PYTHONPATH": "."},
            "restart": "spawn",
            "timeout": 30,
        }
    )
    assert project.run("--workers", "1").code == 0


def test_the_longest_files_and_tests_go_first():
    queue = WorkQueue()
    times = {
        "short": FileTimes(total=1, count=9),
        "long": FileTimes(total=60, count=4, slow={"c": 20, "d": 39}),
    }
    queue.add({"short": 9, "long": 1, "unknown": 1}, times, longest_first=True)
    order = []
    while work := queue.next_file(load_together=False, now=0):
        queue.begin(work)
        order.append(work)
    assert [work.file for work in order] == ["unknown", "long", "short"]
    order[1].load("abcd", longest_first=True)
    assert list(order[1].pending) == list("dcab")
    assert order[1].batch(100, 1, 0, 0) == ["d"]


@pytest.mark.parametrize("seed", range(30))
def test_batches_hand_out_each_test_once_whatever_comes_back(seed):
    chance, work = random.Random(seed), FileWork("f")
    names = [str(number) for number in range(chance.randrange(3000))]
    work.load(names, longest_first=False)
    ran, size = [], 0
    while work.pending:
        size = len(batch := work.batch(size, chance.randint(1, 8), chance.choice([0, 0.3]), 0))
        kept = chance.randint(1, size)
        ran += batch[:kept]
        work.take_back(batch[kept:])
        work.record(chance.expovariate(1000))
    assert ran == names


@pytest.mark.parametrize("seed", range(30))
def test_frames_survive_any_output_and_any_reads(seed):
    chance, token = random.Random(seed), "0123456789abcdef"
    events = [{"text": "é\x00" * chance.randrange(3000)} for _ in range(5)]
    stream = output = b""
    for frame in (frame for event in events for frame in frames.encode(token, event)):
        noise = chance.choice([b"", b"\x00", b"\x00\x1e0123", token.encode(), chance.randbytes(50)])
        stream, output = stream + noise + frame, output + noise
    splitter, parts = frames.Splitter(token), []
    while stream:
        cut = chance.choice([1, 7, 5000])
        parts += splitter.feed(stream[:cut])
        stream = stream[cut:]
    assert [part for part in parts if isinstance(part, dict)] == events
    assert b"".join(part for part in parts if isinstance(part, bytes)) == output


def test_compiling_ahead_follows_only_the_imports_that_are_certain(project, monkeypatch):
    project.write("big/__init__.py", "import big.first\nfrom . import (\n    second as other,\n)")
    project.write("big/first.py", "if False:\n    import big.unused\nfrom .inner.deep import NAME")
    for name in ("second", "unused", "other", "inner/__init__", "inner/deep"):
        project.write(f"big/{name}.py", "raise SystemExit")
    monkeypatch.syspath_prepend(project.path)
    found = [os.path.relpath(path, project.path / "big") for path in loaded_by("big", set())]
    assert found == ["__init__.py", "first.py", "inner/__init__.py", "inner/deep.py", "second.py"]
