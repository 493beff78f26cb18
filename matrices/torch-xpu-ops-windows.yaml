# Not run on its hardware. The unit tests of torch-xpu-ops' nightly on Windows, against the nightly
# wheel. Known failures are read from GitHub's issues, so set GITHUB_TOKEN.
version: 1

environments:
  windows:
    extends: ../environments/xpu-windows.yaml
    runs_on: [windows-test]
    suites: [op_extended, op_ut]
  windows-oneapi: # builds SYCL extensions
    extends: windows
    activate:
      - 'C:\Program Files (x86)\Microsoft Visual Studio\2022\BuildTools\VC\Auxiliary\Build\vcvars64.bat'
      - 'C:\Program Files (x86)\Intel\oneAPI\compiler\latest\env\vars.bat'
      - 'C:\Program Files (x86)\Intel\oneAPI\ocloc\latest\env\vars.bat'
      - 'C:\Program Files (x86)\Intel\oneAPI\pti\latest\env\vars.bat'
    suites: [cpp_extensions]

suites:
  op_extended:
    source: torch-xpu-ops
    dir: test/xpu/extended
    tests: [test_ops_xpu.py]
    env: {PYTORCH_TEST_WITH_SLOW: 1}
    expectations:
      - "{source}/test/xpu/extended/skip_list_common.py"
      - "{source}/test/xpu/extended/skip_list_win.py"
      - "{source}/test/xpu/extended/skip_list_win_mtl.py"
      - &skipped {github: intel/torch-xpu-ops, labels: [skipped, skipped_windows]}
      - &random {github: intel/torch-xpu-ops, labels: [random], expect: flaky}

  cpp_extensions:
    source: torch-xpu-ops
    dir: test/xpu
    tests: [test_cpp_extensions_aot_xpu.py]

  op_ut:
    source: torch-xpu-ops
    dir: test/xpu
    tests_from: "{source}/test/xpu/skip_list_common.py"
    may_be_empty:
      # These files contain tests only on a host with CUDA.
      - test_cuda_primary_ctx_xpu.py
      - test_cuda_sanitizer_xpu.py
      - test_cuda_trace_xpu.py
      # The skip list names these files, but they do not exist. The last two are in PyTorch's test/dynamo.
      - dynamo/test_export_xpu.py
      - dynamo/test_logging_xpu.py
      - ../../../../test/test_callback.py
      - ../../../../test/test_modes.py
    env: {PYTORCH_TEST_WITH_SLOW: 1}
    expectations:
      - "{source}/test/xpu/skip_list_common.py"
      - "{source}/test/xpu/skip_list_win.py"
      - "{source}/test/xpu/skip_list_win_lnl.py"
      - *skipped
      - *random
    ignore: # the files that the nightly leaves out on Windows
      - functorch/test_ops_xpu.py
      - test_autocast_xpu.py
      - test_autograd_fallback_xpu.py
      - test_autograd_xpu.py
      - test_comparison_utils_xpu.py
      - test_complex_xpu.py
      - test_content_store_xpu.py
      - test_dataloader_xpu.py
      - test_decomp_xpu.py
      - test_distributions_xpu.py
      - test_dynamic_shapes_xpu.py
      - test_foreach_xpu.py
      - test_linalg_xpu.py
      - test_maskedtensor_xpu.py
      - test_matmul_cuda_xpu.py
      - test_meta_xpu.py
      - test_native_mha_xpu.py
      - test_nestedtensor_xpu.py
      - test_nn_xpu.py
      - test_ops_fwd_gradients_xpu.py
      - test_optim_xpu.py
      - test_segment_reductions_xpu.py
      - test_shape_ops_xpu.py
      - test_sort_and_select_xpu.py
      - test_sparse_csr_xpu.py
      - test_sparse_xpu.py
      - test_spectral_ops_xpu.py
      - test_tensor_creation_ops_xpu.py
      - test_type_promotion_xpu.py
