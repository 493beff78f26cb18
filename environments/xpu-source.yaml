# Not run on its hardware, and no full build of torch has been run. torch for xpu, built on Linux
# with the kernels of the chosen torch-xpu-ops commit. It needs git, GCC 13 and oneAPI on the host.
version: 1
extends: xpu-ops-tests.yaml
os: linux
torch: null
packages:
  [build, pip, pytest-timeout, pyyaml, requests, wheel,
   # torch needs these, and its pyproject.toml may not list them.
   filelock, fsspec, jinja2, networkx, setuptools, sympy, typing-extensions]
activate: [/opt/intel/oneapi/setvars.sh]
env:
  USE_XPU: 1
  USE_XCCL: 1
  USE_CUDA: 0
  BUILD_TEST: 0 # with 1, PyTorch's test folder is a build input
  TORCH_XPU_ARCH_LIST: pvc,bmg
sources:
  pytorch:
    commit_from: null
    commit: main
    # PyTorch's CMake fetches torch-xpu-ops, and checks out the commit in xpu.txt. So that file gets
    # the chosen commit, and the checkout becomes its own origin, which needs no network or login.
    build: >-
      git -C third_party/torch-xpu-ops rev-parse HEAD > third_party/xpu.txt &&
      git -C third_party/torch-xpu-ops config remote.origin.url . &&
      git submodule update --init --recursive --depth 1 --jobs 8 &&
      python -m build --wheel --no-isolation
    build_inputs: ["!.github", "!benchmarks", "!docs", "!test"]
  torch-xpu-ops:
    commit_from: null
    commit: main
    build_inputs: ["!.github", "!docs", "!test", test/sycl]
