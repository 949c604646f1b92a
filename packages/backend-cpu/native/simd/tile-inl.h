// Tiles of sums in registers, and how they are finished and stored. Included once per instruction set.

#if defined(HAFT_SIMD_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HAFT_SIMD_TILE_INL_H_
#undef HAFT_SIMD_TILE_INL_H_
#else
#define HAFT_SIMD_TILE_INL_H_
#endif

#include <algorithm>

#include "base/sizes.h"
#include "simd/finish.h"
#include "simd/vector-inl.h"

// For a lambda that touches a tile, whose sums would otherwise have to live in memory.
#undef HAFT_IN_PLACE
#define HAFT_IN_PLACE HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

// A tile takes three quarters of the vector registers: AVX2 has 16, and AVX-512 and NEON have 32. The portable code
// has the wide tile too, so that its logic can be tested on any machine.
constexpr int kPanelVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr int64_t kPanelWidth = kPanelVectors * kLanes;
constexpr int64_t kLineFloats = kAlignment / sizeof(float);

constexpr int64_t PackedWidth(int64_t columns) {
  return std::min(kPanelWidth, RoundUp(columns, kLanes));
}

template <int64_t kCount>
HWY_INLINE void PrefetchFloats(const float* first) {
#pragma GCC unroll 16
  for (int64_t i = 0; i < kCount; i += kLineFloats) __builtin_prefetch(first + i);
}

// As ForEachVector, but what is left after the whole vectors goes four lanes at a time where it can.
template <class Body>
HWY_INLINE void ForEachChannelVector(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(Floats(), i);
  if constexpr (kLanes > 4) {
#pragma GCC unroll 1
    for (; i + 4 <= count; i += 4) body(hn::CappedTag<float, 4>(), i);
  }
  if constexpr (kLanes > 1) {
#pragma GCC unroll 1
    for (; i < count; i++) body(OneFloat(), i);
  }
}

// These keep a NaN in `x`. The instructions of x86 give their second operand if either is NaN.
template <class V>
HWY_INLINE V AtLeast(V x, V bound) {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) return hn::Max(bound, x);
  return hn::IfThenElse(hn::Lt(x, bound), bound, x);
}

template <class V>
HWY_INLINE V AtMost(V x, V bound) {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) return hn::Min(bound, x);
  return hn::IfThenElse(hn::Gt(x, bound), bound, x);
}

// sum += a * b, in the register that holds the sum. Left alone, GCC moves the sums of an unrolled loop into the
// registers of their factors, and then has to spill some.
template <class V>
HWY_INLINE void AddProductTo(V& sum, V a, V b) {
  sum = hn::MulAdd(a, b, sum);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
}

template <class D, int kRows, int kVectors>
struct Tile {
  using V = hn::Vec<D>;
  static constexpr int64_t kWidth = hn::MaxLanes(D());

  // Replaces each sum with `change(sum, row, column)`.
  template <class Change>
  HWY_INLINE void Update(const Change& change) {
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; j++) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; i++) sums[i][j] = change(sums[i][j], i, j * kWidth);
    }
  }

  HWY_INLINE void Clear() {
#pragma GCC unroll 8
    for (int i = 0; i < kRows; i++) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; j++) sums[i][j] = hn::Zero(D());
    }
  }

  // `row(i)` says where a row will be stored, and `column` is the number of the tile's first in the result.
  template <class Row>
  HWY_INLINE void Apply(const Finish& finish, const Row& row, int64_t column) {
    const D d;
    for (size_t s = 0; s < finish.count; s++) {
      const Finish::Step& step = finish.steps[s];
      const V scalar = hn::Set(d, step.scalar);
      const auto of_column = [&](int64_t j) HAFT_IN_PLACE { return hn::LoadU(d, step.operand + column + j); };
      const auto of_element = [&](int i, int64_t j)
                                  HAFT_IN_PLACE { return hn::LoadU(d, step.operand + (row(i) - finish.result) + j); };
      switch (step.kind) {
        case Finish::Kind::kAddScalar:
          Update([&](V x, int, int64_t) HAFT_IN_PLACE { return hn::Add(x, scalar); });
          break;
        case Finish::Kind::kMulScalar:
          Update([&](V x, int, int64_t) HAFT_IN_PLACE { return hn::Mul(x, scalar); });
          break;
        case Finish::Kind::kAtLeast:
          Update([&](V x, int, int64_t) HAFT_IN_PLACE { return AtLeast(x, scalar); });
          break;
        case Finish::Kind::kAtMost:
          Update([&](V x, int, int64_t) HAFT_IN_PLACE { return AtMost(x, scalar); });
          break;
        case Finish::Kind::kAddColumns:
          Update([&](V x, int, int64_t j) HAFT_IN_PLACE { return hn::Add(x, of_column(j)); });
          break;
        case Finish::Kind::kSubColumns:
          Update([&](V x, int, int64_t j) HAFT_IN_PLACE { return hn::Sub(x, of_column(j)); });
          break;
        case Finish::Kind::kMulColumns:
          Update([&](V x, int, int64_t j) HAFT_IN_PLACE { return hn::Mul(x, of_column(j)); });
          break;
        case Finish::Kind::kAddElements:
          Update([&](V x, int i, int64_t j) HAFT_IN_PLACE { return hn::Add(x, of_element(i, j)); });
          break;
        case Finish::Kind::kGate:
          Update([&](V x, int i, int64_t j) HAFT_IN_PLACE {
            return hn::IfThenElse(hn::Lt(scalar, of_element(i, j)), x, hn::Set(d, step.otherwise));
          });
          break;
      }
    }
  }

  // Goes from the last row to the first, so a row that is not wanted can be given the place of an earlier one.
  template <class Row>
  HWY_INLINE void Store(const Row& row) const {
#pragma GCC unroll 8
    for (int i = kRows - 1; i >= 0; i--) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; j++) hn::StoreU(sums[i][j], D(), row(i) + j * kWidth);
    }
  }

  V sums[kRows][kVectors];
};

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
