#include "runtime/blas.h"

#include <utility>

namespace haft::cuda {
namespace {

int ComputeTypeOf(const Product& product) {
  if (product.type.blas == kBlasFloat64) return kBlasCompute64;
  return product.type.blas == kBlasFloat32 && product.allows_tf32 ? kBlasComputeTf32 : kBlasCompute32;
}

}  // namespace

void Blas::Prepare() {
  if (handle_) return;
  auto handle = Make<BlasHandle>(api_.cublasCreate, api_.cublasDestroy);
  api_.cublasSetStream(handle.get(), stream_);
  api_.cublasSetMathMode(handle.get(), kBlasFullPrecisionSums);
  handle_ = std::move(handle);
}

void Blas::Multiply(const Product& product, Address a, Address b, Address result, Address workspace,
                    size_t workspace_bytes) const {
  const auto& [type, allows_tf32, transpose_a, transpose_b, batch, m, n, k] = product;
  // cuBLAS is column-major, and so sees the transpose of each matrix. That of the result is B's times A's.
  const int op_a = transpose_a ? kBlasTransposed : kBlasAsIs;
  const int op_b = transpose_b ? kBlasTransposed : kBlasAsIs;
  const int lda = transpose_a ? m : k;
  const int ldb = transpose_b ? k : n;
  const int compute = ComputeTypeOf(product);
  api_.cublasSetWorkspace(handle_.get(), AsPointer(workspace), workspace_bytes);
  if (batch == 1) {
    api_.cublasGemmEx(handle_.get(), op_b, op_a, n, m, k, type.one(), AsPointer(b), type.blas, ldb, AsPointer(a),
                      type.blas, lda, type.zero(), AsPointer(result), type.blas, n, compute, kBlasDefaultAlgorithm);
    return;
  }
  const long long stride_a = static_cast<long long>(m) * k;
  const long long stride_b = static_cast<long long>(k) * n;
  const long long stride_result = static_cast<long long>(m) * n;
  api_.cublasGemmStridedBatchedEx(handle_.get(), op_b, op_a, n, m, k, type.one(), AsPointer(b), type.blas, ldb,
                                  stride_b, AsPointer(a), type.blas, lda, stride_a, type.zero(), AsPointer(result),
                                  type.blas, n, stride_result, batch, compute, kBlasDefaultAlgorithm);
}

}  // namespace haft::cuda
