// The elementwise steps that are one or two instructions. Included once per instruction set, hence the toggling guard.

#if defined(HAFT_SIMD_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HAFT_SIMD_LANES_INL_H_
#undef HAFT_SIMD_LANES_INL_H_
#else
#define HAFT_SIMD_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

#define HAFT_UNARY(Name, expression)                       \
  struct Name {                                            \
    template <class D, class V>                            \
    static HWY_INLINE V Apply([[maybe_unused]] D d, V x) { \
      return expression;                                   \
    }                                                      \
  }

#define HAFT_BINARY(Name, expression)        \
  struct Name {                              \
    template <class V>                       \
    static HWY_INLINE auto Apply(V a, V b) { \
      return expression;                     \
    }                                        \
  }

HAFT_UNARY(Floor, hn::Floor(x));
HAFT_UNARY(Ceil, hn::Ceil(x));
HAFT_UNARY(Round, hn::Round(x));
HAFT_UNARY(Sqrt, hn::Sqrt(x));
HAFT_UNARY(Rsqrt, hn::Div(hn::Set(d, 1), hn::Sqrt(x)));
HAFT_UNARY(Negative, hn::Neg(x));
HAFT_UNARY(Magnitude, hn::Abs(x));
HAFT_UNARY(Square, hn::Mul(x, x));
HAFT_UNARY(Cube, hn::Mul(hn::Mul(x, x), x));
HAFT_BINARY(Difference, hn::Sub(a, b));
HAFT_BINARY(Quotient, hn::Div(a, b));
HAFT_BINARY(Equal, hn::Eq(a, b));
HAFT_BINARY(NotEqual, hn::Not(hn::Eq(a, b)));
HAFT_BINARY(Less, hn::Lt(a, b));
HAFT_BINARY(LessEqual, hn::Le(a, b));

#undef HAFT_UNARY
#undef HAFT_BINARY

template <class D>
HWY_INLINE auto LoadBytes(D /*d*/, const void* bytes, int64_t i) {
  const hn::Rebind<uint8_t, D> narrow;
  return hn::PromoteTo(hn::RebindToSigned<D>(), hn::LoadU(narrow, static_cast<const uint8_t*>(bytes) + i));
}

template <class D>
HWY_INLINE hn::Mask<D> IsFalse(D d, const void* bools, int64_t i) {
  return hn::RebindMask(d, hn::Eq(LoadBytes(d, bools, i), hn::Zero(hn::RebindToSigned<D>())));
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
