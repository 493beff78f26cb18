"""The memory and the disk that a night takes when everything fails, with much output."""

from collections.abc import Iterator
from pathlib import Path

from contest import Contest, Row, check_same

FAILURES = 20_000
LOUD = f"""import pytest
@pytest.mark.parametrize("n", range({FAILURES}))
def test_fails(n):
    print(f"{{n:9}} is what the driver had to say about this test\\n" * 900)
    assert n < 0
"""


def measure(scratch: Path) -> Iterator[Row]:
    contest = Contest(scratch, {"packages": []})
    contest.write("t/test_loud.py", LOUD)
    ours = contest.ours({"dir": "t"})
    size = sum(file.stat().st_size for file in (scratch / "run1").rglob("*")) / 1e9
    plain = contest.pytest("t", "--show-capture=no", "--tb=line")
    check_same(ours, plain)
    figure = (
        f"{ours.megabytes:.0f} MB in {ours.seconds:.0f} s; serial pytest {plain.megabytes:.0f} MB"
        f" in {plain.seconds:.0f} s. The run folder takes {size:.1f} GB"
    )
    what = f"{FAILURES:,} failures with 50 KB of output each"
    yield what, figure, "under 400 MB", ours.megabytes < 400
