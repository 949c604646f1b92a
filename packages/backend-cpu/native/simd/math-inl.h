// Float32 functions that keep their relative accuracy (a few units in the last place) over the whole range, and give
// C's answers for NaN and the infinities. Polynomials are minimax fits of the relative error, highest power first.
// Included once per instruction set, hence the toggling guard.

#if defined(HAFT_SIMD_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HAFT_SIMD_MATH_INL_H_
#undef HAFT_SIMD_MATH_INL_H_
#else
#define HAFT_SIMD_MATH_INL_H_
#endif

#include <hwy/highway.h>

#include <cmath>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

// Adding this rounds a small float to an integer, which is then also in the low bits of the sum.
constexpr float kRounder = 0x1.8p23F;
// ln 2 in two parts. The first is short enough for its product with an exponent to be exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = -2.12194440e-4F;
constexpr float kLog2E = 1.44269504F;

template <class D, class V, class... Rest>
HWY_INLINE V Polynomial(D d, V x, float highest, Rest... rest) {
  V sum = hn::Set(d, highest);
  ((sum = hn::MulAdd(sum, x, hn::Set(d, rest))), ...);
  return sum;
}

// These two leave NaN as it is.
template <class D, class V>
HWY_INLINE V AtMost(D d, V x, float limit) {
  return hn::IfThenElse(hn::Gt(x, hn::Set(d, limit)), hn::Set(d, limit), x);
}

template <class D, class V>
HWY_INLINE V AtLeast(D d, V x, float limit) {
  return hn::IfThenElse(hn::Lt(x, hn::Set(d, limit)), hn::Set(d, limit), x);
}

// e^x as 2^n (1 + excess).
template <class D>
class Exponential {
 public:
  using V = hn::Vec<D>;

  HWY_INLINE explicit Exponential(V x) { excess_ = ExpMinusOne(Reduce(x)); }

  // Of `x + error`, without rounding that sum. The error is small.
  HWY_INLINE Exponential(V x, V error) { excess_ = ExpMinusOne(hn::Add(Reduce(x), error)); }

  // e^x, if that is a normal number. n goes straight into the bits of the exponent.
  HWY_INLINE V Value() const {
    const auto significand = hn::BitCast(Ints(), hn::Add(excess_, hn::Set(D(), 1)));
    return hn::BitCast(D(), hn::Add(significand, hn::ShiftLeft<23>(hn::BitCast(Ints(), rounded_))));
  }

  // (e^x - 1) / 2, for x from -80 to 89.
  HWY_INLINE V HalfOfValueMinusOne() const {
    const V scale = PowerOfTwo(hn::Sub(hn::BitCast(Ints(), rounded_), hn::Set(Ints(), 1)));
    return hn::MulAdd(scale, excess_, hn::Sub(scale, hn::Set(D(), 0.5F)));
  }

 private:
  using Ints = hn::RebindToSigned<D>;

  // Only the low nine bits of `n` count.
  static HWY_INLINE V PowerOfTwo(hn::Vec<Ints> n) {
    return hn::BitCast(D(), hn::ShiftLeft<23>(hn::Add(n, hn::Set(Ints(), 127))));
  }

  // For |r| up to ln 2 / 2.
  static HWY_INLINE V ExpMinusOne(V r) {
    const V tail = Polynomial(D(), r, 0.00139012898F, 0.00836316217F, 0.0416668542F, 0.166665778F, 0.5F);
    return hn::MulAdd(hn::Mul(r, r), tail, r);
  }

  // Chooses n, and returns x - n ln 2.
  HWY_INLINE V Reduce(V x) {
    const D d;
    rounded_ = hn::MulAdd(x, hn::Set(d, kLog2E), hn::Set(d, kRounder));
    const V n = hn::Sub(rounded_, hn::Set(d, kRounder));
    return hn::NegMulAdd(n, hn::Set(d, kLn2Low), hn::NegMulAdd(n, hn::Set(d, kLn2High), x));
  }

