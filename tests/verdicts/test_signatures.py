"""Failures of one kind share a signature."""

from orchestrator.verdicts.signatures import headline, normalised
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
