#include <cmath>

#include "kernels.h"

template <typename T>
static void compute(const T* in, T* out, int64_t size) {
  for (int64_t i = 0; i < size; ++i) out[i] = std::fabs(in[i]);
}

const sim::UnaryKernel sim::abs_kernel{compute<float>, compute<double>};
