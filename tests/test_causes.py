"""Causes, the numbers of a mismatch, groups, and `triage`."""

import io
import json
import re
from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.intake.ci_log import suspect_lines
from orchestrator.model.attempt import Attempt
from orchestrator.verdicts.mismatch import mismatch_in, passing_tolerance
from orchestrator.verdicts.regex_prefilter import RegexPrefilter, required_words
from orchestrator.verdicts.signatures import headline, normalised
from orchestrator.verdicts.triage import MAX_PROBLEMS, log_prefilter, problems_in
from support.judging import CLASSIFIER

SAMPLES = Path(__file__).with_name("samples") / "failures.jsonl"
MESSAGES = [
    (each["class"], each["text"]) for each in map(json.loads, SAMPLES.read_bytes().splitlines())
] + [
    ("accuracy", "AssertionError: Scalars are not equal!"),
    ("accuracy", "RuntimeError: Difference from float64 is larger with decomposition x.default"),
    ("accuracy", "GradcheckError: Jacobian mismatch for output 0 with respect to input 1"),
    ("accuracy", "assert 1.0 == 1.1 ± 1.1e-06"),
    ("not-implemented", "RuntimeError: linalg.inv: Low precision dtypes not supported. Got Half"),
    ("not-implemented", "RuntimeError: Short is not supported in oneDNN!"),
    ("not-implemented", "RuntimeError: sort currently does not support complex dtypes"),
    ("not-implemented", "RuntimeError: mode only supports CPU AND CUDA device type, got: xpu"),
    ("not-implemented", "RuntimeError: device type of values (xpu) must be CPU or CUDA or Meta"),
    ("not-implemented", "RuntimeError: This function doesn't handle types other than float"),
    ("environment", "RuntimeError: PyTorch was compiled without CUDA support"),
    ("not-implemented", "RuntimeError: masks are not supported yet"),
    ("not-implemented", "RuntimeError: the vendor does Not implement this call"),
    ("not-implemented", "TypeError: the MPS framework doesn't support float64"),
    ("out-of-memory", "RuntimeError: UR backend returns:40 (UR_RESULT_ERROR_OUT_OF_RESOURCES)"),
    ("out-of-memory", "RuntimeError: Failed to allocate device memory"),
    ("out-of-memory", "RuntimeError: cnrtMalloc failed, ret = 100100"),
    ("out-of-memory", "InductorError: OutOfMemoryError: HIP out of memory"),
    ("device-lost", "AcceleratorError: CUDA error: device-side assert triggered"),
    ("device-lost", "RuntimeError: NPU function error: synchronize, error code is 507035"),
    ("device-lost", "Memory access fault by GPU node-2 on address 0x7f00"),
    ("crash", "ProcessExitedException: process 1 terminated with signal SIGSEGV"),
    ("timeout", "RuntimeError: Process 0 terminated or timed out after 300.1 seconds"),
    ("compile", "kernel.cpp(12): error C2065: undeclared identifier"),
    ("environment", "\x1b[31mModuleNot\x1b[0mFoundError: No module named 'scipy'"),
    ("environment", "OSError: libgomp.so: cannot allocate memory in static TLS block"),
    ("environment", "RuntimeError: Torch XPU was not compiled with SYCLTLA support."),
    ("sanitizer", "========= Error: Race reported between Write access at f+0x10 and Read"),
    ("out-of-memory", "RuntimeError: Invalid buffer size: 24.00 GB"),
    ("compile", "OutOfResources: out of resource: shared memory, Required: 131072"),
    ("compile", "collect2: error: ld returned 1 exit status"),
    ("environment", "RuntimeError: Distributed package doesn't have NCCL built in"),
    ("environment", "RuntimeError: Ninja is required to load C++ extensions"),
    ("not-implemented", "RuntimeError: No available kernel. Aborting execution."),
    ("accuracy", "ValueError: the error 0.01 is greater than tolerance 0.002"),
    ("timeout", "DistStoreError: wait timeout after 60000ms"),
    ("crash", "free(): invalid pointer"),
    ("crash", "RuntimeError: DataLoader worker (pid 12) is killed by signal: Killed."),
    (
        "crash",
        "AssertionError: Scalars are not equal!\n\nExpected 0 but got -6.\nAbsolute difference: 6\n"
        "Expected exit code 0 but got -6 for pid: 123",
    ),
    ("other", "TypeError: 'tuple' object does not support item assignment"),
    ("other", "AssertionError: assert 'timed out' in 'done'"),
    ("other", "AssertionError: Regex didn't match: 'out of memory' not found in 'x'"),
    ("other", "AssertionError: NotImplementedError not raised"),
    ("other", "AssertionError: 'out of memory' not found in 'all is well'"),
    ("other", "RuntimeError: masked_fill only supports boolean masks"),
    ("other", "AssertionError: The supported dtypes for argsort on device type xpu are incorrect!"),
    (
        "other",
        "The operator 'a::b' is not currently supported on the MPS backend and will fall back",
    ),
]
CLOSE = """AssertionError: Tensor-likes are not close!

Mismatched elements: {} / 100 (3.0%)
Greatest absolute difference: {} at index (1, 2) (up to 1e-05 allowed)
Greatest relative difference: {} at index (0, 2) (up to 1.3e-06 allowed)"""


