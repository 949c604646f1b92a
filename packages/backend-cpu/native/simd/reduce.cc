// Float32 reductions along rows and down columns.

#include "simd/reduce.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/reduce.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

template <class Combine, class D>
HWY_INLINE hn::Vec<D> CombineFour(D d, const float* x, int64_t stride) {
  return Combine::Apply(Combine::Apply(hn::LoadU(d, x), hn::LoadU(d, x + stride)),
                        Combine::Apply(hn::LoadU(d, x + 2 * stride), hn::LoadU(d, x + 3 * stride)));
}

template <class Combine>
HWY_INLINE float ReduceAnyRow(const float* x, int64_t length) {
  const Floats d;
  const OneFloat one;
  auto total = hn::Set(one, Combine::kIdentity);
  int64_t j = 0;
  if (length >= 2 * kLanes) {
    FloatVector totals = hn::Set(d, Combine::kIdentity);
    for (; j + 8 * kLanes <= length; j += 8 * kLanes) {
      const FloatVector first = CombineFour<Combine>(d, x + j, kLanes);
      totals = Combine::Apply(totals, Combine::Apply(first, CombineFour<Combine>(d, x + j + 4 * kLanes, kLanes)));
    }
    for (; j + kLanes <= length; j += kLanes) totals = Combine::Apply(totals, hn::LoadU(d, x + j));
    constexpr bool kIsSum = std::is_same_v<Combine, Sum>;
    total = hn::Set(one, kIsSum ? hn::GetLane(hn::SumOfLanes(d, totals)) : FoldLanes<Combine>(totals));
  }
  for (; j < length; j++) total = Combine::Apply(total, hn::LoadU(one, x + j));
  return hn::GetLane(total);
}

// The processor's own maximum is much faster than one that minds NaN. A sum on the side tells whether there was any.
HWY_INLINE float MaximumOfRow(const float* x, int64_t length) {
  const Floats d;
  if (length < 2 * kLanes) return ReduceAnyRow<Maximum>(x, length);
  // The last two vectors come first, and may overlap the others.
  FloatVector even = hn::LoadU(d, x + length - 2 * kLanes);
  FloatVector odd = hn::LoadU(d, x + length - kLanes);
  FloatVector sums = hn::Add(even, odd);
  for (int64_t j = 0; j + 2 * kLanes < length; j += 2 * kLanes) {
    const FloatVector first = hn::LoadU(d, x + j);
    const FloatVector second = hn::LoadU(d, x + j + kLanes);
    even = hn::Max(even, first);
    odd = hn::Max(odd, second);
    sums = hn::Add(sums, hn::Add(first, second));
  }
  if (!hn::AllFalse(d, hn::IsNaN(sums))) return ReduceAnyRow<Maximum>(x, length);
  return hn::GetLane(hn::MaxOfLanes(d, hn::Max(even, odd)));
}

template <class Combine>
HWY_INLINE float ReduceRow(const float* x, int64_t length) {
  if constexpr (std::is_same_v<Combine, Maximum>) return MaximumOfRow(x, length);
  return ReduceAnyRow<Combine>(x, length);
}

template <class Combine>
void ReduceRows(void* out, const void* x, int64_t count, int64_t length) {
  for (int64_t i = 0; i < count; i++) {
    static_cast<float*>(out)[i] = ReduceRow<Combine>(static_cast<const float*>(x) + i * length, length);
  }
}

// Eight rows at a time: memory is read in a few forward streams, and the totals are touched seldom.
template <class Combine>
void ReduceColumns(void* out, const void* x, int64_t count, int64_t length, int64_t stride) {
  auto* totals = static_cast<float*>(out);
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR { hn::StoreU(hn::Set(d, Combine::kIdentity), d, totals + i); });
  int64_t j = 0;
  for (; j + 8 <= length; j += 8) {
    const float* rows = static_cast<const float*>(x) + j * stride;
    ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
      const auto first = CombineFour<Combine>(d, rows + i, stride);
      const auto all = Combine::Apply(first, CombineFour<Combine>(d, rows + 4 * stride + i, stride));
      hn::StoreU(Combine::Apply(hn::LoadU(d, totals + i), all), d, totals + i);
    });
  }
  for (; j < length; j++) {
    const float* row = static_cast<const float*>(x) + j * stride;
    ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
      hn::StoreU(Combine::Apply(hn::LoadU(d, totals + i), hn::LoadU(d, row + i)), d, totals + i);
    });
  }
}

template <class Combine>
constexpr Reducer kReducer = {ReduceRows<Combine>, ReduceColumns<Combine>, 256 * kLanes};

}  // namespace

Reducer ReducerOf(Primitive combine) {
  if (combine == Primitive::kAdd) return kReducer<Sum>;
  if (combine == Primitive::kMul) return kReducer<Product>;
  return combine == Primitive::kMax ? kReducer<Maximum> : kReducer<Minimum>;
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(ReducerOf);

Reducer FindFloatReducer(Primitive combine) {
  return HWY_DYNAMIC_DISPATCH(ReducerOf)(combine);
}

}  // namespace haft::simd
#endif
