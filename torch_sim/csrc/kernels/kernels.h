// Kernels see plain memory and none of torch's headers, so each compiles in a moment.
#pragma once
#include <cstdint>

namespace sim {
struct UnaryKernel {
  void (*on_float)(const float* in, float* out, int64_t size);
  void (*on_double)(const double* in, double* out, int64_t size);
};
extern const UnaryKernel abs_kernel, neg_kernel;
}  // namespace sim
