// Elementwise steps on float32. A lane gets the same answer wherever it lies, so tiling never shows in a result.

#include "simd/steps.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/steps.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/lanes-inl.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// Operand number `kIndex` of a step: dense, or a scalar that is read once.
template <ScalarOperands kScalars = 0, int kIndex = 0>
class Operand {
 public:
  HWY_INLINE explicit Operand(const void* data)
      : data_(static_cast<const float*>(data)), scalar_(kIsScalar ? *data_ : 0) {}

  template <class D>
  HWY_INLINE hn::Vec<D> At(D d, int64_t i) const {
    return kIsScalar ? hn::Set(d, scalar_) : hn::LoadU(d, data_ + i);
  }

 private:
  static constexpr bool kIsScalar = ((kScalars >> kIndex) & 1) != 0;

  const float* data_;
  float scalar_;
};

template <class Function>
void Unary(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  const Operand<> x(a);
  ForEachVector(count, [=](auto d, int64_t i)
                           HWY_ATTR { hn::StoreU(Function::Apply(d, x.At(d, i)), d, static_cast<float*>(out) + i); });
}

template <class Function, ScalarOperands kScalars>
struct Binary {
  static void Run(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
    const Operand<kScalars, 0> x(a);
    const Operand<kScalars, 1> y(b);
    ForEachVectorUnrolled(count, [=](auto d, int64_t i) HWY_ATTR {
      hn::StoreU(Function::Apply(x.At(d, i), y.At(d, i)), d, static_cast<float*>(out) + i);
    });
  }
};

template <class Function, ScalarOperands kScalars>
struct Comparison {
  static void Run(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
    const Operand<kScalars, 0> x(a);
    const Operand<kScalars, 1> y(b);
    ForEachVectorUnrolled(count, [=](auto d, int64_t i) HWY_ATTR {
      const hn::RebindToUnsigned<decltype(d)> words;
      const hn::Rebind<uint8_t, decltype(d)> bytes;
      const auto mask = hn::BitCast(words, hn::VecFromMask(d, Function::Apply(x.At(d, i), y.At(d, i))));
      hn::StoreU(hn::U8FromU32(hn::ShiftRight<31>(mask)), bytes, static_cast<uint8_t*>(out) + i);
    });
  }
};

template <ScalarOperands kScalars>
void Select(void* out, const void* condition, const void* a, const void* b, int64_t count) {
  const Operand<kScalars, 1> when_true(a);
  const Operand<kScalars, 2> when_false(b);
  ForEachVectorUnrolled(count, [=](auto d, int64_t i) HWY_ATTR {
    const auto is_false = IsFalse(d, condition, i);
    hn::StoreU(hn::IfThenElse(is_false, when_false.At(d, i), when_true.At(d, i)), d, static_cast<float*>(out) + i);
  });
}

void PowerOfScalar(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
  const float exponent = *static_cast<const float*>(b);
  if (exponent == 2) return Unary<Square>(out, a, nullptr, nullptr, count);
  if (exponent == 3) return Unary<Cube>(out, a, nullptr, nullptr, count);
  for (int64_t i = 0; i < count; i++) static_cast<float*>(out)[i] = std::pow(static_cast<const float*>(a)[i], exponent);
}

void FloatFromByte(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
    hn::StoreU(hn::ConvertTo(d, LoadBytes(d, a, i)), d, static_cast<float*>(out) + i);
  });
}

void FloatFromInt(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
    const auto x = hn::LoadU(hn::RebindToSigned<decltype(d)>(), static_cast<const int32_t*>(a) + i);
    hn::StoreU(hn::ConvertTo(d, x), d, static_cast<float*>(out) + i);
  });
}

void IntFromFloat(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  const Operand<> operand(a);
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> ints;
    const auto x = operand.At(d, i);
    const auto in_range = hn::Lt(hn::Abs(x), hn::Set(d, 0x1p31F));
    const auto truncated = hn::ConvertTo(ints, hn::IfThenElseZero(in_range, x));
    const auto saturated = hn::Xor(hn::ShiftRight<31>(hn::BitCast(ints, x)), hn::Set(ints, INT32_MAX));
    const auto overflows = hn::RebindMask(ints, hn::Ge(hn::Abs(x), hn::Set(d, 0x1p31F)));
    hn::StoreU(hn::IfThenElse(overflows, saturated, truncated), ints, static_cast<int32_t*>(out) + i);
  });
}

