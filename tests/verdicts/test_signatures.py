"""Failures of one kind share a signature."""

import pytest

from orchestrator.model.attempt import Attempt
from orchestrator.verdicts.signatures import headline, is_same, kinds_of_failure, normalised
from support.failures import CLOSE, failure
from support.judging import CLASSIFIER


def test_many_failures_read_as_few_problems():
    templates = [
        CLOSE.format("{n}", "0.{n}", "{n}e-05"),
        "NotImplementedError: \"op{n}_xpu\" not implemented for '{dtype}'",
        "OutOfMemoryError: XPU out of memory. Tried to allocate {n}.00 GiB.",
        "RuntimeError: expected scalar type {dtype} at 0x7f{n}a in /tmp/x{n}/a.py, shape [{n}, 3]",
        "RuntimeError: index {n} is out of bounds",
        "KeyError: 'weight'",
        "KeyError: 'bias'",
    ]
    signatures = {template: set() for template in templates}
    for n in range(300):
        for template in templates:
            attempt = failure(template.format(n=n, dtype=("Half", "BFloat16", "Float")[n % 3]))
            cause = CLASSIFIER.of(attempt)
            signatures[template].add(normalised(headline(attempt, cause, CLASSIFIER), cause))
    assert [len(each) for each in signatures.values()] == [1] * 7
    assert len(set().union(*signatures.values())) == 7


def test_an_error_that_opinfo_raises_again_keeps_its_signature():
    real = "AssertionError: Scalars are not close!"
    message = "Exception: Scalars are not close!\n\nCaused by sample input at index 0"
    wrapped = failure(message, details=f"Traceback:\n{real}\n\nTraceback:\n{message}")
    assert headline(wrapped, "accuracy", CLASSIFIER) == real


@pytest.mark.parametrize(
    ("stored", "outcome", "texts"),
    [
        ("OSError: PATH has N UNIT", "failed", {"message": "OSError: /a/b has 12 bytes\nmore"}),
        (
            "Expected equality of these values: a.size() N",
            "failed",
            {
                "message": "a.cc:3: Failure\nExpected equality of these values:\n  a.size()\n    Which is: x\n  2\nnoise"
            },
        ),
        (
            "the command exited with status 70: KeyError: 'a'",
            "failed",
            {
                "message": "the command exited with status 70",
                "output": "KeyError: 'a'\nbye",
                "reason_code": "exit-status",
            },
        ),
        ("ValueError: old", "failed", {"message": "ValueError: \nold\nmore"}),
        (
            "failed: [ FAILED ] Math.Add",
            "failed",
            {
                "output": "[  FAILED  ] Math.Add (1 ms)\n[  FAILED  ] 1 test, listed:\n 1 FAILED TEST"
            },
        ),
        ("timed out after N s in wait", "timeout", {"message": "timed out after 600 s"}),
    ],
)
def test_a_signature_that_a_rule_has_stored_goes_on_matching(stored, outcome, texts):
    (kind,) = kinds_of_failure(Attempt("a", "b", outcome, **texts), CLASSIFIER)
    assert is_same(kind, stored), kind
    assert not is_same(kind, f"Another {stored}")
