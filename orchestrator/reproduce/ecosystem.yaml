# What a stranger's report may ask for without consent.
repositories:
  pytorch: https://github.com/pytorch/pytorch
  torch-xpu-ops: https://github.com/intel/torch-xpu-ops
# A commit must be in one of these, where N is a number. Other refs, such as the tags `ciflow/*` and
# the branches `gh/*`, hold pull requests that nobody has merged.
branches: [main, master, nightly, viable/strict, release/N.N, release/N.N.N, lts/release/N.N]
tags: [vN.N.N, vN.N.N-rcN]
index: https://download.pytorch.org/whl
# Whole names, since anyone can publish `torch-something`. What they depend on comes with them.
packages: [
  torch, torchvision, torchaudio, torchao, triton, triton-xpu, triton-rocm, pytorch-triton,
  pytorch-triton-xpu, pytorch-triton-rocm, numpy, scipy, expecttest, hypothesis, psutil, pyyaml,
  packaging, parameterized, optree, ninja, pip, setuptools, wheel, transformers, pytest,
  pytest-timeout, pytest-xdist, pytest-rerunfailures, pytest-subtests, pytest-flakefinder,
]
# Only with a value that cannot be a path.
variables: [
  PYTORCH_*, TORCH_LOGS, TORCH_SHOW_CPP_STACKTRACES, TORCH_CPP_LOG_LEVEL, TORCHDYNAMO_VERBOSE,
  TORCHINDUCTOR_FREEZING, TORCHINDUCTOR_MAX_AUTOTUNE, TORCHINDUCTOR_CPP_WRAPPER,
  ATEN_CPU_CAPABILITY, OMP_NUM_THREADS, MKL_NUM_THREADS, ONEDNN_VERBOSE, DNNL_VERBOSE,
  ZE_AFFINITY_MASK, ZE_FLAT_DEVICE_HIERARCHY, ONEAPI_DEVICE_SELECTOR, CUDA_VISIBLE_DEVICES,
  CUDA_LAUNCH_BLOCKING, CUBLAS_WORKSPACE_CONFIG, HIP_VISIBLE_DEVICES, PYTHONHASHSEED,
  ZE_ENABLE_PCI_ID_DEVICE_ORDER,
]
# Never these, whose value PyTorch runs.
commands: [PYTORCH_NVCC]

# The rest gives no consent.
# The ROCm for which each release of torch is built, from PyTorch's RELEASE.md.
rocm: {
  "2.1": "5.6", "2.2": "5.7", "2.3": "6.0", "2.4": "6.1", "2.5": "6.2", "2.6": "6.2.4", "2.7": "6.3",
  "2.8": "6.4", "2.9": "6.4", "2.10": "7.1", "2.11": "7.2", "2.12": "7.2", "2.13": "7.2", "2.14": "7.14",
}
# Further packages that are installed for a script that imports them, and modules with other names.
imported: [
  accelerate, datasets, diffusers, einops, intel-extension-for-pytorch, matplotlib, mpmath, onnx,
  onnxruntime, onnxscript, pandas, peft, requests, safetensors, tensordict, timm, torch-npu,
  torch-tensorrt, executorch, tqdm,
]
modules: {PIL: pillow, cv2: opencv-python-headless, sklearn: scikit-learn, yaml: pyyaml}
