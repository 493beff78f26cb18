"""A hint blames a change only for tests that really worked before it."""

import pytest

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.summary import summarise
from orchestrator.reports.pins import baseline_lines
from support.journals import failed, run_with_baseline

PASS, FAIL = Attempt("a.py", "test_it", "passed"), failed("test_it", "RuntimeError: wrong")


@pytest.mark.parametrize(
    ("earlier", "hints"),
    [
        ([PASS], ["did not fail in the baseline; changed since then: torch 2.8 -> 2.9"]),
        ([FAIL, PASS], []),
        ([Attempt("a.py", "test_it", "xfailed")], []),
        ([failed("test_it", "ValueError: another")], []),
    ],
)
def test_only_a_test_that_passed_at_once_blames_the_change(tmp_path, earlier, hints):
    sides = {"e": (earlier, {"torch": "2.8"}, {})}, {"e": ([FAIL], {"torch": "2.9"}, {})}
    assert summarise(run_with_baseline(tmp_path, *sides)).groups[0].hints == hints


def test_a_cell_that_has_not_started_has_lost_no_pin_and_no_test(tmp_path):
    earlier, now = (dict.fromkeys("ab", ([PASS], {"torch": each}, {})) for each in ("2.8", "2.9"))
    folder = run_with_baseline(tmp_path, earlier, now)
    folder.journal("b", "s").unlink()
    del folder.record.locks["b"]
    summary = summarise(folder)
    assert (baseline_lines(summary), summary.shrunk) == (["torch 2.8 -> 2.9 (in a)"], [])
