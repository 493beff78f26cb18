"""The numbers of a mismatch, and the tolerance that would pass."""

import pytest

from orchestrator.verdicts.mismatch import excess_in, mismatch_in, passing_tolerance
from support import mismatches
from support.failures import CLOSE
from support.mismatches import of_numpy, of_torch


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
            {"atol": 0.51},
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
    assert passing_tolerance(message, mismatch) == passing


@pytest.mark.parametrize(
    ("message", "kind", "factor"),
    [
        (mismatches.ROUNDING, "exact", 1.25),
        (mismatches.SIGN_FLIP, "exact", 125),
        (mismatches.SCALARS, "exact", 44_250),
        (mismatches.TWO_ELEMENTS, "at-most", 31.25),
        (of_torch(2.0, 0.5, at=1, atol=0), "exact", 31.25),
        (of_torch(2.0, 0.5, at=1, rtol=0), "exact", 200_000),
        (of_torch(0.5, "inf", rtol=1.3e-6), "exact", 50_000),
        (of_torch(0.5, "inf", at=1), "at-most", 50_000),
        (of_torch(1000.0, "inf", rtol=0.001), "at-most", 1e8),  # float16 overflows at 0.01 too
        (of_torch(0.5, "inf", atol=0), "zero-tolerance", 0),
        (of_torch(1e300, "inf", atol=1e-300), "infinite", 0),
        (of_torch(0.0, 0.0), "no-numbers", 0),
        (of_torch(1.0, 0.001), "no-numbers", 0),
        (mismatches.INTEGERS, "zero-tolerance", 0),
        (mismatches.NAN, "nan", 0),
        (mismatches.INFINITE, "infinite", 0),
        (mismatches.NUMPY_NAN, "nan", 0),
        (of_numpy(1, 0.02, atol=0.001), "exact", 1.998),
        (of_numpy(2, 0.5), "at-least", 50),
        (of_numpy(1, 0.02, which=""), "at-least", 2),
        (of_numpy(1, 0.001, which=""), "zero-tolerance", 0),
        (of_numpy(2, 0.02, atol=0.001), "no-numbers", 0),
        ("The difference between a and b is 0.25, which exceeds 0.1", "no-numbers", 0),
        ("Tensors are not close", "no-numbers", 0),
    ],
)
def test_how_far_a_failure_is_over_its_tolerance(message, kind, factor):
    assert excess_in(message, mismatch_in(message)) == (kind, pytest.approx(factor, rel=2e-3))


@pytest.mark.parametrize(
    ("message", "passing"),
    [
        (of_numpy(1, 0.02), {"atol": 2.1, "rtol": 0.021}),
        (of_numpy(2, 0.02), {"atol": 2.1}),  # the other element may be 1 against 0
        (of_torch(2.0, 0.5), {"atol": 2.0, "rtol": 0.51}),  # bfloat16 rounds 0.501 to this
    ],
)
def test_no_tolerance_is_promised_that_could_fail(message, passing):
    assert passing_tolerance(message, mismatch_in(message)) == passing
