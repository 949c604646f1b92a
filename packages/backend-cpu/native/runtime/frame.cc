#include "runtime/frame.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/sizes.h"

namespace haft {
namespace {

constexpr double kLeastChunkNanos = 3000;
constexpr int64_t kChunksPerThread = 16;

// The items that one thread starts with.
struct alignas(kAlignment) Share {
  std::atomic<int64_t> next{0};
  int64_t end = 0;
};

}  // namespace

// Each thread works through its own share, which its cache may still hold from the kernel before, and then helps
// with the others'.
void RunOnTeam(const Frame& frame, int64_t items, double nanos, RangeBody body) {
  const int threads = frame.threads;
  static thread_local std::vector<Share> all_shares(threads);
  Share* const shares = all_shares.data();
  for (int thread = 0; thread < threads; thread++) {
    shares[thread].next.store(CeilDiv(items * thread, threads), std::memory_order_relaxed);
    shares[thread].end = CeilDiv(items * (thread + 1), threads);
  }
  const auto least = static_cast<int64_t>(static_cast<double>(items) * kLeastChunkNanos / nanos);
  const int64_t chunk = std::max({int64_t{1}, least, items / (threads * kChunksPerThread)});

#pragma omp parallel num_threads(threads)
  {
    const int thread = omp_get_thread_num();
    std::byte* scratch = frame.scratch + thread * frame.scratch_stride;
    for (int turn = 0; turn < threads; turn++) {
      Share& share = shares[(thread + turn) % threads];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t begin = share.next.fetch_add(chunk, std::memory_order_relaxed);
        if (begin < share.end) body(begin, std::min(begin + chunk, share.end), scratch);
      }
    }
  }
}

}  // namespace haft
