# Not run on its hardware. PyTorch 2.8 on an Arc B-series card under Windows 11, with the eleven
# accuracy failures of https://github.com/intel/torch-xpu-ops/issues/1818.
version: 1

environments:
  bmg-windows:
    extends: ../environments/xpu-windows.yaml
    torch: {version: 2.8.0, index: "https://download.pytorch.org/whl/test/xpu"}
    triton: pytorch-triton-xpu==3.4.0
    driver: 32.0.101.6881
    packages: [pytest-timeout, torchao==0.11.0]
    requirements: [pytorch/requirements.txt, pytorch/.ci/docker/requirements-ci.txt]
    sources:
      pytorch: {commit_from: null, commit: 03eb1e40f9ddf09cb9eef86ace74332e87f11a79}
      torch-xpu-ops: {commit_from: null, commit: 3a9419c8bb6a98dd3e3cd473c36691fb4abeae40}
    fallback: on
  bmg-windows-libraries: # also builds the libraries that the bug report lists, at their commits
    extends: bmg-windows
    sources:
      vision: {url: "https://github.com/pytorch/vision", commit: 966da7e, install: true}
      audio: {url: "https://github.com/pytorch/audio", commit: 4e94321, install: true}
      transformers:
        url: https://github.com/huggingface/transformers
        commit: 243e186efbf7fb93328dd6b34927a4e8c8f24395
        install: true
    # The setup.py files of these sources need these packages. `lock` cannot read a setup.py.
    packages: [pytest-timeout, torchao==0.11.0, huggingface-hub<1, regex, safetensors, tokenizers, tqdm]
    env: {DISTUTILS_USE_SDK: 1}

suites:
  accuracy:
    source: torch-xpu-ops
    dir: test/xpu
    env: {PYTORCH_TEST_WITH_SLOW: 1}
    tests:
      - test_nn_xpu.py::TestNNDeviceTypeXPU::test_GroupNorm_general_xpu
      - test_reductions_xpu.py::TestReductionsXPU::test_noncontiguous_expanded__refs_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_noncontiguous_expanded_masked_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_noncontiguous_transposed__refs_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_noncontiguous_transposed_masked_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_ref_duplicate_values__refs_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_ref_duplicate_values_masked_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_ref_small_input__refs_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_ref_small_input_masked_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_reference_masked_masked_prod_xpu_complex128
      - test_reductions_xpu.py::TestReductionsXPU::test_ref_duplicate_values_prod_xpu_complex128