  V rounded_;
  V excess_;
};

// Below this, x² vanishes beside 1, and halving x could flush it to zero.
constexpr float kTiny = 0x1p-25F;

// Between these, e^x is a normal number.
constexpr float kLeastExponent = -87.3365F;
constexpr float kGreatestExponent = 88.72283F;

struct Exp {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V value = hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, kLeastExponent)), Exponential<D>(x).Value());
    return hn::IfThenElse(hn::Le(x, hn::Set(d, kGreatestExponent)), value, hn::Add(x, hn::Set(d, kInfinity)));
  }
};

struct Expm1 {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V half = Exponential<D>(AtLeast(d, AtMost(d, x, 89), -30)).HalfOfValueMinusOne();
    return hn::IfThenElse(hn::Lt(hn::Abs(x), hn::Set(d, kTiny)), x, hn::Add(half, half));
  }
};

// An odd function that rises to 1, as x P(x²) / Q(x²) up to the `limit` from which it rounds to 1.
template <class D, class V>
HWY_INLINE V Saturating(D d, V x, V numerator, V denominator, float limit) {
  const V one = hn::Set(d, 1);
  const V size = hn::Abs(x);
  const V ratio = hn::Div(hn::Mul(size, numerator), denominator);
  const auto is_one = hn::Or(hn::Gt(size, hn::Set(d, limit)), hn::Gt(ratio, one));
  return hn::CopySignToAbs(hn::IfThenElse(is_one, one, ratio), x);
}

struct Tanh {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V square = hn::Mul(x, x);
    const V numerator = Polynomial(d, square, 1.33191076e-08F, 2.05835095e-05F, 0.00349403638F, 0.133797199F, 1.0F);
    const V denominator = Polynomial(d, square, 7.76203478e-07F, 0.000328309572F, 0.0258710813F, 0.467130363F, 1.0F);
    return Saturating(d, x, numerator, denominator, 9.02F);
  }
};

struct Logistic {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V one = hn::Set(d, 1);
    const V small = Exp::Apply(d, hn::Neg(hn::Abs(x)));
    return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one), hn::Add(one, small));
  }
};

// With x = 2^n m and m near 1, ln m is the series of 2 atanh s, where s = (m - 1) / (m + 1).
struct Log {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const hn::RebindToSigned<D> ints;
    const V one = hn::Set(d, 1);
    const auto bits = hn::BitCast(ints, hn::Abs(x));
    const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(ints, hn::Set(d, 0.707106781F))));
    const V m = hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
    const V n = hn::ConvertTo(d, exponent);
    const V s = hn::Div(hn::Sub(m, one), hn::Add(m, one));
    const V square = hn::Mul(s, s);
    const V tail = hn::Mul(hn::Mul(s, square), Polynomial(d, square, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3));
    const V low = hn::Add(hn::Add(s, s), hn::MulAdd(n, hn::Set(d, kLn2Low), tail));
    V result = hn::MulAdd(n, hn::Set(d, kLn2High), low);
    result = hn::IfThenElse(hn::Lt(x, hn::Set(d, kInfinity)), result, x);
    result = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -kInfinity), result);
    return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::NaN(d), result);
  }
};

// ln(1 + x), plus a first-order correction for what rounding that sum lost.
struct Log1p {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V one = hn::Set(d, 1);
    const V sum = hn::Add(one, x);
    const V lost = hn::Div(hn::Sub(x, hn::Sub(sum, one)), sum);
    const V result = hn::Add(Log::Apply(d, sum), hn::IfThenZeroElse(hn::IsNaN(lost), lost));
    return hn::IfThenElse(hn::Eq(sum, one), x, result);
  }
};

struct Erf {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V square = hn::Mul(x, x);
    const V numerator = Polynomial(d, square, 2.05008632e-06F, 0.000284883427F, 0.00376563938F, 0.0527487919F,
                                   0.190406963F, 1.12837911F);
    const V denominator =
        Polynomial(d, square, 3.80917409e-05F, 0.00116254133F, 0.0149692614F, 0.114109322F, 0.502076507F, 1.0F);
    return Saturating(d, x, numerator, denominator, 3.92F);
  }
};

