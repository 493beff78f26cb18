# Compares torch.compile with eager mode for three small models on the CPU. It needs a C++ compiler.
# To compare the metrics of two runs, give the first run's folder to the second run as --baseline.
version: 1

environments:
  cpu:
    torch: 2.13.0
    packages: [numpy]

x-models: &models
  runner: command
  dir: ../suites/models
  command: [python, bench.py, --only, "{test}", "--{dtype}", --output, "{out}/result.csv"]
  tests_from: ../suites/models/expected.csv

suites:
  accuracy:
    <<: *models
    args: [--accuracy]
    params:
      dtype: {float32: float32, amp_bf16: amp --amp-dtype bfloat16}
    csv: {file: "{out}/result.csv", status: accuracy}
    expectations: [../suites/models/expected.csv]

  performance:
    <<: *models
    args: [--performance]
    params: {dtype: [float32]}
    csv: {file: "{out}/result.csv"}
    workers: 1 # on the CPU, two benchmarks would slow each other down
    metrics:
      speedup: {better: higher, tolerance: 20%}
      abs_latency: {better: lower, tolerance: 100%} # the speed of a shared machine varies a lot
