"""The cause that a failure gets."""

import pytest

from support.failures import CLOSE, MESSAGES, failure
from support.judging import CLASSIFIER


@pytest.mark.parametrize(("cause", "message"), MESSAGES)
def test_a_message_gets_its_cause(cause, message):
    assert CLASSIFIER.of(failure(message)) == cause


@pytest.mark.parametrize(
    ("cause", "attempt"),
    [
        (
            "other",
            failure("KeyError: 1", details='  File "a.py"\n    raise MemoryError\nKeyError: 1'),
        ),
        ("other", failure("KeyError: 1", output="retrying, as it timed out")),
        ("accuracy", failure("Exception: Caused by sample input", details=CLOSE.format(1, 1, 1))),
        ("crash", failure("it died of SIGSEGV", "crashed", output="not implemented yet")),
        ("sanitizer", failure("it died", "crashed", output="==1==ERROR: AddressSanitizer: x")),
        ("device-lost", failure("it hung", "timeout", output="ZE_RESULT_ERROR_DEVICE_LOST")),
        ("timeout", failure("it hung", "timeout")),
    ],
)
def test_source_lines_and_prints_are_not_taken_for_the_error(cause, attempt):
    assert CLASSIFIER.of(attempt) == cause


def test_only_an_error_of_the_tests_own_process_has_it_replaced():
    error = "RuntimeError: CUDA error: device-side assert triggered"
    message = f"AssertionError: assert 'ok' == '{error}'\n  \n  - {error}\n  + ok"
    details = "".join(f"E       {line}\n" for line in message.splitlines())
    attempts = [
        failure(message, details=details),
        failure(message, details=f"E   {error}\n\nDuring handling of the above:\n\n{details}"),
        failure(message, details=details, output=f"  {error}"),
    ]
    assert [(CLASSIFIER.of(each), CLASSIFIER.is_sticky(each)) for each in attempts] == [
        ("other", False),
        ("device-lost", True),
        ("device-lost", True),
    ]
