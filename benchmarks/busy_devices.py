"""The share of the devices' time that goes to tests, in a night in miniature.

Six files take 3 to 8 s to import and cannot be forked, as beside a device runtime. Their tests sleep,
60 s for each device in all, so two cores can stand for a large host. The first import and the last
test put the limit near 0.87.
"""

import json
import random
import sys
from collections.abc import Iterator
from functools import reduce
from operator import add
from pathlib import Path

from contest import Contest, Row, check_same

SECONDS = 60
FILES = ((0.45, 8), (0.2, 4), (0.15, 6), (0.1, 3), (0.06, 7), (0.04, 5))
"""Each file's share of the tests' time, and the seconds that it takes to import."""
SOURCE = """import os, threading, time, pytest
threading.Thread(target=time.sleep, args=(9999,), daemon=True).start()
time.sleep({load})
TESTS = {tests}
@pytest.mark.parametrize("n", range(len(TESTS)))
def test_op(n):
    seconds, crashes = TESTS[n]
    time.sleep(seconds)
    if crashes:
        os.abort()
"""


def _night(folder: Path, devices: int, suites: int, cells: int, crash_one_in: int) -> Contest:
    contest, chance = Contest(folder), random.Random(0)
    for number, (share, load) in enumerate(FILES):
        left, tests = SECONDS * devices * share / cells, []
        while left > 0:
            seconds = min(chance.lognormvariate(-1.9, 1.0), 3, left)
            left -= seconds
            crashes = chance.random() * crash_one_in < 1 and crash_one_in > 0
            tests.append((round(seconds, 4), crashes))
        contest.write(f"test_{number}.py", SOURCE.format(load=load, tests=tests))
    environment = {"kind": "existing", "interpreter": sys.executable, "backend": "card"}
    matrix = {
        "backends": {"card": {"mask": "CARD", "devices": ["seq", "0", str(devices - 1)]}},
        "environments": {f"e{n}": environment | {"env": {"CELL": n}} for n in range(cells)},
        "suites": {
            f"s{n}": {"tests": [f"test_{file}.py" for file in range(n, len(FILES), suites)]}
            for n in range(suites)
        },
    }
    contest.variables["ORCHESTRATOR_LEASE_DIR"] = str(folder / "leases")
    # Both sides start with pytest's bytecode cached.
    contest.write("first/test_it.py", "def test_it(): pass\n")
    contest.write("m.yaml", json.dumps(matrix | {"suites": {"first": {"dir": "first"}}}))
    contest.run()
    contest.write("m.yaml", json.dumps(matrix))
    contest.pytest_script = Path(sys.executable).with_name("pytest")
    return contest


def measure(scratch: Path) -> Iterator[Row]:
    layouts = {
        "8 devices, 1 suite": (8, 1, 1, 0, 0.82),
        "8 devices, 6 suites": (8, 6, 1, 0, 0.82),
        "8 devices, 3 suites in 2 cells": (8, 3, 2, 0, 0.82),
        "8 devices, 1 suite, 1 test in 100 crashes": (8, 1, 1, 100, 0.77),
        "16 devices, 6 suites": (16, 6, 1, 0, 0.8),
    }
    for number, (what, (devices, suites, cells, crashes, target)) in enumerate(layouts.items()):
        contest = _night(scratch / str(number), devices, suites, cells, crashes)
        ours = contest.run()
        figure = f"{SECONDS / ours.seconds:.2f}"
        if suites == 1:  # xdist knows nothing of suites and cells
            xdist = ("-n", str(devices), "--dist", "worksteal", "--max-worker-restart", "1000")
            files = (contest.pytest(".", f"test_{n}.py", *xdist) for n in range(len(FILES)))
            check_same(ours, peer := reduce(add, files))
            figure += f"; xdist, file by file, {SECONDS / peer.seconds:.2f}"
        yield what, figure, f"{target:.2f}", SECONDS / ours.seconds >= target
