// Matrix products: the choice of a kernel, the matrix-vector one, and the plain one that serves every dtype.

#include "kernels/matmul.h"

#include "kernels/arithmetic.h"
#include "kernels/families.h"
#include "kernels/onednn.h"
#include "runtime/compute_thread.h"
#include "simd/matrix_vector.h"

namespace haft {
namespace {

template <class T>
void MultiplyRow(const MatmulShape& shape, int64_t row, void* result, const void* left, const void* right) {
  const int64_t matrix = row / shape.m;
  const T* a = static_cast<const T*>(left) + matrix * shape.m * shape.k + row % shape.m * shape.ARowStride();
  const T* b = static_cast<const T*>(right) + matrix * shape.k * shape.n;
  T* out = static_cast<T*>(result) + row * shape.n;
  if (shape.transpose_b) {
    for (int64_t j = 0; j < shape.n; j++) out[j] = Dot(a, shape.ADepthStride(), b + j * shape.k, shape.k);
  } else {
    std::fill_n(out, shape.n, T{0});
    for (int64_t k = 0; k < shape.k; k++) AddScaled(out, a[k * shape.ADepthStride()], b + k * shape.n, shape.n);
  }
}

std::unique_ptr<Kernel> MakePlainMatmul(const KernelSpec& spec, const MatmulShape& shape) {
  const auto multiply_row =
      VisitReal(spec.result.dtype, [](auto tag) { return &MultiplyRow<Signless<TypeOf<decltype(tag)>>>; });
  const auto multiply = [=, a = spec.operands[0].slot, b = spec.operands[1].slot, result = spec.result.slot](
                            const Frame& frame, int64_t begin, int64_t end, std::byte* /*scratch*/) {
    for (int64_t row = begin; row < end; row++) multiply_row(shape, row, frame.At(result), frame.At(a), frame.At(b));
  };
  return ParallelKernel({shape.NanosAt(kNanosPerScalar / 2)}, shape.batch * shape.m, multiply);
}

// Each element of the matrix is used once, so all that matters is to read it in order.
class MatrixVector : public Kernel {
 public:
  MatrixVector(const KernelSpec& spec, const MatmulShape& shape)
      : matrix_(spec.operands[shape.m == 1 ? 1 : 0].slot),
        vector_(spec.operands[shape.m == 1 ? 0 : 1].slot),
        result_(spec.result.slot),
        batch_(shape.batch),
        count_(shape.m * shape.n),
        depth_(shape.k),
        has_dense_depth_(count_ == 1 || (shape.m == 1 ? shape.transpose_b : !shape.transpose_a)),
        block_(has_dense_depth_ ? 16
                                : std::clamp<int64_t>(RoundUp(CeilDiv(count_ * batch_, TeamSize()), 64), 256, 1024)),
        loops_(simd::FindMatrixVectorLoops()) {
    needs_.nanos = shape.NanosAt(3 * kNanosPerByte);
  }

  void Run(const Frame& frame) const override {
    const int64_t blocks = CeilDiv(count_, block_);
    ParallelFor(frame, batch_ * blocks, needs_.nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      for (int64_t item = begin; item < end;) {
        const int64_t taken = std::min(end - item, blocks - item % blocks);
        const int64_t first = item % blocks * block_;
        Multiply(frame, item / blocks, first, std::min(taken * block_, count_ - first));
        item += taken;
      }
    });
  }

 private:
  void Multiply(const Frame& frame, int64_t index, int64_t first, int64_t count) const {
    const float* matrix = frame.At<float>(matrix_) + index * count_ * depth_;
    const float* vector = frame.At<float>(vector_) + index * depth_;
    float* out = frame.At<float>(result_) + index * count_ + first;
    if (has_dense_depth_) {
      loops_.dot_rows(out, matrix + first * depth_, vector, count, depth_, depth_);
    } else {
      loops_.mix_rows(out, matrix + first, vector, count, depth_, count_);
    }
  }

  Slot matrix_;
  Slot vector_;
  Slot result_;
  int64_t batch_;
  int64_t count_;
  int64_t depth_;
  bool has_dense_depth_;
  int64_t block_;
  simd::MatrixVectorLoops loops_;
};

// oneDNN copies both operands into blocks on every run, which pays when each element is then used many times.
// On a Zen 5 it is ahead from this size up, and about level or behind below it.
bool SuitsOneDnn(const KernelSpec& spec, const MatmulShape& shape) {
  return !spec.operands[1].weight && std::min({shape.m, shape.n, shape.k}) >= 1536 && onednn::HasWideKernels();
}

}  // namespace

std::unique_ptr<Kernel> MakeFloatMatmul(const KernelSpec& spec, const MatmulShape& shape) {
  if (shape.m == 1 || shape.n == 1) return ThenEpilogue(std::make_unique<MatrixVector>(spec, shape), spec);
  if (SuitsOneDnn(spec, shape)) return ThenEpilogue(onednn::MakeMatmul(spec, shape), spec);
  return MakePanelMatmul(spec, shape);
}

std::unique_ptr<Kernel> MakeMatmul(const KernelSpec& spec) {
  RequireCounts(spec, 2, 2);
  const auto [batch, m, n] = SizesOf<3>(spec.result);
  const bool transpose_a = spec.params[0] != 0;
  const bool transpose_b = spec.params[1] != 0;
  const int64_t k = SizesOf<3>(spec.operands[0])[transpose_a ? 1 : 2];
  const DType dtype = spec.result.dtype;
  RequireType(spec.operands[0], dtype, transpose_a ? Shape{batch, k, m} : Shape{batch, m, k});
  RequireType(spec.operands[1], dtype, transpose_b ? Shape{batch, n, k} : Shape{batch, k, n});
  if (k == 0) return ThenEpilogue(MakeZeros(spec.result), spec);

  const MatmulShape shape{batch, m, n, k, transpose_a, transpose_b};
  return dtype == DType::kFloat32 ? MakeFloatMatmul(spec, shape) : ThenEpilogue(MakePlainMatmul(spec, shape), spec);
}

}  // namespace haft
