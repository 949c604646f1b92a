// Copies between the host and the GPU, through pinned memory. Each direction has two buffers, so that the host fills or
// empties one while the GPU works on the other.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "api/driver.h"
#include "runtime/owned.h"

namespace haft::cuda {

class Transfers {
 public:
  explicit Transfers(const Driver& driver);

  // Returns once `bytes` may be changed, which is usually before the GPU has them. Every upload uses one stream.
  void Upload(Address to, const uint8_t* bytes, size_t count, StreamHandle stream);
  void Download(uint8_t* bytes, Address from, size_t count, StreamHandle stream);

 private:
  struct Staging {
    Owned<void*> memory;
    // Follows the last copy that used the memory.
    Owned<EventHandle> event;

    uint8_t* bytes() const { return static_cast<uint8_t*>(memory.get()); }
  };

  Staging CreateStaging() const;

  const Driver& driver_;
  std::array<Staging, 2> up_;
  std::array<Staging, 2> down_;
  // Uploads are packed into one buffer until it is full, so that small ones never wait.
  size_t filling_ = 0;
  size_t filled_ = 0;
};

}  // namespace haft::cuda
