// Products of row-major matrices, by cuBLAS.

#pragma once

#include <string>

#include "api/cublas.h"
#include "runtime/float_type.h"
#include "runtime/owned.h"

namespace haft::cuda {

// `[batch, m, k]` times `[batch, k, n]`. A flag swaps its operand's last two axes.
struct Product {
  FloatType type;
  bool allows_tf32;
  bool transpose_a;
  bool transpose_b;
  int batch;
  int m;
  int n;
  int k;
};

class Blas {
 public:
  Blas(const std::string& path, StreamHandle stream) : api_(path), stream_(stream) {}

  // Makes the handle, which takes long and allocates, so it waits for the first product.
  void Prepare();
  void Multiply(const Product& product, Address a, Address b, Address result, Address workspace,
                size_t workspace_bytes) const;

 private:
  const Cublas api_;
  StreamHandle stream_;
  Owned<BlasHandle> handle_;
};

}  // namespace haft::cuda
