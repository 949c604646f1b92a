#pragma once

#include <memory>

#include "kernels/kernel.h"

namespace haft {

// `[batch, m, k]` times `[batch, k, n]`, with none of them zero. A flag swaps its operand's last axes in memory.
struct MatmulShape {
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
  bool transpose_a;
  bool transpose_b;

  int64_t ARowStride() const { return transpose_a ? 1 : k; }
  int64_t ADepthStride() const { return transpose_a ? m : 1; }
  int64_t BDepthStride() const { return transpose_b ? 1 : n; }
  int64_t BColumnStride() const { return transpose_b ? k : 1; }
  double NanosAt(double nanos_per_product) const { return Nanos(batch * m * n, Nanos(k, nanos_per_product)); }
};

// These include the spec's epilogue. The first chooses the best kernel, and takes the operands as `shape` says.
std::unique_ptr<Kernel> MakeFloatMatmul(const KernelSpec& spec, const MatmulShape& shape);
std::unique_ptr<Kernel> MakePanelMatmul(const KernelSpec& spec, const MatmulShape& shape);

}  // namespace haft
