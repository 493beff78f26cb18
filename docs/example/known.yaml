version: 1
rules:
  - tests: ["*_linalg_inv_*float16", "*_linalg_matrix_power_*float16", "*_linalg_tensorinv_*float16"]
    expect: fail
    reason: LAPACK has no 16-bit types
