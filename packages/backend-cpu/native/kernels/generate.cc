// Primitives that make values out of next to nothing: iota and philox.

#include <array>
#include <cstring>

#include "kernels/families.h"

namespace haft {
namespace {

// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
constexpr int kRounds = 10;
constexpr std::array<uint64_t, 2> kMultipliers = {0xD2511F53, 0xCD9E8D57};
constexpr std::array<uint32_t, 2> kKeyIncrements = {0x9E3779B9, 0xBB67AE85};

// Several counters go through the rounds side by side, in a form that compilers vectorise.
constexpr int64_t kTogether = 16;
using Words = std::array<std::array<uint32_t, kTogether>, 4>;

void Scramble(Words& words, uint64_t key) {
  auto low_key = static_cast<uint32_t>(key);
  auto high_key = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < kRounds; round++) {
#pragma GCC unroll 1
    for (int64_t i = 0; i < kTogether; i++) {
      const uint64_t first = kMultipliers[0] * words[0][i];
      const uint64_t second = kMultipliers[1] * words[2][i];
      words[0][i] = static_cast<uint32_t>(second >> 32) ^ words[1][i] ^ low_key;
      words[1][i] = static_cast<uint32_t>(second);
      words[2][i] = static_cast<uint32_t>(first >> 32) ^ words[3][i] ^ high_key;
      words[3][i] = static_cast<uint32_t>(first);
    }
    low_key += kKeyIncrements[0];
    high_key += kKeyIncrements[1];
  }
}

void FillPhilox(uint32_t* out, uint64_t key, const uint64_t* counter, int64_t begin, int64_t end) {
  Words words;
  for (int64_t first = begin; first < end; first += kTogether) {
    for (int64_t i = 0; i < kTogether; i++) {
      const uint64_t low = counter[0] + static_cast<uint64_t>(first + i);
      const uint64_t high = counter[1] + (low < counter[0] ? 1 : 0);
      words[0][i] = static_cast<uint32_t>(low);
      words[1][i] = static_cast<uint32_t>(low >> 32);
      words[2][i] = static_cast<uint32_t>(high);
      words[3][i] = static_cast<uint32_t>(high >> 32);
    }
    Scramble(words, key);
    for (int64_t i = 0; i < std::min(kTogether, end - first); i++) {
      for (int64_t word = 0; word < 4; word++) out[(first + i) * 4 + word] = words[word][i];
    }
  }
}

template <class T>
std::unique_ptr<Kernel> MakeCounting(const Tensor& result) {
  const auto count = [slot = result.slot](const Frame& frame, int64_t begin, int64_t end, std::byte* /*scratch*/) {
    T* out = frame.At<T>(slot);
    for (int64_t i = begin; i < end; i++) out[i] = static_cast<T>(i);
  };
  return ParallelKernel({Nanos(result.count, sizeof(T) * kNanosPerByte)}, result.count, count);
}

}  // namespace

std::unique_ptr<Kernel> MakeIota(const KernelSpec& spec) {
  RequireCounts(spec, 0, 0);
  if (spec.result.dtype == DType::kInt32) return MakeCounting<int32_t>(spec.result);
  Require(spec.result.dtype == DType::kInt64, "iota to count in int32 or int64");
  return MakeCounting<int64_t>(spec.result);
}

std::unique_ptr<Kernel> MakePhilox(const KernelSpec& spec) {
  RequireCounts(spec, 2, 0);
  const int64_t rows = SizesOf<2>(spec.result)[0];
  RequireType(spec.operands[0], DType::kUint64, {1});
  RequireType(spec.operands[1], DType::kUint64, {2});
  RequireType(spec.result, DType::kUint32, {rows, 4});
  const auto fill = [key = spec.operands[0].slot, counter = spec.operands[1].slot, result = spec.result.slot](
                        const Frame& frame, int64_t begin, int64_t end, std::byte* /*scratch*/) {
    FillPhilox(frame.At<uint32_t>(result), *frame.At<uint64_t>(key), frame.At<uint64_t>(counter), begin, end);
  };
  return ParallelKernel({Nanos(rows, 8)}, rows, fill);
}

}  // namespace haft
