#include "reductions.h"

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

namespace haft::mpi {
namespace {

template <typename T>
T Add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
    return a + b;
  }
}

template <typename T>
T Min(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

template <typename T>
T Max(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

template <typename T, T (*kCombine)(T, T)>
void Combine(void* in, void* in_out, int* count, Handle* /*datatype*/) {
  const T* others = static_cast<const T*>(in);
  T* values = static_cast<T*>(in_out);
  const int length = *count;
  for (int i = 0; i < length; ++i) values[i] = kCombine(others[i], values[i]);
}

template <typename T>
void Divide(void* data, size_t count, int ranks) {
  T* values = static_cast<T*>(data);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(values[i] / ranks);
}

template <typename T>
Reduction ReductionOf(const std::string& op) {
  if (op == "sum") return {sizeof(T), Combine<T, Add<T>>, nullptr};
  if (op == "mean") return {sizeof(T), Combine<T, Add<T>>, Divide<T>};
  if (op == "min") return {sizeof(T), Combine<T, Min<T>>, nullptr};
  if (op == "max") return {sizeof(T), Combine<T, Max<T>>, nullptr};
  throw std::invalid_argument("there is no reduction named " + op);
}

}  // namespace

Reduction FindReduction(const std::string& dtype, const std::string& op) {
  if (dtype == "float32") return ReductionOf<float>(op);
  if (dtype == "float64") return ReductionOf<double>(op);
  if (dtype == "int8") return ReductionOf<int8_t>(op);
  if (dtype == "int16") return ReductionOf<int16_t>(op);
  if (dtype == "int32") return ReductionOf<int32_t>(op);
  if (dtype == "int64") return ReductionOf<int64_t>(op);
  if (dtype == "uint8") return ReductionOf<uint8_t>(op);
  if (dtype == "uint16") return ReductionOf<uint16_t>(op);
  if (dtype == "uint32") return ReductionOf<uint32_t>(op);
  if (dtype == "uint64") return ReductionOf<uint64_t>(op);
  throw std::invalid_argument("there is no reduction of " + dtype);
}

}  // namespace haft::mpi
