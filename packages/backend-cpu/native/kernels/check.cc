// The one primitive that can fail.

#include <algorithm>

#include "kernels/families.h"

namespace haft {

std::unique_ptr<Kernel> MakeCheck(const KernelSpec& spec) {
  RequireCounts(spec, 2, 1);
  const Tensor& failed = spec.operands[0];
  const Tensor& witness = spec.operands[1];
  RequireType(failed, DType::kBool, witness.shape);
  RequireType(witness, DType::kInt64, failed.shape);
  return KernelOf({}, [failed, witness, check = spec.params[0]](const Frame& frame) {
    const uint8_t* flags = frame.At<uint8_t>(failed.slot);
    const int64_t first = std::find_if(flags, flags + failed.count, [](uint8_t flag) { return flag != 0; }) - flags;
    if (first < failed.count) throw CheckFailure{check, frame.At<int64_t>(witness.slot)[first]};
  });
}

}  // namespace haft
