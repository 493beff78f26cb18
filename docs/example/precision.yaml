# The run in docs/report.png. It fails on purpose: see test_precision.py.
version: 1

environments:
  cpu:
    torch: 2.13.0
    packages: [numpy, expecttest]

axes:
  env.ATEN_CPU_CAPABILITY: {default: default, native: null}

suites:
  smoke: {dir: ../../suites/smoke, preload: [torch]}
  float32: &precision
    dir: .
    select: cpu_float32
    preload: [torch]
    expectations: [known.yaml]
  float16: {<<: *precision, select: cpu_float16}
  bfloat16: {<<: *precision, select: cpu_bfloat16}
