# Not run on its hardware. The unit tests of torch-xpu-ops' nightly on Linux, against the nightly wheel.
# Its other jobs (skipped_ut, profiling, model benchmarks) are not here. Known failures are read from
# GitHub's issues, so set GITHUB_TOKEN.
version: 1

environments:
  linux:
    extends: ../environments/xpu-linux.yaml
    suites: [op_regression, op_regression_dev1, op_extended, op_ut]
  distributed: # on the host itself, with at least four cards on one Xe Link
    extends: ../environments/xpu-ops-tests.yaml
    os: linux
    python: 3.10
    suites: [xpu_distributed]

suites:
  op_regression:
    source: torch-xpu-ops
    dir: test/regressions
    retries: 1
    expectations:
      - &skipped {github: intel/torch-xpu-ops, labels: [skipped]}
      - &bmg {github: intel/torch-xpu-ops, labels: [skipped_bmg], when: {device: "*Arc*B*"}}
      - &random {github: intel/torch-xpu-ops, labels: [random], expect: flaky}

  op_regression_dev1: # leave it out with --suite on a host with one card
    source: torch-xpu-ops
    dir: test/regressions
    tests: [test_operation_on_device_1.py]
    devices: 2
    timeout: 180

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
    may_be_empty: [dynamo/test_export_xpu.py, dynamo/test_logging_xpu.py] # listed, but gone
    env: {PYTORCH_TEST_WITH_SLOW: 1}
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
    expectations: ["{source}/test/xpu/skip_list_dist.py", *skipped, *random]
