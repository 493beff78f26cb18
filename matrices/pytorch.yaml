# Not run on its hardware, nor on the CPU. PyTorch's own operator tests, at the commit of the wheel.
# With `--runnable`, only the cells for which this host has a device are run.
version: 1

environments:
  cpu:
    extends: ../environments/pytorch-tests.yaml
    python: 3.12
    torch: {version: 2.13.0, index: "https://download.pytorch.org/whl/cpu"}
    env: {PYTORCH_TESTING_DEVICE_ONLY_FOR: cpu}
  cuda:
    extends: ../environments/cuda.yaml
    env: {PYTORCH_TESTING_DEVICE_ONLY_FOR: cuda}
  rocm:
    extends: ../environments/rocm.yaml
    env: {PYTORCH_TESTING_DEVICE_ONLY_FOR: cuda}

suites:
  core:
    source: pytorch
    dir: test
    tests:
      - test_autograd.py
      - test_binary_ufuncs.py
      - test_indexing.py
      - test_linalg.py
      - test_nn.py
      - test_reductions.py
      - test_torch.py
      - test_unary_ufuncs.py
      - test_view_ops.py
    preload: [torch]
    retries: 1
  opinfo:
    source: pytorch
    dir: test
    tests: [test_ops.py, test_ops_fwd_gradients.py, test_ops_gradients.py, test_modules.py]
    preload: [torch]
    retries: 1
