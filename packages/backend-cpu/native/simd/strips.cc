// The steps give the same bits as those of steps.cc, which take what is left after the last whole strip.

#include "simd/strips.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/strips.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/lanes-inl.h"
#include "simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// A long strip takes most of the registers, of which AVX2 has 16. Short ones cover what the long ones leave.
constexpr int kLongVectors = HWY_TARGET == HWY_AVX2 ? 12 : 16;
constexpr int kShortVectors = 4;
constexpr int64_t kPrefetchDistance = 512;

// Every loop over a strip is unrolled, or it would live in memory.
template <int kVectors>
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

template <class Function, class Operand, int kVectors>
HWY_INLINE void Combine(Strip<kVectors>& strip, const Operand& operand) {
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; i++) strip[i] = Function::Apply(strip[i], operand[i]);
}

template <class Function, int kVectors>
HWY_INLINE void Map(Strip<kVectors>& strip) {
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; i++) strip[i] = Function::Apply(Floats(), strip[i]);
}

template <int kVectors>
HWY_INLINE void Store(const Strip<kVectors>& strip, float* out) {
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; i++) hn::StoreU(strip[i], Floats(), out + i * kLanes);
}

// For a function that needs many registers. Inlined, it would push part of the strip into memory for all steps.
template <int kVectors>
HWY_INLINE void Call(Strip<kVectors>& strip, StepFunction function) {
  HWY_ALIGN float values[kVectors * kLanes];
  Store(strip, values);
  function(values, values, nullptr, nullptr, kVectors * kLanes);
  Combine<Second>(strip, Dense{values});
}

template <bool kReplacesWhen, class Operand, int kVectors>
HWY_INLINE void Replace(Strip<kVectors>& strip, const std::byte* condition, const Operand& operand) {
#pragma GCC unroll 16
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

  HWY_INLINE float* Data(uint32_t index) const { return reinterpret_cast<float*>(registers[index]) + at; }
  HWY_INLINE Dense Vectors(uint32_t index) const { return {Data(index)}; }
  HWY_INLINE Repeated Scalar(uint32_t index) const {
    return {hn::Set(Floats(), *reinterpret_cast<const float*>(registers[index]))};
  }
  HWY_INLINE const std::byte* Bytes(uint32_t index) const { return registers[index] + at; }
};

template <StripOp kOp, int kVectors>
HWY_INLINE void AddOrMultiply(Strip<kVectors>& strip, const Operands& from, uint32_t index) {
  using Function = std::conditional_t<kOp == StripOp::kAdd || kOp == StripOp::kAddScalar, Sum, Product>;
  if constexpr (kOp == StripOp::kAdd || kOp == StripOp::kMultiply) {
    Combine<Function>(strip, from.Vectors(index));
  } else {
    Combine<Function>(strip, from.Scalar(index));
  }
}

constexpr int Code(StripOp op) {
  return static_cast<int>(op);
}

#define HAFT_PAIR(first, second)                              \
  case Code(PairOf(StripOp::first, StripOp::second)):         \
    AddOrMultiply<StripOp::first>(strip, from, step.operand); \
    AddOrMultiply<StripOp::second>(strip, from, step.other);  \
    break

#define HAFT_PAIRS(first)       \
  HAFT_PAIR(first, kAdd);       \
  HAFT_PAIR(first, kAddScalar); \
  HAFT_PAIR(first, kMultiply);  \
  HAFT_PAIR(first, kMultiplyScalar)

template <int kVectors>
HWY_NOINLINE void RunStrips(const StripStep* steps, Operands from, int64_t end) {
  Strip<kVectors> strip;
  Combine<Second>(strip, Repeated{hn::Zero(Floats())});
  for (const StripStep* next = steps;;) {
    const StripStep& step = *next++;
    switch (Code(step.op)) {
      case Code(StripOp::kLoad):
        Combine<Second>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kLoadScalar):
        Combine<Second>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kAdd):
        Combine<Sum>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kAddScalar):
        Combine<Sum>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kSubtract):
        Combine<Difference>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kSubtractScalar):
        Combine<Difference>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kSubtractFrom):
        Combine<Swapped<Difference>>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kSubtractFromScalar):
        Combine<Swapped<Difference>>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kMultiply):
        Combine<Product>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kMultiplyScalar):
        Combine<Product>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kDivide):
        Combine<Quotient>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kDivideScalar):
        Combine<Quotient>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kDivideInto):
        Combine<Swapped<Quotient>>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kDivideIntoScalar):
        Combine<Swapped<Quotient>>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kMax):
        Combine<Maximum>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kMaxScalar):
        Combine<Maximum>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kMin):
        Combine<Minimum>(strip, from.Vectors(step.operand));
        break;
      case Code(StripOp::kMinScalar):
        Combine<Minimum>(strip, from.Scalar(step.operand));
        break;
      case Code(StripOp::kElse):
        Replace<false>(strip, from.Bytes(step.other), from.Vectors(step.operand));
        break;
      case Code(StripOp::kElseScalar):
        Replace<false>(strip, from.Bytes(step.other), from.Scalar(step.operand));
        break;
      case Code(StripOp::kThen):
        Replace<true>(strip, from.Bytes(step.other), from.Vectors(step.operand));
        break;
      case Code(StripOp::kThenScalar):
        Replace<true>(strip, from.Bytes(step.other), from.Scalar(step.operand));
        break;
      case Code(StripOp::kSquare):
        Map<Square>(strip);
        break;
      case Code(StripOp::kNeg):
        Map<Negative>(strip);
        break;
      case Code(StripOp::kAbs):
        Map<Magnitude>(strip);
        break;
      case Code(StripOp::kSqrt):
        Map<Sqrt>(strip);
        break;
      case Code(StripOp::kRsqrt):
        Map<Rsqrt>(strip);
        break;
      case Code(StripOp::kCall):
        Call(strip, step.function);
        break;
      case Code(StripOp::kStore):
        Store(strip, from.Data(step.operand));
        break;
      case Code(StripOp::kPrefetch):
        PrefetchFloats<kVectors * kLanes>(from.Data(step.operand) + kPrefetchDistance);
        break;
        HAFT_PAIRS(kAdd);
        HAFT_PAIRS(kAddScalar);
        HAFT_PAIRS(kMultiply);
        HAFT_PAIRS(kMultiplyScalar);
      case Code(StripOp::kEnd):
        from.at += kVectors * kLanes;
        if (from.at == end) return;
        next = steps;
        break;
      default:
        __builtin_unreachable();
    }
  }
}

#undef HAFT_PAIRS
#undef HAFT_PAIR

void Run(const StripStep* steps, std::byte* const* registers, int64_t count) {
  const int64_t long_end = count - count % (kLongVectors * kLanes);
  if (long_end > 0) RunStrips<kLongVectors>(steps, {registers, 0}, long_end);
  if (long_end < count) RunStrips<kShortVectors>(steps, {registers, long_end}, count);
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
  return {kShortVectors * kLanes, Run, Spread};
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
