version: 1
rules:
  - {tests: "*::test_leaves_a_sticky_error", expect: fail, cause: device-lost, reason: It is planted.}
  - {tests: "*::test_aborts_in_the_driver", expect: fail, cause: crash, reason: It is planted.}
  - tests: "*::test_histc_has_no_kernel_sim"
    expect: fail
    cause: not-implemented
    when: {fallback: off}
    reason: histc needs the CPU fallback.
