# The default matrix: ATen's plain kernels, and the vectorised ones that this CPU picks.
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
