// Primitives that walk each line along one axis in order: argReduce, scan and argSort.

#include <algorithm>
#include <cstring>

#include "base/half.h"
#include "kernels/arithmetic.h"
#include "kernels/families.h"

namespace haft {
namespace {

// Neighbouring lines are walked together, so that memory is read in order.
constexpr int64_t kBundleWidth = 256;

// `width` neighbouring lines of `length` elements, each `stride` from the next.
struct Bundle {
  int64_t width;
  int64_t length;
  int64_t stride;
};

using BundleFunction = void (*)(void* out, const void* x, Bundle bundle);

template <class Order, class T>
void FindExtremes(void* out, const void* in, Bundle bundle) {
  const auto* x = static_cast<const T*>(in);
  auto* winners = static_cast<int64_t*>(out);
  if (bundle.width == 1) {
    int64_t winner = 0;
    T best = x[0];
    for (int64_t j = 1; j < bundle.length; j++) {
      if (!Order::Beats(x[j * bundle.stride], best)) continue;
      best = x[j * bundle.stride];
      winner = j;
    }
    *winners = winner;
    return;
  }
  std::array<T, kBundleWidth> best;
  std::copy_n(x, bundle.width, best.begin());
  std::fill_n(winners, bundle.width, 0);
  for (int64_t j = 1; j < bundle.length; j++) {
    for (int64_t i = 0; i < bundle.width; i++) {
      if (!Order::Beats(x[j * bundle.stride + i], best[i])) continue;
      best[i] = x[j * bundle.stride + i];
      winners[i] = j;
    }
  }
}

template <class Combine, class T, bool kIsExclusive>
void Accumulate(void* out, const void* in, Bundle bundle) {
  const auto step = [&](Total<T> total, int64_t at) {
    const Total<T> next = Combine::template Apply<Total<T>>(total, static_cast<const T*>(in)[at]);
    static_cast<T*>(out)[at] = static_cast<T>(kIsExclusive ? total : next);
    return next;
  };
  if (bundle.width == 1) {
    auto total = Combine::template Identity<Total<T>>();
    for (int64_t j = 0; j < bundle.length; j++) total = step(total, j * bundle.stride);
    return;
  }
  std::array<Total<T>, kBundleWidth> totals;
  std::fill_n(totals.begin(), bundle.width, Combine::template Identity<Total<T>>());
  for (int64_t j = 0; j < bundle.length; j++) {
    for (int64_t i = 0; i < bundle.width; i++) totals[i] = step(totals[i], j * bundle.stride + i);
  }
}

// Applies `function` to all lines of `[outer, n, inner]`. The result has lines of `n` elements too, or of one.
std::unique_ptr<Kernel> MakeBundleKernel(const KernelSpec& spec, BundleFunction function, bool is_reversed) {
  const Tensor& x = spec.operands[0];
  const Tensor& result = spec.result;
  const int64_t length = x.shape[1];
  const int64_t inner = x.shape[2];
  const int64_t result_length = result.shape.size() == 3 ? length : 1;
  const int64_t bundles = CeilDiv(inner, kBundleWidth);
  const auto walk = [=](const Frame& frame, int64_t begin, int64_t end, std::byte* /*scratch*/) {
    for (int64_t item = begin; item < end; item++) {
      const int64_t column = item % bundles * kBundleWidth;
      const int64_t start = column + (is_reversed ? (length - 1) * inner : 0);
      const int64_t outer = item / bundles;
      function(frame.At(result.slot) + (outer * result_length * inner + start) * SizeOf(result.dtype),
               frame.At(x.slot) + (outer * length * inner + start) * SizeOf(x.dtype),
               {std::min(kBundleWidth, inner - column), length, is_reversed ? -inner : inner});
    }
  };
  return ParallelKernel({Nanos(x.count, kNanosPerScalar)}, x.shape[0] * bundles, walk);
}

// Sorting by these, and then by position, gives a stable order with one comparison for every dtype.
struct SortKey {
  uint64_t rank;
  int32_t position;

