# The default matrix. It tests ATen's plain kernels, and the vectorised kernels for this CPU.
version: 1

environments:
  cpu:
    torch: 2.13.0
    packages: [numpy]

axes:
  env.ATEN_CPU_CAPABILITY: {default: default, native: null}

suites:
  smoke:
    dir: ../suites/smoke
    preload: [torch]
    timeout: 300
    min_tests: 300
  aten:
    runner: gtest
    dir: "{site_packages}/torch"
    tests: [test/atest, test/c10_Half_test, test/reduce_ops_test]
    # Some torch wheels do not include these test programs.
    may_be_empty: ["*"]
    min_tests: 0
    timeout: 300
