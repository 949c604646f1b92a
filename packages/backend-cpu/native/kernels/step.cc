// Elementwise steps for every real dtype. Float32 comes here only for what has no vector version.

#include "kernels/step.h"

#include <algorithm>

#include "kernels/arithmetic.h"
#include "simd/steps.h"

namespace haft {
namespace {

template <class T, T (*function)(T)>
void Unary(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  for (int64_t i = 0; i < count; i++) static_cast<T*>(out)[i] = function(static_cast<const T*>(a)[i]);
}

template <class T, class Result, Result (*function)(T, T)>
void Pairwise(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    static_cast<Result*>(out)[i] = function(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
  }
}

template <class T, T (*function)(T, T)>
constexpr StepFunction kBinary = Pairwise<T, T, function>;

template <class T>
void Select(void* out, const void* condition, const void* a, const void* b, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const T when_true = static_cast<const T*>(a)[i];
    const T when_false = static_cast<const T*>(b)[i];
    static_cast<T*>(out)[i] = static_cast<const uint8_t*>(condition)[i] != 0 ? when_true : when_false;
  }
}

template <class T>
struct RealFunctions {
  static T Sub(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b)); }
  static uint8_t Equal(T a, T b) { return a == b; }
  static uint8_t NotEqual(T a, T b) { return a != b; }
  static uint8_t Less(T a, T b) { return a < b; }
  static uint8_t LessEqual(T a, T b) { return a <= b; }
};

template <class T>
struct FloatFunctions {
  static T Floor(T x) { return std::floor(x); }
  static T Ceil(T x) { return std::ceil(x); }
  static T Round(T x) { return std::nearbyint(x); }
  static T Sqrt(T x) { return std::sqrt(x); }
  static T Rsqrt(T x) { return 1 / std::sqrt(x); }
  static T Exp(T x) { return std::exp(x); }
  static T Expm1(T x) { return std::expm1(x); }
  static T Log(T x) { return std::log(x); }
  static T Log1p(T x) { return std::log1p(x); }
  static T Sin(T x) { return std::sin(x); }
  static T Cos(T x) { return std::cos(x); }
  static T Tanh(T x) { return std::tanh(x); }
  static T Logistic(T x) { return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x)); }
  static T Erf(T x) { return std::erf(x); }
  static T Erfc(T x) { return std::erfc(x); }
  static T Neg(T x) { return -x; }
  static T Abs(T x) { return std::abs(x); }
  static T Div(T a, T b) { return a / b; }
  static T Rem(T a, T b) { return std::fmod(a, b); }
  static T Pow(T a, T b) { return std::pow(a, b); }
  static T Atan2(T a, T b) { return std::atan2(a, b); }

  // std::lgamma writes the sign to a global.
  static T Lgamma(T x) {
    int sign = 0;
    return static_cast<T>(lgamma_r(x, &sign));
  }
};

template <class T>
struct IntegerFunctions {
  static bool IsNegative(T x) { return std::is_signed_v<T> && x < T{1} && x != 0; }
  static bool IsMinusOne(T x) { return std::is_signed_v<T> && x == static_cast<T>(-1); }
  static int ShiftCount(T count) { return static_cast<int>(std::clamp<T>(count, 0, 8 * sizeof(T) - 1)); }

  static T Neg(T x) { return RealFunctions<T>::Sub(0, x); }
  static T Abs(T x) { return IsNegative(x) ? Neg(x) : x; }
  static T Not(T x) { return static_cast<T>(~x); }
  static T And(T a, T b) { return a & b; }
  static T Or(T a, T b) { return a | b; }
  static T Xor(T a, T b) { return a ^ b; }
  static T ShiftLeft(T a, T b) { return static_cast<T>(static_cast<Wrapping<T>>(a) << ShiftCount(b)); }
  static T ShiftRight(T a, T b) { return static_cast<T>(a >> ShiftCount(b)); }
  static T Rem(T a, T b) { return b == 0 || IsMinusOne(b) ? 0 : static_cast<T>(a % b); }

  static T Div(T a, T b) {
    if (b == 0) return 0;
    return IsMinusOne(b) ? Neg(a) : static_cast<T>(a / b);
  }

  static T Pow(T base, T exponent) {
    if (IsNegative(exponent)) return 0;
    T power = 1;
    for (T rest = exponent; rest != 0; rest /= 2, base = Multiply::Apply(base, base)) {
      if (rest % 2 != 0) power = Multiply::Apply(power, base);
    }
    return power;
  }
};

uint8_t LogicalNot(uint8_t x) {
  return x == 0 ? 1 : 0;
}

