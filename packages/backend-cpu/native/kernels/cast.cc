// Casts between the real and half types.

#include <limits>

#include "base/half.h"
#include "kernels/arithmetic.h"
#include "kernels/step.h"
#include "simd/steps.h"

namespace haft {
namespace {

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, Bfloat16>;

template <class To, class From>
To Saturate(From x) {
  using Limits = std::numeric_limits<To>;
  if (IsNan(x)) return 0;
  if (x <= static_cast<From>(Limits::lowest())) return Limits::lowest();
  // The highest value may round up to a power of two, which is then the first that does not fit.
  return x >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(x);
}

template <class To, class From>
To Convert(From x) {
  if constexpr (kIsHalf<From>) {
    return Convert<To>(x.Widen());
  } else if constexpr (kIsHalf<To>) {
    return To::From(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, bool>) {
    return x != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return Saturate<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

template <class To, class From>
void Cast(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  for (int64_t i = 0; i < count; i++) static_cast<To*>(out)[i] = Convert<To>(static_cast<const From*>(a)[i]);
}

template <class Visitor>
StepFunction VisitCastable(DType dtype, Visitor visit) {
  if (dtype == DType::kFloat16) return visit(Tag<Float16>{});
  if (dtype == DType::kBfloat16) return visit(Tag<Bfloat16>{});
  return VisitReal(dtype, visit);
}

template <class From>
StepFunction CastFrom(DType to) {
  if (to == DType::kBool) return Cast<bool, From>;
  return VisitCastable(to, [](auto tag) -> StepFunction {
    using To = TypeOf<decltype(tag)>;
    if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
      return Cast<Signless<To>, From>;
    } else {
      return Cast<To, From>;
    }
  });
}

}  // namespace

StepFunction FindCast(DType from, DType to) {
  if (const StepFunction vectorised = simd::FindFloatCast(from, to)) return vectorised;
  return VisitCastable(from, [&](auto tag) { return CastFrom<TypeOf<decltype(tag)>>(to); });
}

}  // namespace haft
