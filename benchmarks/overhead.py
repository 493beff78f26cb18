"""What a test, a file and a run cost when the tests themselves cost nothing."""

from collections.abc import Iterator
from functools import reduce
from operator import add, attrgetter
from pathlib import Path

from contest import Contest, Row, check_same, faster, fraction

EMPTY = "import pytest\n@pytest.mark.parametrize('n', range({}))\ndef test_nothing(n): pass\n"
SMALL = "import torch\ndef test_sum(): assert torch.ones(3).sum() == 3\n"


def measure(scratch: Path) -> Iterator[Row]:
    contest = Contest(scratch)
    contest.write("one/test_one.py", "def test_nothing(): pass\n")
    files = [f"test_{number}.py" for number in range(20)]
    for file in files:
        contest.write(f"small/{file}", SMALL)
    for number in range(140):
        for folder in ("many", "most")[number >= 14 :]:
            contest.write(f"{folder}/test_{number}.py", EMPTY.format(2000))
    small = {"dir": "small", "preload": ["torch"]}
    # Both sides start with their bytecode cached.
    contest.ours(small)
    contest.pytest("small")
    contest.orchestrate("lock", "m.yaml")

    each = reduce(add, (contest.pytest("small", file) for file in files))
    what = "20 small files that import torch, with `preload`"
    yield faster(what, contest.ours(small), "one pytest for each", each, 5)

    many = contest.ours({"dir": "many"})
    yield fraction("28,000 empty tests", many, contest.pytest("many"), 0.7)
    most = contest.ours({"dir": "most"})
    ratio, is_whole = most.seconds / many.seconds, most.outcomes == {"passed": 280_000}
    figure = f"{most.seconds:.1f} s: {ratio:.1f}x the time of 28,000"
    yield "280,000 empty tests", figure, "at most 11x", is_whole and ratio <= 11
    what = "the orchestrator's own memory in that run"
    yield what, f"{most.megabytes:.0f} MB", "under 400 MB", most.megabytes < 400

    by_time = attrgetter("seconds")
    ours = sorted((contest.ours({"dir": "one"}) for _ in range(5)), key=by_time)[2]
    plain = sorted((contest.pytest("one") for _ in range(5)), key=by_time)[2]
    check_same(ours, plain)
    more = ours.seconds - plain.seconds
    figure = f"{ours.seconds:.2f} s; pytest {plain.seconds:.2f} s: {more:.2f} s more"
    yield (
        "one empty test in a cached environment (median of 5)",
        figure,
        "under 0.8 s more",
        more < 0.8,
    )
