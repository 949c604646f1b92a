// Counted references to pooled memory. Any thread may make, copy or drop one.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/platform.h"

namespace haft {

class KeptForms;

class Storage {
 public:
  // The pool's record of one allocation.
  struct Block {
    std::atomic<int64_t> references{0};
    std::byte* data = nullptr;
    int64_t bytes = 0;
    int size_class = 0;
    Block* next_idle = nullptr;
    std::atomic<KeptForms*> forms{nullptr};
  };

  // Uninitialised and aligned to a cache line. Throws OutOfMemory rather than take more than the machine can give.
  // `pages` matters only if the pool has no block to reuse.
  static Storage Allocate(int64_t bytes, platform::Pages pages = platform::Pages::kHuge);

  Storage() = default;
  Storage(const Storage& other) : block_(other.block_) {
    if (block_ != nullptr) block_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Storage(Storage&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Storage() {
    if (block_ != nullptr) Release(block_);
  }

  explicit operator bool() const { return block_ != nullptr; }
  std::byte* data() const { return block_->data; }
  int64_t bytes() const { return block_->bytes; }
  Block& block() const { return *block_; }
  bool IsSoleReference() const { return block_->references.load(std::memory_order_acquire) == 1; }

 private:
  explicit Storage(Block* block) : block_(block) {}
  static void Release(Block* block);

  Block* block_ = nullptr;
};

}  // namespace haft
