// The steps give the same bits as those of steps.cc, which take what is left after the last whole strip.

#include "simd/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/strips.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// Enough independent vectors to hide the latency of a step, and half of the registers that AVX2 has.
constexpr int kVectors = 8;
constexpr int64_t kLength = kVectors * kLanes;

// Every loop over a strip is unrolled, or it would live in memory.
using Strip = FloatVector[kVectors];

struct Dense {
  const float* data;
  HWY_INLINE FloatVector operator[](int i) const { return hn::LoadU(Floats(), data + i * kLanes); }
};

struct Repeated {
  FloatVector value;
  HWY_INLINE FloatVector operator[](int /*i*/) const { return value; }
};

struct Second {
  static HWY_INLINE FloatVector Apply(FloatVector /*a*/, FloatVector b) { return b; }
};

template <class Function>
struct Swapped {
  static HWY_INLINE FloatVector Apply(FloatVector a, FloatVector b) { return Function::Apply(b, a); }
};

template <class Function, class Operand>
HWY_INLINE void Combine(Strip& strip, const Operand& operand) {
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; i++) strip[i] = Function::Apply(strip[i], operand[i]);
}

template <class Function>
HWY_INLINE void Map(Strip& strip) {
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; i++) strip[i] = Function::Apply(Floats(), strip[i]);
}

HWY_INLINE void Store(const Strip& strip, float* out) {
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; i++) hn::StoreU(strip[i], Floats(), out + i * kLanes);
}

// For a function that needs many registers. Inlined, it would push part of the strip into memory for all steps.
HWY_INLINE void Call(Strip& strip, StepFunction function) {
  HWY_ALIGN float values[kLength];
  Store(strip, values);
  function(values, values, nullptr, nullptr, kLength);
  Combine<Second>(strip, Dense{values});
}

template <bool kReplacesWhen, class Operand>
HWY_INLINE void Replace(Strip& strip, const std::byte* condition, const Operand& operand) {
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; i++) {
    const auto is_false = IsFalse(Floats(), condition, i * kLanes);
    strip[i] =
        kReplacesWhen ? hn::IfThenElse(is_false, strip[i], operand[i]) : hn::IfThenElse(is_false, operand[i], strip[i]);
  }
}

// A region's registers, from one position on.
struct Operands {
  std::byte* const* registers;
  int64_t at;

  HWY_INLINE float* Data(int32_t index) const { return reinterpret_cast<float*>(registers[index]) + at; }
  HWY_INLINE Dense Vectors(int32_t index) const { return {Data(index)}; }
  HWY_INLINE Repeated Scalar(int32_t index) const {
    return {hn::Set(Floats(), *reinterpret_cast<const float*>(registers[index]))};
  }
  HWY_INLINE const std::byte* Bytes(int32_t index) const { return registers[index] + at; }
};

HWY_INLINE void Apply(const StripStep& step, const Operands& from, Strip& strip) {
  switch (step.op) {
    case StripOp::kLoadScalar:
      return Combine<Second>(strip, from.Scalar(step.operand));
    case StripOp::kAdd:
      return Combine<Sum>(strip, from.Vectors(step.operand));
    case StripOp::kAddScalar:
      return Combine<Sum>(strip, from.Scalar(step.operand));
    case StripOp::kSubtract:
      return Combine<Difference>(strip, from.Vectors(step.operand));
    case StripOp::kSubtractScalar:
      return Combine<Difference>(strip, from.Scalar(step.operand));
    case StripOp::kSubtractFrom:
      return Combine<Swapped<Difference>>(strip, from.Vectors(step.operand));
    case StripOp::kSubtractFromScalar:
      return Combine<Swapped<Difference>>(strip, from.Scalar(step.operand));
    case StripOp::kMultiply:
      return Combine<Product>(strip, from.Vectors(step.operand));
    case StripOp::kMultiplyScalar:
      return Combine<Product>(strip, from.Scalar(step.operand));
    case StripOp::kDivide:
      return Combine<Quotient>(strip, from.Vectors(step.operand));
    case StripOp::kDivideScalar:
      return Combine<Quotient>(strip, from.Scalar(step.operand));
    case StripOp::kDivideInto:
      return Combine<Swapped<Quotient>>(strip, from.Vectors(step.operand));
    case StripOp::kDivideIntoScalar:
      return Combine<Swapped<Quotient>>(strip, from.Scalar(step.operand));
    case StripOp::kMax:
      return Combine<Maximum>(strip, from.Vectors(step.operand));
    case StripOp::kMaxScalar:
      return Combine<Maximum>(strip, from.Scalar(step.operand));
    case StripOp::kMin:
      return Combine<Minimum>(strip, from.Vectors(step.operand));
    case StripOp::kMinScalar:
      return Combine<Minimum>(strip, from.Scalar(step.operand));
    case StripOp::kElse:
      return Replace<false>(strip, from.Bytes(step.condition), from.Vectors(step.operand));
    case StripOp::kElseScalar:
      return Replace<false>(strip, from.Bytes(step.condition), from.Scalar(step.operand));
    case StripOp::kThen:
      return Replace<true>(strip, from.Bytes(step.condition), from.Vectors(step.operand));
    case StripOp::kThenScalar:
      return Replace<true>(strip, from.Bytes(step.condition), from.Scalar(step.operand));
    case StripOp::kSquare:
      return Map<Square>(strip);
    case StripOp::kNeg:
      return Map<Negative>(strip);
    case StripOp::kAbs:
      return Map<Magnitude>(strip);
    case StripOp::kSqrt:
      return Map<Sqrt>(strip);
    case StripOp::kRsqrt:
      return Map<Rsqrt>(strip);
    case StripOp::kCall:
      return Call(strip, step.function);
  }
  __builtin_unreachable();
}

void Run(const std::vector<StripStep>& steps, std::byte* const* registers, int64_t count) {
  const StripStep* const first = steps.data();
  const StripStep* const end = first + steps.size();
  Strip strip;
  Combine<Second>(strip, Repeated{hn::Zero(Floats())});
  for (Operands from{registers, 0}; from.at < count; from.at += kLength) {
    for (const StripStep* step = first; step != end; step++) {
      if (HWY_UNLIKELY(step->load != StripStep::kNone)) Combine<Second>(strip, from.Vectors(step->load));
      Apply(*step, from, strip);
      if (HWY_UNLIKELY(step->store != StripStep::kNone)) Store(strip, from.Data(step->store));
    }
  }
}

void Spread(void* out, const void* values, int64_t rows, int64_t columns, int64_t stride) {
  for (int64_t i = 0; i < rows; i++) {
    const uint32_t value = static_cast<const uint32_t*>(values)[i * stride];
    uint32_t* row = static_cast<uint32_t*>(out) + i * columns;
    ForEachVectorUnrolled(columns, [=](auto floats, int64_t j) HWY_ATTR {
      const hn::RebindToUnsigned<decltype(floats)> words;
      hn::StoreU(hn::Set(words, value), words, row + j);
    });
  }
}

}  // namespace

Strips StripsOf() {
  return {kLength, Run, Spread};
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(StripsOf);

Strips FindStrips() {
  return HWY_DYNAMIC_DISPATCH(StripsOf)();
}

}  // namespace haft::simd
#endif
