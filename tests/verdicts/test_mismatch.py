"""The numbers of a mismatch, and the tolerance that would pass."""

import pytest

from orchestrator.verdicts.mismatch import mismatch_in, passing_tolerance
from support.failures import CLOSE


@pytest.mark.parametrize(
    ("message", "mismatch", "passing"),
    [
        (
            CLOSE.format(3, 0.0030517, 0.123046),
            {
                "abs": 0.0030517,
                "rel": 0.123046,
                "atol": 1e-5,
                "rtol": 1.3e-6,
                "elements": 3,
                "total": 100,
            },
            {"atol": 0.0031, "rtol": 0.13},
        ),
        (
            CLOSE.format(3, 2.55, "inf"),
            {"abs": 2.55, "atol": 1e-5, "rtol": 1.3e-6, "elements": 3, "total": 100},
            {"atol": 2.6},
        ),
        (
            CLOSE.format(3, "nan", "nan"),
            {"atol": 1e-5, "rtol": 1.3e-6, "elements": 3, "total": 100},
            None,
        ),
        (
            "Not equal to tolerance rtol=1e-07, atol=0\nMax absolute difference among violations: 0.5",
            {"abs": 0.5, "atol": 0, "rtol": 1e-7},
            {"atol": 0.5},
        ),
        (
            "The difference between a and b is 0.25, which exceeds 0.1",
            {"abs": 0.25},
            {"atol": 0.25},
        ),
        ("Tensors are not close", None, None),
    ],
)
def test_a_mismatch_has_its_numbers(message, mismatch, passing):
    assert mismatch_in(message) == mismatch
    assert passing_tolerance(mismatch) == passing
