// Reports and limits what Highway dispatches to.

#include "simd/target.h"

#include <mutex>

#include "base/platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/target.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

int64_t Target() {
  return HWY_TARGET;
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(Target);

void LimitTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    // A better target has a lower bit.
    const std::string limit = platform::EnvironmentVariable("HAFT_MAX_ISA");
    if (limit == "avx2") hwy::DisableTargets(HWY_AVX2 - 1);
    if (limit == "portable") hwy::DisableTargets(HWY_STATIC_TARGET - 1);
  });
}

std::string TargetName() {
  return hwy::TargetName(HWY_DYNAMIC_DISPATCH(Target)());
}

std::string HighwayVersion() {
  return std::to_string(HWY_MAJOR) + "." + std::to_string(HWY_MINOR) + "." + std::to_string(HWY_PATCH);
}

}  // namespace haft::simd
#endif
