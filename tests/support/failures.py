"""Failure messages with their causes, and a CI log with its problems."""

import json

from orchestrator.model.attempt import Attempt
from support.project import ROOT


def _samples(name):
    lines = (ROOT / "tests" / "samples" / name).read_bytes().splitlines()
    return [(each["class"], each["text"]) for each in map(json.loads, lines)]


_BUFFER = "Error: command buffer exited with error status.\n\tError: \n\t(null)\n\t"
_NPU = "RuntimeError: NPU function error: call aclnnAdd failed, error code is "
_ASSERT = "CUDA error: device-side assert triggered"
# Each is also read as a log.
OF_DEVICES = [
    *_samples("more-failures.jsonl"),
    ("device-lost", "RuntimeError: Triton Error [ZE]: 0x70000001"),
    ("out-of-memory", "InductorError: RuntimeError: Triton Error [ZE]: 0x70000003"),
    ("compile", "RuntimeError: Triton Error [ZE]: 0x78000011"),
    ("compile", f"RuntimeError: Triton Error [ZE]: {0x78000011}"),
    ("device-lost", f"RuntimeError: Triton Error [ZE]: {0x70000001}"),
    ("environment", "RuntimeError: Triton Error [ZE]: 0x78000001"),
    ("compile", "RuntimeError: miopenStatusUnknownError\nMIOpen(HIP): Error [Compile] x"),
    ("other", "RuntimeError: Triton Error [ZE]: 0x78000004"),
    ("device-lost", "RuntimeError: Triton Error [CUDA]: misaligned address"),
    ("environment", "RuntimeError: Triton Error [CUDA]: device kernel image is invalid"),
    ("environment", "RuntimeError: Triton Error [HIP]:  Code: 98, Messsage: x"),
    ("other", "RuntimeError: Triton Error [HIP]:  Code: 1, Messsage: invalid argument"),
    ("device-lost", f"{_NPU}507011"),
    ("out-of-memory", f"{_NPU}207001"),
    ("environment", f"{_NPU}507033"),
    ("timeout", f"{_NPU}507046"),
    ("not-implemented", f"{_NPU}500002\nEZ3003: no kernel for [Add1]"),
    ("other", f"{_NPU}561103\nEZ9999: Inner Error!"),
    ("other", "ValueError: the size is 507015, and all_reduce error is 2"),
    ("compile", "RuntimeError: Graph compile failed. synStatus=synStatus 26 [Generic failure]."),
    ("environment", "RuntimeError: synStatus=8 [Device not found]"),
    ("out-of-memory", "RuntimeError: MODULE:PT_DEVMEM Allocation failed for size::1024"),
    ("device-lost", "RuntimeError: MUSA error: unknown error"),
    ("device-lost", "RuntimeError: MUSA error: misaligned address"),
    ("not-implemented", "RuntimeError: MUSA error: operation not supported"),
    ("device-lost", f"{_BUFFER}Ignored (IOAF code 4)"),
    ("out-of-memory", f"{_BUFFER}Insufficient Memory (IOAF code 8)"),
    ("other", f"AssertionError: 'assert' unexpectedly found in '{_ASSERT}'"),
    ("other", f"AssertionError: Regex didn't match: 'a' not found in '{_ASSERT}'"),
    ("other", f"AssertionError: assert 'ok' in '{_ASSERT}'"),
    ("other", f"AssertionError: 'ok' not found in '{'and so on ' * 300}{_ASSERT}'"),
    ("other", f"AssertionError: assert 1 == 0\n +  where 1 = Done(stderr='{_ASSERT}').code"),
    ("other", f'AssertionError: "{_ASSERT}" does not match "index 3 is too large"'),
    ("other", f"AssertionError: Regex pattern '{_ASSERT}' does not match 'no'."),
    ("device-lost", f"AssertionError: \"too large\" does not match \"{_ASSERT}: 'a' in 'b'\""),
    ("device-lost", f"AssertionError: Regex pattern did not match.\n Input: '{_ASSERT}'"),
    ("device-lost", f"AssertionError: 'a' not found in 'b'\n\nRuntimeError: {_ASSERT}"),
    ("environment", "AssertionError: 'ok' not found in 'ImportError: no torch'"),
]
MESSAGES = [
    *_samples("failures.jsonl"),
    *OF_DEVICES,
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
