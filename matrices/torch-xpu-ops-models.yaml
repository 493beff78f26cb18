# Not run on its hardware. The model jobs and the micro-benchmarks of torch-xpu-ops on Linux.
# This is the full weekly set. To run a part of it, give `-k`, as in -k 'bfloat16 and training'.
# Metrics are compared only if you give `--baseline` or `--compare-base`. The pt2e job is not included.
version: 1

environments:
  linux:
    extends: ../environments/xpu-linux.yaml
    runs_on: [bmg-test]
    requirements:
      - pytorch/.ci/docker/requirements-ci.txt
      - pytorch/.ci/docker/ci_commit_pins/huggingface-requirements.txt
    packages:
      [accelerate, 'numpy==1.24.4; python_version == "3.10"', openpyxl, pandas, pip, psutil, pyyaml, scipy, timm, torchaudio, torchvision]
    container:
      mounts: ["~/.cache/huggingface:/huggingface"]
    env: {HF_HOME: /huggingface}
    pass_env: [HF_TOKEN]
    suites: [huggingface, huggingface_performance, timm_models, timm_models_performance, microbench]
  torchbench:
    # TorchBench's install.py downloads data and changes packages, so it cannot be locked. Prepare
    # this environment as torch-xpu-ops' `linux-testenv` action does, and install torch in it.
    kind: existing
    interpreter: /opt/torchbench/env
    backend: xpu
    os: linux
    torch: ">=2.9"
    runs_on: [bmg-test]
    env: {PYTHONPATH: /opt/torchbench/benchmark}
    pass_env: [HF_TOKEN]
    sources:
      pytorch: {url: "https://github.com/pytorch/pytorch", commit_from: wheel, sparse: [benchmarks/dynamo]}
      torch-xpu-ops:
        url: https://github.com/intel/torch-xpu-ops
        commit_from: pytorch/third_party/xpu.txt
        path: pytorch/third_party/torch-xpu-ops
    suites: [torchbench, torchbench_performance]

x-dynamo: &dynamo
  runner: command
  source: torch-xpu-ops
  # torch-xpu-ops overwrites PyTorch's batch sizes and tolerances with its own files. So each model
  # runs in a temporary copy of the benchmark folder.
  command: >-
    work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT &&
    cp -r ../../benchmarks/dynamo/. .ci/benchmarks/. "$work" && cd "$work" &&
    { [ "$SUITE" != torchbench ] || ln -s "$PYTHONPATH" torchbenchmark; } &&
    python "$SUITE.py" --only {test} --{dtype} --{mode} -d xpu -n10 --backend=inductor
    --cold-start-latency --disable-cudagraphs --output {out}/result.csv
  params:
    dtype:
      float32: float32
      bfloat16: bfloat16
      float16: float16
      amp_bf16: amp --amp-dtype bfloat16
      amp_fp16: amp --amp-dtype float16
    mode: [inference, training]
  # torch-xpu-ops' check_expected.py ignores these models too.
  ignore: ["detectron2*", torchrec_dlrm, stable_diffusion_text_encoder, stable_diffusion_unet]
  timeout: 10800

x-accuracy: &accuracy
  args: [--accuracy]
  csv: {file: "{out}/result.csv", status: accuracy}

x-performance: &performance
  args: [--performance]
  csv: {file: "{out}/result.csv"}
  load_ahead: false
  metrics:
    abs_latency: {better: lower, tolerance: 10%}
    speedup: {better: higher, tolerance: 10%}

# If you use the LTS driver, replace `rolling` with `lts` in the paths below.
x-huggingface: &huggingface
  env: {SUITE: huggingface}
  tests_from: &a "{source}/.github/ci_expected_accuracy/rolling/inductor_huggingface_{mode}.csv"
  expectations: *a
x-timm: &timm
  env: {SUITE: timm_models}
  tests_from: &b "{source}/.github/ci_expected_accuracy/rolling/inductor_timm_models_{mode}.csv"
  expectations: *b
x-torchbench: &torchbench
  env: {SUITE: torchbench}
  tests_from: &c "{source}/.github/ci_expected_accuracy/rolling/inductor_torchbench_{mode}.csv"
  expectations: *c

suites:
  huggingface: {<<: [*dynamo, *accuracy, *huggingface]}
  timm_models: {<<: [*dynamo, *accuracy, *timm]}
  torchbench: {<<: [*dynamo, *accuracy, *torchbench]}
  huggingface_performance: {<<: [*dynamo, *performance, *huggingface]}
  timm_models_performance: {<<: [*dynamo, *performance, *timm]}
  torchbench_performance: {<<: [*dynamo, *performance, *torchbench]}

  microbench:
    runner: command
    source: torch-xpu-ops
    dir: test/microbench
    tests: ["*.py"]
    # The summary script reads the operator's name from the name of the log file.
    command: >-
      python {test} > {out}/"$(basename {test} .py)".log &&
      python ../../.github/scripts/microbench_summary.py {out} {out}/forward.csv &&
      python ../../.github/scripts/microbench_summary.py {out} {out}/backward.csv --backward
    csv: {file: "{out}/*.csv", id: "*"}
    load_ahead: false
    timeout: 1800
    metrics:
      time(us): {better: lower, tolerance: 10%}
      E2E forward time(us): {better: lower, tolerance: 10%}
      E2E total time(us): {better: lower, tolerance: 10%}