void BoolFromFloat(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  const float zero = 0;
  Comparison<NotEqual, 0b10>::Run(out, a, &zero, nullptr, count);
}

template <template <class, ScalarOperands> class Loop, class Function>
StepFunction WithScalars(ScalarOperands scalars) {
  if (scalars == 0b00) return Loop<Function, 0b00>::Run;
  if (scalars == 0b01) return Loop<Function, 0b01>::Run;
  return scalars == 0b10 ? Loop<Function, 0b10>::Run : nullptr;
}

StepFunction SelectWithScalars(ScalarOperands scalars) {
  if (scalars == 0b000) return Select<0b000>;
  if (scalars == 0b010) return Select<0b010>;
  if (scalars == 0b100) return Select<0b100>;
  return scalars == 0b110 ? Select<0b110> : nullptr;
}

StepFunction UnaryStepOf(Primitive primitive) {
  switch (primitive) {
    case Primitive::kFloor:
      return Unary<Floor>;
    case Primitive::kCeil:
      return Unary<Ceil>;
    case Primitive::kRound:
      return Unary<Round>;
    case Primitive::kSqrt:
      return Unary<Sqrt>;
    case Primitive::kRsqrt:
      return Unary<Rsqrt>;
    case Primitive::kExp:
      return Unary<Exp>;
    case Primitive::kExpm1:
      return Unary<Expm1>;
    case Primitive::kLog:
      return Unary<Log>;
    case Primitive::kLog1p:
      return Unary<Log1p>;
    case Primitive::kSin:
      return Unary<Sine<0>>;
    case Primitive::kCos:
      return Unary<Sine<1>>;
    case Primitive::kTanh:
      return Unary<Tanh>;
    case Primitive::kLogistic:
      return Unary<Logistic>;
    case Primitive::kErf:
      return Unary<Erf>;
    case Primitive::kErfc:
      return Unary<Erfc>;
    case Primitive::kNeg:
      return Unary<Negative>;
    case Primitive::kAbs:
      return Unary<Magnitude>;
    default:
      return nullptr;
  }
}

}  // namespace

StepFunction StepOf(Primitive primitive, ScalarOperands scalars) {
  switch (primitive) {
    case Primitive::kAdd:
      return WithScalars<Binary, Sum>(scalars);
    case Primitive::kSub:
      return WithScalars<Binary, Difference>(scalars);
    case Primitive::kMul:
      return WithScalars<Binary, Product>(scalars);
    case Primitive::kDiv:
      return WithScalars<Binary, Quotient>(scalars);
    case Primitive::kMax:
      return WithScalars<Binary, Maximum>(scalars);
    case Primitive::kMin:
      return WithScalars<Binary, Minimum>(scalars);
    case Primitive::kEqual:
      return WithScalars<Comparison, Equal>(scalars);
    case Primitive::kNotEqual:
      return WithScalars<Comparison, NotEqual>(scalars);
    case Primitive::kLess:
      return WithScalars<Comparison, Less>(scalars);
    case Primitive::kLessEqual:
      return WithScalars<Comparison, LessEqual>(scalars);
    case Primitive::kPow:
      return scalars == 0b10 ? PowerOfScalar : nullptr;
    case Primitive::kSelect:
      return SelectWithScalars(scalars);
    default:
      return scalars == 0 ? UnaryStepOf(primitive) : nullptr;
  }
}

StepFunction CastOf(DType from, DType to) {
  if (to == DType::kFloat32 && (from == DType::kBool || from == DType::kUint8)) return FloatFromByte;
  if (to == DType::kFloat32 && from == DType::kInt32) return FloatFromInt;
  if (from == DType::kFloat32 && to == DType::kInt32) return IntFromFloat;
  if (from == DType::kFloat32 && to == DType::kBool) return BoolFromFloat;
  return nullptr;
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(StepOf);
HWY_EXPORT(CastOf);

StepFunction FindFloatStep(Primitive primitive, ScalarOperands scalars) {
  return HWY_DYNAMIC_DISPATCH(StepOf)(primitive, scalars);
}

StepFunction FindFloatCast(DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(CastOf)(from, to);
}

}  // namespace haft::simd
#endif
