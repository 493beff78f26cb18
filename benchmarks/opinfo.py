"""Real OpInfo tests, with and without crashes, beside serial pytest and pytest-xdist."""

from collections.abc import Iterator
from pathlib import Path

from contest import Contest, Row, faster, fraction

XDIST = ("-n", "2", "--dist", "worksteal", "--max-worker-restart", "1000")


def measure(scratch: Path) -> Iterator[Row]:
    contest = Contest(scratch)
    contest.write("t/test_opinfo.py", Path(__file__).with_name("test_opinfo.py").read_text())
    suite, spawn = {"dir": "t", "tests": ["test_opinfo.py"]}, {"restart": "spawn"}
    # Both sides start with their bytecode cached.
    contest.ours(suite, "-k", "abs")
    contest.pytest("t", "-k", "abs")

    ours, serial = contest.ours(suite), contest.pytest("t")
    what = f"{ours.outcomes.total():,} OpInfo tests"
    yield fraction(what, ours, serial, 0.25)
    yield faster(what, ours, "xdist", contest.pytest("t", *XDIST), 3)
    yield fraction(f"{what}, `restart: spawn`", contest.ours(suite | spawn), serial, 0.7)

    crashing = {"env": {"CRASH_ONE_IN": "100"}}
    xdist = contest.pytest("t", *XDIST, **crashing["env"])
    what += f" with {len(xdist.failed - serial.failed)} segfaults"
    yield faster(what, contest.ours(suite | crashing), "xdist", xdist, 8)
    yield faster(
        f"{what}, `restart: spawn`", contest.ours(suite | crashing | spawn), "xdist", xdist, 2
    )
