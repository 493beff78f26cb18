"""Steps in a series of nights."""

import pytest

from orchestrator.runs.change_points import change_points
from support.noise import step_rates


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ([10, 10, 15, 15], [2]),
        ([10, 10.2, 10.1, 9.9, 8, 8.1], [4]),
        ([10, 10, 10, 10, 12, 12, 12, 10, 10, 10], [4, 7]),
        ([0, 0, 0, 2, 2, 2], [3]),
        ([10, 10, 30, 10, 10, 10], []),
        ([10, 10, 10, 10, 30], []),
        ([10, 10, 10, 10.1, 10.1, 10.1], []),
        ([0, 0, 0, 0], []),
        ([], []),
    ],
)
def test_a_step_lasts_and_an_outlier_does_not(values, steps):
    assert change_points(values) == steps


def test_two_steps_never_fall_on_one_night():
    assert change_points([15, 10, 10, 20, 20, 20, 20, 10]) == [3]


def test_steps_are_found_through_noise():
    exact, false = step_rates(100, nights=30)
    assert exact >= 0.85 and false <= 0.05
