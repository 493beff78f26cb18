"""What it costs to read torch's global state after each test.

A whole run varies by far more than that, so the check is timed by itself, inside a worker.
"""

from collections.abc import Iterator
from pathlib import Path

from contest import Contest, Row

TESTS = 5000
MEASURING = f"""
import gc, time, pytest, torch
@pytest.fixture(scope="module", autouse=True)
def timing():
    gc.unfreeze()
    (watch,) = (each for each in gc.get_objects() if type(each).__name__ == "GlobalStateWatch")
    check, spent = watch.left_by_test, []
    def timed():
        start = time.perf_counter()
        changes = check()
        spent.append(time.perf_counter() - start)
        return changes
    watch.left_by_test, began = timed, time.perf_counter()
    yield
    with open("seconds", "w") as file:
        print(len(spent), sum(spent), time.perf_counter() - began, file=file)
@pytest.mark.parametrize("n", range({TESTS}))
def test_it(n): BODY
"""
BODIES = {
    "empty tests": "pass",
    "tests that compare two small tensors": "torch.testing.assert_close(torch.ones(9), torch.ones(9))",
}


def measure(scratch: Path) -> Iterator[Row]:
    contest = Contest(scratch)
    for what, body in BODIES.items():
        contest.write("t/test_a.py", MEASURING.replace("BODY", body))
        contest.ours({"dir": "t", "workers": 1})
        count, spent, whole = map(float, (scratch / "t/seconds").read_text().split())
        figure = f"{spent / count * 1e6:.0f} µs for each test: {spent / whole:.1%} of the time"
        label = f"checking torch's global state after {TESTS:,} {what}"
        yield label, figure, "under 2%", spent / whole < 0.02
