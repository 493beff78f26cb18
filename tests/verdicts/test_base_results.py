"""When a test that fails on both sides of `--compare-base --repeat` counts as worse."""

import pytest

from orchestrator.model.attempt import Attempt, FailureKind, Result
from orchestrator.verdicts.base_results import BaseResult


@pytest.mark.parametrize(
    ("before", "after", "tries", "expected"),
    [
        (1, 10, 10, "fewer-failures"),
        (1, 6, 10, "fewer-failures"),  # p = 0.029
        (1, 5, 10, "same-failure"),  # p = 0.070
        (10, 10, 10, "same-failure"),
        (9, 1, 10, "same-failure"),
        (1, 2, 2, "same-failure"),
    ],
)
def test_only_a_rate_that_chance_cannot_explain_is_worse(before, after, tries, expected):
    kind = FailureKind("other", "KeyError")
    attempts = [Attempt("a.py", "t", "failed" if n < after else "passed") for n in range(tries)]
    result = Result("e", "s", "a.py", attempts, "new", kinds=(kind,), failures=after)
    base = BaseResult(outcome="failed", signatures=["KeyError"], failures=before, tries=tries)
    assert base.compared_with(result) == expected
    assert base.excuses(kind, result) == (expected == "same-failure")
