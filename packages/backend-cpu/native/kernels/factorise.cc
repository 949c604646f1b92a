// Checks the shapes of a factorisation or a triangular solve, and spreads its batch over the threads.
//
// Unlike other kernels, these allocate as they run: Eigen makes its own temporaries.

#include <atomic>
#include <new>

#include "kernels/families.h"
#include "linalg/factor.h"

namespace haft {
namespace {

struct Packing {
  // As in FactorJob.
  int64_t width;
  // The elements of the result for each matrix.
  int64_t count;
};

Packing PackingOf(const KernelSpec& spec, int64_t rows, int64_t columns) {
  Require(rows == columns || spec.primitive == Primitive::kQr, "square matrices");
  const int64_t area = CheckedProduct(rows, columns);
  const bool flag = !spec.params.empty() && spec.params[0] != 0;
  switch (spec.primitive) {
    case Primitive::kCholesky:
      return {0, area};
    case Primitive::kLu:
      return {0, area + rows + 1};
    case Primitive::kTriangularSolve: {
      const int64_t width = SizesOf<3>(spec.operands[1])[2];
      RequireType(spec.operands[1], spec.operands[0].dtype, {spec.operands[0].shape[0], rows, width});
      return {width, CheckedProduct(rows, width)};
    }
    case Primitive::kQr: {
      const int64_t width = flag ? rows : std::min(rows, columns);
      return {width, CheckedProduct(rows + columns, width)};
    }
    default:
      if (!flag) return {0, rows};
      return {rows, rows + (spec.primitive == Primitive::kSvd ? 2 : 1) * area};
  }
}

}  // namespace

std::unique_ptr<Kernel> MakeFactorisation(const KernelSpec& spec) {
  const Primitive primitive = spec.primitive;
  const bool has_flag = primitive == Primitive::kQr || primitive == Primitive::kEigh || primitive == Primitive::kSvd;
  RequireCounts(spec, primitive == Primitive::kTriangularSolve ? 2 : 1, has_flag ? 1 : 0);
  const Tensor& x = spec.operands[0];
  Require(x.dtype == DType::kFloat64 || x.dtype == DType::kComplex128, "matrices of float64 or complex128");
  const auto [batch, rows, columns] = SizesOf<3>(x);
  Require(x.count > 0, "matrices that have elements");
  const Packing packing = PackingOf(spec, rows, columns);
  RequireType(spec.result, x.dtype, {batch, packing.count});

  const auto factor = x.dtype == DType::kFloat64 ? FactorReal : FactorComplex;
  const FactorJob sizes{primitive, rows, columns, packing.width, nullptr, nullptr, nullptr};
  const int64_t matrix_bytes = rows * columns * SizeOf(x.dtype);
  const int64_t result_bytes = packing.count * SizeOf(x.dtype);
  Needs needs;
  if (batch > 1) needs.nanos = Nanos(x.count, 20 + Nanos(std::min(rows, columns) + packing.width, kNanosPerScalar));
  return KernelOf(needs, [=, items = batch, matrices = x.slot, rhs = spec.operands.back().slot,
                          result = spec.result.slot](const Frame& frame) {
    std::atomic<bool> is_exhausted{false};
    ParallelFor(frame, items, needs.nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      try {
        FactorJob job = sizes;
        for (int64_t item = begin; item < end; item++) {
          job.matrix = frame.At(matrices) + item * matrix_bytes;
          if (primitive == Primitive::kTriangularSolve) job.rhs = frame.At(rhs) + item * result_bytes;
          job.result = frame.At(result) + item * result_bytes;
          factor(job);
        }
      } catch (const std::bad_alloc&) {
        is_exhausted = true;
      }
    });
    if (is_exhausted) throw OutOfMemory("There is not enough memory to factorise the matrix.");
  });
}

}  // namespace haft
