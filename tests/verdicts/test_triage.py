"""The problems that are found in a CI log."""

import io

import pytest

from orchestrator.errors import InputError
from orchestrator.intake.ci_log import suspect_lines
from orchestrator.verdicts.triage import MAX_PROBLEMS, log_prefilter, problems_in
from support.failures import FOUND, LOG, OF_DEVICES
from support.judging import CLASSIFIER


def triaged(content):
    lines = suspect_lines(io.BytesIO(content), "log", log_prefilter(CLASSIFIER))
    return problems_in(lines, CLASSIFIER)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "stamp",
    [
        "",
        "2025-08-26T04:43:04.6114451Z ",
        "Sep  9 18:35:37 ",
        "[18:35:37] \x1b[31m",
        "job\tRun it\t2025-08-26T04:43:04.61Z ",
    ],
)
def test_triage_groups_errors_and_passes_over_what_only_mentions_one(stamp, end):
    problems = triaged(
        ("\ufeff" + "".join(stamp + line + end for line in LOG.splitlines())).encode()
    )
    assert [(each.cause, each.line, each.count) for each in problems] == FOUND
    assert (
        problems[0].excerpt == "RuntimeError: failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)"
    )


def test_triage_counts_lines_across_blocks_and_survives_odd_bytes():
    long_line = b"." * 2_500_000 + b" Segmentation fault " + b"." * 5000
    problems = triaged(
        b"all is well, so far\n" * 70_000 + b"\xff\0\n" + long_line + b"\nMemoryError"
    )
    assert [(each.cause, each.line) for each in problems] == [
        ("out-of-memory", 70_003),
        ("crash", 70_002),
    ]
    assert "Segmentation fault" in problems[1].excerpt and len(problems[1].excerpt) <= 400


def test_a_device_error_leads_its_log_unless_a_test_only_quotes_it():
    assert [(triaged(text.encode())[0].cause, text) for _, text in OF_DEVICES] == OF_DEVICES


def test_triage_keeps_a_bounded_number_of_problems():
    problems = triaged("".join(f"KeyError: key{n}\n" for n in range(500)).encode())
    assert len(problems) == MAX_PROBLEMS + 1
    assert sum(each.count for each in problems) == 500


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_triage_reads_utf_16_as_it_reads_utf_8(codec):
    # One byte of U+010A is a line feed, and the face takes two units.
    log = "\ufeff" + "\u010a 10%\r\U0001f600 all is well\r\n" * 60_000 + LOG + "KeyError: \u00e9"
    problems = triaged(log.encode(codec))
    assert problems == triaged(log.encode())
    assert (problems[0].line, problems[-1].excerpt) == (60_012, "KeyError: \u00e9")
    assert triaged(log.encode(codec)[:-1])[-1].excerpt == "KeyError: \ufffd"


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-32"])
def test_triage_refuses_a_log_that_it_would_misread(codec):
    with pytest.raises(InputError, match="is binary, or text in an encoding"):
        triaged(LOG.encode(codec))
