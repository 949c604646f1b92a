// The primitives that reach a device. `@haft/compiler` defines what each means.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace haft {

// clang-format off
enum class Primitive : uint8_t {
  kFloor, kCeil, kRound, kSqrt, kRsqrt, kExp, kExpm1, kLog, kLog1p, kSin, kCos, kTanh, kLogistic, kErf, kErfc, kLgamma,
  kNeg, kAbs, kNot, kCast,
  kAdd, kSub, kMul, kDiv, kRem, kPow, kMax, kMin, kAtan2, kAnd, kOr, kXor, kShiftLeft, kShiftRight,
  kEqual, kNotEqual, kLess, kLessEqual,
  kSelect,
  kIota, kView, kPad, kConcat, kGather, kScatter, kReduce, kArgReduce, kScan, kArgSort,
  kMatmul, kConv, kConvInputGrad, kConvFilterGrad,
  kMaxPool, kMaxPoolGrad, kMaxPoolSelect, kAvgPool, kAvgPoolGrad, kPhilox, kCheck,
  kFft, kCholesky, kLu, kTriangularSolve, kQr, kEigh, kSvd,
  // Not primitives: scatter's way of not combining, and the kernels that fuse primitives.
  kReplace, kRows, kRegion,
};

// By enumerator. TypeScript reads its codes from here.
constexpr std::array kPrimitiveNames = {
  "floor", "ceil", "round", "sqrt", "rsqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "logistic", "erf",
  "erfc", "lgamma",
  "neg", "abs", "not", "cast",
  "add", "sub", "mul", "div", "rem", "pow", "max", "min", "atan2", "and", "or", "xor", "shiftLeft", "shiftRight",
  "equal", "notEqual", "less", "lessEqual",
  "select",
  "iota", "view", "pad", "concat", "gather", "scatter", "reduce", "argReduce", "scan", "argSort",
  "matmul", "conv", "convInputGrad", "convFilterGrad",
  "maxPool", "maxPoolGrad", "maxPoolSelect", "avgPool", "avgPoolGrad", "philox", "check",
  "fft", "cholesky", "lu", "triangularSolve", "qr", "eigh", "svd",
  "replace", "rows", "region",
};
// clang-format on

static_assert(kPrimitiveNames.size() == static_cast<size_t>(Primitive::kRegion) + 1);

constexpr bool IsUnary(Primitive primitive) {
  return primitive <= Primitive::kCast;
}

constexpr bool IsComparison(Primitive primitive) {
  return primitive >= Primitive::kEqual && primitive <= Primitive::kLessEqual;
}

constexpr bool IsElementwise(Primitive primitive) {
  return primitive <= Primitive::kSelect;
}

}  // namespace haft
