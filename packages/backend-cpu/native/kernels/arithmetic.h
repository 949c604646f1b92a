// What primitives do to single elements, for the kernels that serve every dtype. Integers wrap, and nothing traps.

#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "base/dtype.h"
#include "base/primitive.h"

namespace haft {

// A type in which arithmetic on T wraps. Anything narrower than unsigned would be promoted to int, and could overflow.
template <class T>
using Wrapping = std::common_type_t<Signless<T>, unsigned>;

// A type for running totals of T.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;

template <class T>
bool IsNan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

struct Add {
  template <class T>
  static T Identity() {
    return 0;
  }

  template <class T>
  static T Apply(T a, T b) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
};

struct Multiply {
  template <class T>
  static T Identity() {
    return 1;
  }

  template <class T>
  static T Apply(T a, T b) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
};

template <bool kIsMax>
struct Extreme {
  template <class T>
  static T Identity() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) return kIsMax ? -Limits::infinity() : Limits::infinity();
    return kIsMax ? Limits::lowest() : Limits::max();
  }

  // Whether `candidate` displaces `best` as the first extreme. NaN beats any number.
  template <class T>
  static bool Beats(T candidate, T best) {
    return (kIsMax ? candidate > best : candidate < best) || (IsNan(candidate) && !IsNan(best));
  }

  template <class T>
  static T Apply(T a, T b) {
    return (kIsMax ? a > b : a < b) || IsNan(a) ? a : b;
  }
};

using Max = Extreme<true>;
using Min = Extreme<false>;

// The minimum of bools, which differs from that of bytes only over no elements.
struct All : Min {
  template <class T>
  static T Identity() {
    return 1;
  }
};

template <class T>
void AddScaled(T* __restrict sums, T scale, const T* __restrict x, int64_t count) {
  for (int64_t i = 0; i < count; i++) sums[i] = Add::Apply(sums[i], Multiply::Apply(scale, x[i]));
}

template <class T>
T Dot(const T* a, int64_t a_stride, const T* b, int64_t count) {
  T sum = 0;
  for (int64_t i = 0; i < count; i++) sum = Add::Apply(sum, Multiply::Apply(a[i * a_stride], b[i]));
  return sum;
}

// Calls `visit` with an instance of the reduction, and the Tag of the element type that it runs on.
template <class Visitor>
auto VisitReduction(Primitive combine, DType dtype, Visitor visit) {
  if (dtype == DType::kBool) {
    const bool is_any = combine == Primitive::kAdd || combine == Primitive::kMax;
    return is_any ? visit(Max{}, Tag<uint8_t>{}) : visit(All{}, Tag<uint8_t>{});
  }
  return VisitReal(dtype, [&](auto tag) {
    using T = TypeOf<decltype(tag)>;
    if (combine == Primitive::kAdd) return visit(Add{}, Tag<Signless<T>>{});
    if (combine == Primitive::kMul) return visit(Multiply{}, Tag<Signless<T>>{});
    return combine == Primitive::kMax ? visit(Max{}, tag) : visit(Min{}, tag);
  });
}

}  // namespace haft
