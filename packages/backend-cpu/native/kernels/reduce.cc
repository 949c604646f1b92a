// Reductions, as a tree of passes that each shorten the reduced axis by a fixed factor. That keeps long float sums
// accurate, gives threads work even when there is one result, and does not depend on how many threads there are.

#include <algorithm>

#include "kernels/arithmetic.h"
#include "kernels/families.h"
#include "kernels/reducer.h"
#include "simd/reduce.h"

namespace haft {
namespace {

// How many elements one pass combines into one, along a row and down a column.
constexpr int64_t kScalarRowChunk = 128;
constexpr int64_t kColumnChunk = 128;
constexpr int64_t kColumnBlock = 1024;

template <class Combine, class T>
void ReduceRows(void* out, const void* x, int64_t count, int64_t length) {
  for (int64_t i = 0; i < count; i++) {
    const T* row = static_cast<const T*>(x) + i * length;
    T total = Combine::template Identity<T>();
    for (int64_t j = 0; j < length; j++) total = Combine::Apply(total, row[j]);
    static_cast<T*>(out)[i] = total;
  }
}

template <class Combine, class T>
void ReduceColumns(void* out, const void* x, int64_t count, int64_t length, int64_t stride) {
  T* __restrict totals = static_cast<T*>(out);
  std::fill_n(totals, count, Combine::template Identity<T>());
  for (int64_t j = 0; j < length; j++) {
    const T* row = static_cast<const T*>(x) + j * stride;
    for (int64_t i = 0; i < count; i++) totals[i] = Combine::Apply(totals[i], row[i]);
  }
}

class Reduce : public Kernel {
 public:
  Reduce(const KernelSpec& spec, const std::array<int64_t, 3>& sizes)
      : x_(spec.operands[0].slot),
        result_(spec.result.slot),
        reducer_(FindReducer(ReductionOf(spec.params[0]), spec.result.dtype)),
        size_(SizeOf(spec.result.dtype)),
        outer_(sizes[0]),
        length_(sizes[1]),
        inner_(sizes[2]) {
    RequireType(spec.result, spec.operands[0].dtype, {outer_, inner_});
    const bool is_vectorised = spec.result.dtype == DType::kFloat32;
    chunk_ = inner_ > 1 ? kColumnChunk : reducer_.row_chunk;
    nanos_per_element_ = is_vectorised ? 4 * kNanosPerByte : kNanosPerScalar;
    needs_.nanos = NanosOfPass(length_);
    for (int64_t length = length_; length > chunk_;) {
      length = CeilDiv(length, chunk_);
      needs_.workspace_bytes += BytesAt(length);
    }
  }

  void Run(const Frame& frame) const override {
    const std::byte* from = frame.At(x_);
    std::byte* to = frame.workspace;
    int64_t length = length_;
    while (length > chunk_) {
      RunPass(frame, from, length, to);
      length = CeilDiv(length, chunk_);
      from = to;
      to += BytesAt(length);
    }
    RunPass(frame, from, length, frame.At(result_));
  }

 private:
  int64_t BytesAt(int64_t length) const { return RoundUp(outer_ * length * inner_ * size_, kAlignment); }
  double NanosOfPass(int64_t length) const { return Nanos(outer_ * inner_, 1 + Nanos(length, nanos_per_element_)); }

  // `[outer, length, inner] -> [outer, chunks, inner]`.
  void RunPass(const Frame& frame, const std::byte* from, int64_t length, std::byte* to) const {
    const int64_t chunks = std::max<int64_t>(CeilDiv(length, chunk_), 1);
    const int64_t blocks = CeilDiv(inner_, kColumnBlock);
    ParallelFor(frame, outer_ * chunks * blocks, NanosOfPass(length), [&](int64_t begin, int64_t end, auto) {
      if (inner_ == 1 && chunks == 1) {
        return reducer_.rows(to + begin * size_, from + begin * length * size_, end - begin, length);
      }
      for (int64_t item = begin; item < end; item++) {
        const int64_t column = item % blocks * kColumnBlock;
        const int64_t line = item / blocks;
        const int64_t first = line % chunks * chunk_;
        const int64_t taken = std::min(chunk_, length - first);
        const std::byte* x = from + ((line / chunks * length + first) * inner_ + column) * size_;
        std::byte* out = to + (line * inner_ + column) * size_;
        if (inner_ == 1) {
          reducer_.rows(out, x, 1, taken);
        } else {
          reducer_.columns(out, x, std::min(kColumnBlock, inner_ - column), taken, inner_);
        }
      }
    });
  }

  Slot x_;
  Slot result_;
  Reducer reducer_;
  int64_t size_;
  int64_t outer_;
  int64_t length_;
  int64_t inner_;
  int64_t chunk_ = 0;
  double nanos_per_element_ = 0;
};

}  // namespace

Reducer FindReducer(Primitive combine, DType dtype) {
  if (dtype == DType::kFloat32) return simd::FindFloatReducer(combine);
  return VisitReduction(combine, dtype, [](auto reduction, auto tag) {
    using Combine = decltype(reduction);
    using T = TypeOf<decltype(tag)>;
    return Reducer{ReduceRows<Combine, T>, ReduceColumns<Combine, T>, kScalarRowChunk};
  });
}

std::unique_ptr<Kernel> MakeReduce(const KernelSpec& spec) {
  RequireCounts(spec, 1, 1);
  return std::make_unique<Reduce>(spec, SizesOf<3>(spec.operands[0]));
}

}  // namespace haft
