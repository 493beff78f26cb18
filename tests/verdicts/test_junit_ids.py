"""Pairing JUnit cases with test ids."""

import pytest

from orchestrator.verdicts.junit_ids import CaseFinder


@pytest.mark.parametrize(
    ("cases", "test_id", "found"),
    [
        (["third_party.xpu.test_a.T::test"], "test_a.py::T::test", 0),
        (["T::test"], "test_a.py::T::test", 0),
        (["test_b.T::test", "test_a.T::test"], "test_a.py::T::test", 1),
        (["test_b.T::test"], "test_a.py::T::test", None),
        (["x.test_a::test", "y.test_a::test"], "test_a.py::test", None),
        (["Half::Adds"], "c10_test::Half::Adds", 0),
        (["t.ops.test_a"], "ops/test_a.py", 0),
    ],
)
def test_which_junit_case_is_a_tests(cases, test_id, found):
    expected = {} if found is None else {test_id: cases[found]}
    assert CaseFinder(cases).pair([test_id]) == expected
