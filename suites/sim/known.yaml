- {test: "*::test_leaves_a_sticky_error", expect: fail, cause: device-lost, reason: planted}
- {test: "*::test_aborts_in_the_driver", expect: fail, cause: crash, reason: planted}
- test: "*::test_histc_has_no_kernel*"
  expect: fail
  cause: not-implemented
  when: {fallback: off}
  reason: histc needs the CPU fallback
