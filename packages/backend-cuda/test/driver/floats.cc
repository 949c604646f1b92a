#include "floats.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#define TEST_DRIVER_IMPLEMENTATION
#include "kernel_host.h"

namespace haft::cuda {
namespace {

// To the nearest number that has this many bits after its point, and an exponent of at least `lowest`. Ties go to even.
double Round(double x, int bits, int lowest) {
  if (x == 0 || !std::isfinite(x)) return x;
  const int scale = std::max(std::ilogb(x), lowest) - bits;
  return std::ldexp(std::nearbyint(std::ldexp(x, -scale)), scale);
}

template <class To, class From>
To Reinterpret(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

}  // namespace

extern "C" float fromFloat16(unsigned short bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return static_cast<float>(bits >> 15 != 0 ? -magnitude : magnitude);
}

extern "C" unsigned short toFloat16(float x) {
  if (std::isnan(x)) return 0x7fff;
  const int sign = std::signbit(x) ? 0x8000 : 0;
  const double magnitude = Round(std::fabs(x), 10, -14);
  if (magnitude > 65504) return sign | 0x7c00;
  const int exponent = magnitude == 0 ? -14 : std::max(std::ilogb(magnitude), -14);
  return sign | (((exponent + 14) << 10) + static_cast<int>(std::ldexp(magnitude, 10 - exponent)));
}

size_t SizeOf(Float type) {
  if (type == Float::kFloat64) return 8;
  return type == Float::kFloat32 ? 4 : 2;
}

std::vector<double> ReadFloats(const ContextObject* context, const void* pointer, size_t count, Float type,
                               bool as_tf32) {
  ToRead(context, pointer, count * SizeOf(type));
  const auto* halves = static_cast<const uint16_t*>(pointer);
  std::vector<double> values(count);
  for (size_t i = 0; i < count; i++) {
    if (type == Float::kFloat32) values[i] = static_cast<const float*>(pointer)[i];
    if (type == Float::kFloat32 && as_tf32) values[i] = Round(values[i], 10, -126);
    if (type == Float::kFloat64) values[i] = static_cast<const double*>(pointer)[i];
    if (type == Float::kFloat16) values[i] = fromFloat16(halves[i]);
    if (type == Float::kBfloat16) values[i] = Reinterpret<float>(uint32_t{halves[i]} << 16);
  }
  return values;
}

void WriteFloats(const ContextObject* context, void* pointer, const std::vector<double>& values, Float type) {
  ToWrite(context, pointer, values.size() * SizeOf(type));
  auto* halves = static_cast<uint16_t*>(pointer);
  for (size_t i = 0; i < values.size(); i++) {
    const auto single = static_cast<float>(values[i]);
    if (type == Float::kFloat32) static_cast<float*>(pointer)[i] = single;
    if (type == Float::kFloat64) static_cast<double*>(pointer)[i] = values[i];
    if (type == Float::kFloat16) halves[i] = toFloat16(single);
    if (type == Float::kBfloat16) halves[i] = Reinterpret<uint32_t>(static_cast<float>(Round(single, 7, -126))) >> 16;
  }
}

void ExpectPlainScales(const void* alpha, const void* beta, Float type) {
  const auto read = [type](const void* at) {
    return type == Float::kFloat64 ? *static_cast<const double*>(at) : *static_cast<const float*>(at);
  };
  Expect(read(alpha) == 1 && read(beta) == 0, "scales of 1 and 0");
}

void Scribble(const ContextObject* context, void* workspace, size_t bytes) {
  if (bytes == 0) return;
  Stamp* stamps = FindStamps(context, reinterpret_cast<Address>(workspace), bytes);
  Expect(stamps != nullptr, "a workspace inside one allocation");
  std::fill_n(stamps, bytes, kUnwritten);
}

}  // namespace haft::cuda