def failure(message, outcome="failed", **more):
    return Attempt("a.py", "test_a", outcome, message=message, **more)


@pytest.mark.parametrize(("cause", "message"), MESSAGES)
def test_a_message_gets_its_cause(cause, message):
    assert CLASSIFIER.of(failure(message)) == cause


def test_clues_never_rule_out_a_pattern_that_matches():
    patterns = [pattern for _, pattern in CLASSIFIER.patterns]
    patterns += [
        r"(?i)ASSERTION",
        r"x?\d+",
        r"(a|)Error",
        r"(?:Not)?Impl\w{0,3}",
        r"(?!z)(XPU){1,2} ",
    ]
    clues = RegexPrefilter(patterns)
    for _, message in MESSAGES:
        matching = {at for at, pattern in enumerate(patterns) if re.search(pattern, message)}
        assert matching <= set(clues.candidates(message))
    assert all(min(map(len, required_words(pattern))) >= 3 for _, pattern in CLASSIFIER.patterns)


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


LOG = f"""\
+ echo 'driver installation failed'
test_a.py::test_timed_out_is_raised[timed out] PASSED
a.py:3: UserWarning: the op is not supported on this card
ValueError: no luck
    raise ImportError("it would be an error")
{CLOSE.format(1, 0.5, 0.5)}
FAILED test_a.py::test_b[x - y] - AssertionError: Tensor-likes are not close!
E   RuntimeError: failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)
Fatal Python error: Aborted
##[error]The action has timed out.
E   Exception: no luck
a.py:7: NotImplementedError
FAILED test_a.py::test_c - RuntimeError: failed with err...
"""
FOUND = [
    ("device-lost", 12, 1),
    ("accuracy", 6, 2),
    ("crash", 13, 1),
    ("timeout", 14, 1),
    ("other", 4, 2),
]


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


def test_triage_keeps_a_bounded_number_of_problems():
    problems = triaged("".join(f"KeyError: key{n}\n" for n in range(500)).encode())
    assert len(problems) == MAX_PROBLEMS + 1
    assert sum(each.count for each in problems) == 500


def test_triage_refuses_a_log_that_it_would_misread():
    with pytest.raises(InputError, match="UTF-16"):
        triaged(LOG.encode("utf-16"))


def test_triage_reads_a_file_or_standard_input_with_the_users_patterns(project):
    project.write("log.txt", LOG.encode())
    ran = project.call("triage", "log.txt", "--json")
    assert [(each["cause"], each["line"], each["count"]) for each in ran.lines] == FOUND
    project.write("own.yaml", {"causes": {"environment": "no luck"}})
    ran = project.call("triage", "-", "--expectations", "own.yaml", stdin=LOG)
    assert ran.stdout.splitlines()[1].split() == [
        "environment",
        "4",
        "2",
        "ValueError:",
        "no",
        "luck",
    ]
    assert project.call("triage", "gone.txt").code == 2
