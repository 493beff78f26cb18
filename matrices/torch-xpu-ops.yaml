# Not run on its hardware. The unit tests of torch-xpu-ops' nightly on Linux, against the nightly wheel.
# Its other jobs (skipped_ut, profiling, model benchmarks) are not included. Known failures are read
# from GitHub's issues, so set GITHUB_TOKEN. On a host with one device, give `--runnable`.
version: 1

environments:
  linux:
    extends: ../environments/xpu-linux.yaml
    runs_on: [bmg-test]
    suites: [op_regression, op_extended, op_ut]
  distributed: # runs without a container, and needs four devices that Xe Link connects
    extends: linux
    kind: venv
    dockerfile: null
    container: null
    activate: [../environments/xccl.sh]
    runs_on: [distributed]
    suites: [op_regression_dev1, xpu_distributed]

x-issues:
  - &skipped {github: intel/torch-xpu-ops, labels: [skipped], issues: [1624]}
  - &random {github: intel/torch-xpu-ops, labels: [random], expect: flaky}
  - &bmg
    github: intel/torch-xpu-ops
    labels: [skipped_bmg]
    when:
      # Matches a Battlemage device by its name, or by its PCI id if the driver has no name for it.
      device: ["Arc*B[57][0-9]0", "Pro B[5-7][0-9]", "0xe2[0-2]", "Device e2[0-2]", Battlemage]

suites:
  op_regression:
    source: torch-xpu-ops
    dir: test/regressions
    retries: 1
    expectations: [*skipped, *bmg, *random]

  op_regression_dev1: # its test does nothing if it has only one device
    source: torch-xpu-ops
    dir: test/regressions
    tests: [test_operation_on_device_1.py]
    devices: 2
    timeout: 180
    expectations: [*skipped, *bmg, *random]

  op_extended:
    source: torch-xpu-ops
    dir: test/xpu/extended
    tests: [test_ops_xpu.py]
    env: {PYTORCH_TEST_WITH_SLOW: 1}
    retries: 1
    expectations: ["{source}/test/xpu/extended/skip_list_common.py", *skipped, *bmg, *random]

  op_ut:
    source: torch-xpu-ops
    dir: test/xpu
    tests_from: "{source}/test/xpu/skip_list_common.py"
    may_be_empty:
      # These files contain tests only on a host with CUDA.
      - test_cuda_primary_ctx_xpu.py
      - test_cuda_sanitizer_xpu.py
      - test_cuda_trace_xpu.py
      # The skip list names these files, but they do not exist. The last two are in PyTorch's test/dynamo.
      - dynamo/test_export_xpu.py
      - dynamo/test_logging_xpu.py
      - ../../../../test/test_callback.py
      - ../../../../test/test_modes.py
    env: {PYTORCH_TEST_WITH_SLOW: 1}
    files: # this file counts warnings, so the fallback warnings are turned off for it
      test_linalg_xpu.py: {env: {PYTORCH_DEBUG_XPU_FALLBACK: 0}}
    retries: 1
    expectations: ["{source}/test/xpu/skip_list_common.py", *skipped, *bmg, *random]

  xpu_distributed:
    source: torch-xpu-ops
    dir: test/xpu
    tests_from: "{source}/test/xpu/skip_list_dist.py"
    env:
      PYTORCH_TEST_WITH_SLOW: 1
      PYTHONPATH: "{source}/../../test/distributed/pipelining"
    devices: 4
    timeout: 3600
    expectations: ["{source}/test/xpu/skip_list_dist.py", *skipped, *bmg, *random]
