// Freed blocks wait in a list per size class, so that a steady loop neither allocates nor faults pages in.

#include "runtime/storage.h"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <string>

#include "base/platform.h"
#include "base/sizes.h"
#include "runtime/kept_forms.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace haft {
namespace {

using Block = Storage::Block;

// Sizes go up by a cache line to four lines, and then in four steps to each doubling.
constexpr int kClassesPerDoubling = 4;
constexpr int kClassCount = 52 * kClassesPerDoubling;
constexpr int64_t kLeastIdleBytes = 64 * kMiB;
// How much may be allocated between two looks at what the machine has left.
constexpr int64_t kUncheckedBytes = 64 * kMiB;

int SizeClassOf(int64_t bytes) {
  const int64_t last_line = std::max<int64_t>(bytes - 1, 0) / kAlignment;
  if (last_line < kClassesPerDoubling) return static_cast<int>(last_line);
  const int shift = 61 - __builtin_clzll(last_line);
  return shift * kClassesPerDoubling + static_cast<int>(last_line >> shift);
}

int64_t CapacityOf(int size_class) {
  if (size_class < kClassesPerDoubling) return (size_class + 1) * kAlignment;
  const int shift = size_class / kClassesPerDoubling - 1;
  return (int64_t{size_class % kClassesPerDoubling + kClassesPerDoubling + 1} << shift) * kAlignment;
}

// Tells AddressSanitizer how much of a block is in use, which the pool would otherwise hide from it.
void MarkUsable([[maybe_unused]] const Block& block, [[maybe_unused]] int64_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(block.data, CapacityOf(block.size_class));
  ASAN_UNPOISON_MEMORY_REGION(block.data, bytes);
#endif
}

[[noreturn]] void ThrowOutOfMemory(int64_t bytes, int64_t available) {
  throw OutOfMemory("cannot allocate " + std::to_string(bytes) + " bytes: " + std::to_string(available) +
                    " are available.");
}

class Pool {
 public:
  // Never destroyed, as other threads may still hold storage while the process exits.
  static Pool& Instance() {
    static Pool* const pool = new Pool();
    return *pool;
  }

  Block* Take(int64_t bytes, platform::Pages pages) {
    const std::lock_guard lock(mutex_);
    if (bytes > limit_) ThrowOutOfMemory(bytes, std::min(limit_ - live_bytes_, platform::AvailableMemory()));
    const int size_class = SizeClassOf(bytes);
    const int64_t capacity = CapacityOf(size_class);
    Block* block = PopIdle(size_class);
    if (block == nullptr) block = AllocateBlock(size_class, bytes, pages);
    MarkUsable(*block, bytes);
    last_use_[size_class] = ++clock_;
    live_bytes_ += capacity;
    peak_bytes_ = std::max(peak_bytes_, live_bytes_);
    return block;
  }

  void Give(Block* block) {
    const std::lock_guard lock(mutex_);
    const int64_t capacity = CapacityOf(block->size_class);
    MarkUsable(*block, 0);
    block->next_idle = std::exchange(idle_[block->size_class], block);
    live_bytes_ -= capacity;
    idle_bytes_ += capacity;
    ShrinkTo(std::min(std::max(kLeastIdleBytes, peak_bytes_ + peak_bytes_ / 2), limit_ / 8));
  }

 private:
  Block* PopIdle(int size_class) {
    Block* block = idle_[size_class];
    if (block == nullptr) return nullptr;
    idle_[size_class] = block->next_idle;
    idle_bytes_ -= CapacityOf(size_class);
    return block;
  }

  // The system grants more than it has, and kills the process once the pages are touched. So ask first.
  int64_t Headroom(int64_t bytes) {
    const int64_t unclaimed = limit_ - live_bytes_ - idle_bytes_;
    unchecked_bytes_ += bytes;
    if (unchecked_bytes_ < kUncheckedBytes) return unclaimed;
    const int64_t headroom = std::min(unclaimed, platform::AvailableMemory());
    unchecked_bytes_ = headroom - bytes < kUncheckedBytes ? kUncheckedBytes : 0;
    return headroom;
  }

  Block* AllocateBlock(int size_class, int64_t bytes, platform::Pages pages) {
    if (bytes > Headroom(bytes)) {
      ShrinkTo(0);
      const int64_t headroom = Headroom(bytes);
      if (bytes > headroom) ThrowOutOfMemory(bytes, std::max<int64_t>(headroom, 0));
    }
    auto block = std::make_unique<Block>();
    block->size_class = size_class;
    block->data = static_cast<std::byte*>(platform::Allocate(CapacityOf(size_class), pages));
    if (block->data == nullptr) throw OutOfMemory("the system refused " + std::to_string(bytes) + " bytes.");
    return block.release();
  }

  // Frees idle blocks, starting with the sizes that were asked for longest ago.
  void ShrinkTo(int64_t bytes) {
    while (idle_bytes_ > bytes) {
      int stalest = -1;
      for (int each = 0; each < kClassCount; each++) {
        if (idle_[each] != nullptr && (stalest < 0 || last_use_[each] < last_use_[stalest])) stalest = each;
      }
      while (idle_bytes_ > bytes && idle_[stalest] != nullptr) {
        const std::unique_ptr<Block> block(PopIdle(stalest));
        MarkUsable(*block, CapacityOf(stalest));
        platform::Free(block->data, CapacityOf(stalest));
      }
    }
  }

  const int64_t limit_ = platform::MemoryLimit();
  std::mutex mutex_;
  std::array<Block*, kClassCount> idle_{};
  std::array<uint64_t, kClassCount> last_use_{};
  uint64_t clock_ = 0;
  int64_t live_bytes_ = 0;
  int64_t peak_bytes_ = 0;
  int64_t idle_bytes_ = 0;
  int64_t unchecked_bytes_ = 0;
};

}  // namespace

Storage Storage::Allocate(int64_t bytes, platform::Pages pages) {
  Block* block = Pool::Instance().Take(bytes, pages);
  block->bytes = bytes;
  block->references.store(1, std::memory_order_relaxed);
  return Storage(block);
}

void Storage::Release(Block* block) {
  // Nobody can race with the holder of the only reference, which spares most releases an atomic write.
  const bool is_sole = block->references.load(std::memory_order_acquire) == 1;
  if (!is_sole && block->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  DropKeptForms(*block);
  Pool::Instance().Give(block);
}

}  // namespace haft