  bool operator<(const SortKey& other) const {
    return rank != other.rank ? rank < other.rank : position < other.position;
  }
};

template <class T>
uint64_t RankOf(T x) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (IsNan(x)) return UINT64_MAX;
    const auto bits = BitCast<uint64_t>(x == 0 ? 0.0 : double{x});
    return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<uint64_t>(int64_t{x}) ^ kSignBit;
  } else {
    return x;
  }
}

template <class T>
void FillKeys(SortKey* keys, const void* row, int32_t length, uint64_t flip) {
  for (int32_t j = 0; j < length; j++) keys[j] = {RankOf(static_cast<const T*>(row)[j]) ^ flip, j};
}

// Sorts the least `needed` keys to the front. A heap of them is fastest while few of the others ever enter it.
void SortFirst(SortKey* keys, int64_t needed, int64_t length) {
  constexpr int64_t kHeapRatio = 64;
  if (needed * kHeapRatio <= length) return std::partial_sort(keys, keys + needed, keys + length);
  std::nth_element(keys, keys + needed, keys + length);
  std::sort(keys, keys + needed);
}

}  // namespace

std::unique_ptr<Kernel> MakeArgReduce(const KernelSpec& spec) {
  RequireCounts(spec, 1, 1);
  const auto [outer, length, inner] = SizesOf<3>(spec.operands[0]);
  RequireType(spec.result, DType::kInt64, {outer, inner});
  const Primitive order = ReductionOf(spec.params[0]);
  Require(length > 0 && (order == Primitive::kMax || order == Primitive::kMin), "the max or min of some elements");
  const auto function = VisitReal(spec.operands[0].dtype, [&](auto tag) -> BundleFunction {
    using T = TypeOf<decltype(tag)>;
    return order == Primitive::kMax ? FindExtremes<Max, T> : FindExtremes<Min, T>;
  });
  return MakeBundleKernel(spec, function, false);
}

std::unique_ptr<Kernel> MakeScan(const KernelSpec& spec) {
  RequireCounts(spec, 1, 3);
  const auto [outer, length, inner] = SizesOf<3>(spec.operands[0]);
  RequireType(spec.result, spec.operands[0].dtype, {outer, length, inner});
  const bool is_exclusive = spec.params[1] != 0;
  const auto choose = [&](auto reduction, auto tag) -> BundleFunction {
    using Combine = decltype(reduction);
    using T = TypeOf<decltype(tag)>;
    return is_exclusive ? Accumulate<Combine, T, true> : Accumulate<Combine, T, false>;
  };
  const BundleFunction function = VisitReduction(ReductionOf(spec.params[0]), spec.result.dtype, choose);
  return MakeBundleKernel(spec, function, spec.params[2] != 0);
}

std::unique_ptr<Kernel> MakeArgSort(const KernelSpec& spec) {
  RequireCounts(spec, 1, 2);
  const Tensor& x = spec.operands[0];
  const int64_t length = SizesOf<2>(x)[1];
  RequireType(spec.result, DType::kInt32, x.shape);
  Require(length <= INT32_MAX, "rows that int32 can index");
  const auto fill_keys = VisitReal(x.dtype, [](auto tag) { return &FillKeys<TypeOf<decltype(tag)>>; });
  const uint64_t flip = spec.params[0] != 0 ? UINT64_MAX : 0;
  const int64_t needed = spec.params[1] < 0 ? length : std::min(spec.params[1], length);
  const auto sort = [=, result = spec.result.slot](const Frame& frame, int64_t begin, int64_t end, std::byte* scratch) {
    auto* keys = reinterpret_cast<SortKey*>(scratch);
    for (int64_t row = begin; row < end; row++) {
      fill_keys(keys, frame.At(x.slot) + row * length * SizeOf(x.dtype), static_cast<int32_t>(length), flip);
      SortFirst(keys, needed, length);
      for (int64_t j = 0; j < length; j++) frame.At<int32_t>(result)[row * length + j] = keys[j].position;
    }
  };
  Needs needs;
  needs.nanos = x.shape[0] > 1 ? Nanos(x.count, 3) + Nanos(x.shape[0] * needed, 40) : 0;
  needs.scratch_bytes = length * static_cast<int64_t>(sizeof(SortKey));
  return ParallelKernel(needs, x.shape[0], sort);
}

}  // namespace haft
