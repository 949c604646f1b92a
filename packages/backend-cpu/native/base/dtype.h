// Element types, and ways to get from one to a template instance.

#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "base/error.h"

namespace haft {

enum class DType : uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};

// By enumerator. TypeScript reads its codes from here.
constexpr std::array kDTypeNames = {
    "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",     "uint32",
    "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
};

constexpr int64_t SizeOf(DType dtype) {
  constexpr std::array<int64_t, kDTypeNames.size()> kSizes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return kSizes[static_cast<size_t>(dtype)];
}

template <class T>
struct Tag {
  using Type = T;
};

template <class TagType>
using TypeOf = typename TagType::Type;

// Calls `visit` with the Tag of a real type. A bool is a uint8_t, so that no byte is an invalid value.
template <class Visitor>
auto VisitReal(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kInt8:
      return visit(Tag<int8_t>{});
    case DType::kInt16:
      return visit(Tag<int16_t>{});
    case DType::kInt32:
      return visit(Tag<int32_t>{});
    case DType::kInt64:
      return visit(Tag<int64_t>{});
    case DType::kBool:
    case DType::kUint8:
      return visit(Tag<uint8_t>{});
    case DType::kUint16:
      return visit(Tag<uint16_t>{});
    case DType::kUint32:
      return visit(Tag<uint32_t>{});
    case DType::kUint64:
      return visit(Tag<uint64_t>{});
    case DType::kFloat32:
      return visit(Tag<float>{});
    case DType::kFloat64:
      return visit(Tag<double>{});
    default:
      Refuse("a bool, integer, float32 or float64 operand");
  }
}

// Sums and products have the same bits whatever the sign of the type, so one instance serves both.
template <class T>
using Signless = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::remove_cv<T>>::type;

struct SixteenBytes {
  uint64_t low;
  uint64_t high;
};

// Calls `visit` with the Tag of a type of `size` bytes, for code that only moves elements.
template <class Visitor>
auto VisitSize(int64_t size, Visitor visit) {
  switch (size) {
    case 1:
      return visit(Tag<uint8_t>{});
    case 2:
      return visit(Tag<uint16_t>{});
    case 4:
      return visit(Tag<uint32_t>{});
    case 8:
      return visit(Tag<uint64_t>{});
    default:
      return visit(Tag<SixteenBytes>{});
  }
}

}  // namespace haft
