"""Slowdowns through noise. benchmarks/noise.py has the figures."""

import pytest

from orchestrator.model.metrics import Metric
from support import noise


@pytest.mark.parametrize(
    "comparison", [noise.after_one_measurement, noise.after_a_judged_night, noise.against_the_base]
)
def test_slowdowns_are_found_with_few_false_alarms(comparison):
    rates = noise.rates(comparison, 2000)
    assert rates.found >= 0.95 and rates.false_alarms < 0.01 and rates.further_runs < 0.5


@pytest.mark.parametrize(
    ("better", "before", "now", "state"),
    [
        ("lower", 100, 110, "ok"),
        ("lower", 100, 111, "worse"),
        ("lower", 100, 80, "better"),
        ("higher", 100, 90, "ok"),
        ("higher", 100, 89, "worse"),
        ("higher", -10, -12, "worse"),
        ("lower", 0, 0, "ok"),
        ("lower", 0, 1, "worse"),
    ],
)
def test_the_tolerance_is_a_share_of_the_earlier_number(better, before, now, state):
    assert Metric(better=better).state_of(before, now) == state
