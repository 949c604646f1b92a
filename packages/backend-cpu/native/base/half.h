// The two 16-bit float types, as storage. Rounding is to nearest, ties to even, also while denormals are flushed.

#pragma once

#include <cstdint>
#include <cstring>

namespace haft {

template <class To, class From>
To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

constexpr uint32_t kFloatMagnitude = 0x7fffffff;
constexpr uint32_t kFloatInfinity = 0x7f800000;

// `bits >> shift`, rounded to even.
constexpr uint32_t ShiftRounding(uint32_t bits, int shift) {
  return (bits + ((1U << (shift - 1)) - 1) + ((bits >> shift) & 1)) >> shift;
}

struct Bfloat16 {
  uint16_t bits;

  static Bfloat16 From(float value) {
    const auto wide = BitCast<uint32_t>(value);
    const bool is_nan = (wide & kFloatMagnitude) > kFloatInfinity;
    return {static_cast<uint16_t>(is_nan ? 0x7fc0 : ShiftRounding(wide, 16))};
  }

  float Widen() const { return BitCast<float>(uint32_t{bits} << 16); }
};

struct Float16 {
  static constexpr uint32_t kBiasDifference = (127 - 15) << 23;

  uint16_t bits;

  static Float16 From(float value) {
    const auto wide = BitCast<uint32_t>(value);
    const uint32_t magnitude = wide & kFloatMagnitude;
    if (magnitude > kFloatInfinity) return {0x7e00};
    uint32_t narrow = 0x7c00;
    if (magnitude < BitCast<uint32_t>(0x1p-14F)) {
      // Floats next to 0.5 are 2^-24 apart, as float16's denormals are, so the addition does the rounding.
      narrow = BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5F) - BitCast<uint32_t>(0.5F);
    } else if (magnitude < BitCast<uint32_t>(0x1p16F)) {
      narrow = ShiftRounding(magnitude - kBiasDifference, 13);
    }
    return {static_cast<uint16_t>(((wide >> 16) & 0x8000) | narrow)};
  }

  float Widen() const {
    const uint32_t magnitude = bits & 0x7fffU;
    uint32_t wide = (magnitude << 13) + kBiasDifference;
    if (magnitude < 0x400) wide = BitCast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    if (magnitude >= 0x7c00) wide |= kFloatInfinity;
    return BitCast<float>(wide | ((bits & 0x8000U) << 16));
  }
};

}  // namespace haft