// e^(-x²). The exponential would magnify any rounding of x², so it is given what the rounding lost.
template <class D, class V>
HWY_INLINE V Gaussian(D d, V x) {
  if constexpr (HWY_NATIVE_FMA) {
    const V square = hn::Mul(x, x);
    return Exponential<D>(hn::Neg(square), hn::NegMulAdd(x, x, square)).Value();
  }
  // The square of the leading 12 bits is exact.
  const V head = hn::And(x, hn::BitCast(d, hn::Set(hn::RebindToSigned<D>(), ~0xfff)));
  return Exponential<D>(hn::Neg(hn::Mul(head, head)), hn::Mul(hn::Sub(head, x), hn::Add(head, x))).Value();
}

// For x that is not negative, e^(-x²) t P(t), where t = 2 / (2 + x).
struct Erfc {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V size = hn::Abs(x);
    const V two = hn::Set(d, 2);
    const V t = hn::Div(two, hn::Add(two, size));
    const V scaled = Polynomial(d, t, -0.0590979196F, 0.284716576F, -0.487493843F, 0.278404355F, -0.0268586464F,
                                0.202785775F, 0.243078679F, 0.282378763F, 0.282086223F);
    const auto underflows = hn::Gt(size, hn::Set(d, 9.3F));
    const V tail = hn::IfThenZeroElse(underflows, hn::Mul(Gaussian(d, size), hn::Mul(t, scaled)));
    const V result = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Sub(two, tail), tail);
    return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, 1), result);
  }
};

// sin(x + kQuarterTurns π/2). Subtracting multiples of π/2 needs a fused multiply-add, and even so runs out of bits
// for a large x. Such lanes go to the C library.
template <int kQuarterTurns>
struct Sine {
  template <class D, class V>
  static HWY_INLINE V Apply(D d, V x) {
    const V limit = hn::Set(d, HWY_NATIVE_FMA ? 65536.0F : 0.75F);
    const auto is_large = hn::Gt(hn::Abs(x), limit);
    const V result = OfModerate(d, hn::IfThenZeroElse(is_large, x));
    if (hn::AllFalse(d, is_large)) return result;
    HWY_ALIGN float lanes[kLanes];
    hn::Store(x, d, lanes);
    for (size_t i = 0; i < hn::Lanes(d); i++) lanes[i] = kQuarterTurns == 0 ? std::sin(lanes[i]) : std::cos(lanes[i]);
    return hn::IfThenElse(is_large, hn::Load(d, lanes), result);
  }

  template <class D, class V>
  static HWY_INLINE V OfModerate(D d, V x) {
    const hn::RebindToUnsigned<D> words;
    const V rounded = hn::MulAdd(x, hn::Set(d, 0.636619772F), hn::Set(d, kRounder));
    const V n = hn::Sub(rounded, hn::Set(d, kRounder));
    V r = hn::NegMulAdd(n, hn::Set(d, 0x1.921fb6p0F), x);
    r = hn::NegMulAdd(n, hn::Set(d, -0x1.777a5cp-25F), r);
    r = hn::NegMulAdd(n, hn::Set(d, -0x1.ee59dap-50F), r);
    const V square = hn::Mul(r, r);
    const V sine = hn::Mul(r, Polynomial(d, square, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F));
    const V cosine = Polynomial(d, square, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1.0F);
    const auto quadrant = hn::Add(hn::BitCast(words, rounded), hn::Set(words, kQuarterTurns));
    const auto is_odd = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(words, 1)));
    const V sign = hn::BitCast(d, hn::ShiftLeft<31>(hn::ShiftRight<1>(quadrant)));
    const V result = hn::Xor(hn::IfThenElse(is_odd, cosine, sine), sign);
    return kQuarterTurns == 0 ? hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, result) : result;
  }
};

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