template <class T>
StepFunction FloatStep(Primitive primitive) {
  using F = FloatFunctions<T>;
  switch (primitive) {
    case Primitive::kFloor:
      return Unary<T, F::Floor>;
    case Primitive::kCeil:
      return Unary<T, F::Ceil>;
    case Primitive::kRound:
      return Unary<T, F::Round>;
    case Primitive::kSqrt:
      return Unary<T, F::Sqrt>;
    case Primitive::kRsqrt:
      return Unary<T, F::Rsqrt>;
    case Primitive::kExp:
      return Unary<T, F::Exp>;
    case Primitive::kExpm1:
      return Unary<T, F::Expm1>;
    case Primitive::kLog:
      return Unary<T, F::Log>;
    case Primitive::kLog1p:
      return Unary<T, F::Log1p>;
    case Primitive::kSin:
      return Unary<T, F::Sin>;
    case Primitive::kCos:
      return Unary<T, F::Cos>;
    case Primitive::kTanh:
      return Unary<T, F::Tanh>;
    case Primitive::kLogistic:
      return Unary<T, F::Logistic>;
    case Primitive::kErf:
      return Unary<T, F::Erf>;
    case Primitive::kErfc:
      return Unary<T, F::Erfc>;
    case Primitive::kLgamma:
      return Unary<T, F::Lgamma>;
    case Primitive::kNeg:
      return Unary<T, F::Neg>;
    case Primitive::kAbs:
      return Unary<T, F::Abs>;
    case Primitive::kDiv:
      return kBinary<T, F::Div>;
    case Primitive::kRem:
      return kBinary<T, F::Rem>;
    case Primitive::kPow:
      return kBinary<T, F::Pow>;
    case Primitive::kAtan2:
      return kBinary<T, F::Atan2>;
    default:
      Refuse("a primitive that is defined on floats");
  }
}

template <class T>
StepFunction IntegerStep(Primitive primitive) {
  using F = IntegerFunctions<T>;
  using Bits = Signless<T>;
  using B = IntegerFunctions<Bits>;
  switch (primitive) {
    case Primitive::kNeg:
      return Unary<Bits, B::Neg>;
    case Primitive::kNot:
      return Unary<Bits, B::Not>;
    case Primitive::kAnd:
      return kBinary<Bits, B::And>;
    case Primitive::kOr:
      return kBinary<Bits, B::Or>;
    case Primitive::kXor:
      return kBinary<Bits, B::Xor>;
    case Primitive::kAbs:
      return Unary<T, F::Abs>;
    case Primitive::kDiv:
      return kBinary<T, F::Div>;
    case Primitive::kRem:
      return kBinary<T, F::Rem>;
    case Primitive::kPow:
      return kBinary<T, F::Pow>;
    case Primitive::kShiftLeft:
      return kBinary<T, F::ShiftLeft>;
    case Primitive::kShiftRight:
      return kBinary<T, F::ShiftRight>;
    default:
      Refuse("a primitive that is defined on integers");
  }
}

template <class T>
StepFunction RealStep(Primitive primitive) {
  using Bits = Signless<T>;
  switch (primitive) {
    case Primitive::kAdd:
      return kBinary<Bits, Add::Apply<Bits>>;
    case Primitive::kSub:
      return kBinary<Bits, RealFunctions<Bits>::Sub>;
    case Primitive::kMul:
      return kBinary<Bits, Multiply::Apply<Bits>>;
    case Primitive::kMax:
      return kBinary<T, Max::Apply<T>>;
    case Primitive::kMin:
      return kBinary<T, Min::Apply<T>>;
    case Primitive::kEqual:
      return Pairwise<Bits, uint8_t, RealFunctions<Bits>::Equal>;
    case Primitive::kNotEqual:
      return Pairwise<Bits, uint8_t, RealFunctions<Bits>::NotEqual>;
    case Primitive::kLess:
      return Pairwise<T, uint8_t, RealFunctions<T>::Less>;
    case Primitive::kLessEqual:
      return Pairwise<T, uint8_t, RealFunctions<T>::LessEqual>;
    default:
      if constexpr (std::is_floating_point_v<T>) {
        return FloatStep<T>(primitive);
      } else {
        return IntegerStep<T>(primitive);
      }
  }
}

}  // namespace

StepFunction FindScalarStep(Primitive primitive, DType dtype, ScalarOperands scalars) {
  // A select only moves bits, so the float32 one serves every type of that size.
  const bool is_served = dtype == DType::kFloat32 || (primitive == Primitive::kSelect && SizeOf(dtype) == 4);
  return is_served ? simd::FindFloatStep(primitive, scalars) : nullptr;
}

StepFunction FindStep(Primitive primitive, DType dtype) {
  if (const StepFunction vectorised = FindScalarStep(primitive, dtype, 0)) return vectorised;
  if (primitive == Primitive::kSelect) {
    return VisitSize(SizeOf(dtype), [](auto tag) -> StepFunction { return Select<TypeOf<decltype(tag)>>; });
  }
  if (primitive == Primitive::kNot && dtype == DType::kBool) return Unary<uint8_t, LogicalNot>;
  return VisitReal(dtype, [&](auto tag) { return RealStep<TypeOf<decltype(tag)>>(CombinerFor(primitive, dtype)); });
}

}  // namespace haft
