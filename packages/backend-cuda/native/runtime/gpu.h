// A GPU's primary context, which cuBLAS and cuDNN share, and memory and events in it.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/driver.h"
#include "runtime/owned.h"

namespace haft::cuda {

struct GpuDescription {
  std::string name;
  // 90 for compute capability 9.0.
  int architecture;
  size_t memory_bytes;
};

struct DriverDescription {
  // 13000 for CUDA 13.0.
  int version;
  std::vector<GpuDescription> gpus;
};

DriverDescription DescribeDriver(const std::string& path);

class Context {
 public:
  Context(const std::string& driver_path, int ordinal);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // Another device or library may have changed the thread's context, so each entry to the addon calls this.
  void MakeCurrent() const { driver.cuCtxSetCurrent(handle_); }
  void MakeCurrentOrWarn() const noexcept { driver.cuCtxSetCurrent.OrWarn(handle_); }

  Owned<StreamHandle> CreateStream() const;

  const Driver driver;

 private:
  int device_ = 0;
  ContextHandle handle_ = nullptr;
};

// A point in a stream. Any thread may wait for it, and sleeps meanwhile.
class Mark {
 public:
  Mark(std::shared_ptr<const Context> context, StreamHandle stream);
  ~Mark() { context_->MakeCurrentOrWarn(); }
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;

  bool IsReached() const;
  void Wait() const;

 private:
  std::shared_ptr<const Context> context_;
  Owned<EventHandle> event_;
};

// The device memory that one stream uses. Whoever frees any has waited for that stream.
class Memory {
 public:
  explicit Memory(const Driver& driver) : driver_(driver) {}
  ~Memory();
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  // Gives 0 if the GPU has no room.
  Address Allocate(size_t bytes);
  void Free(Address address);
  void RequireInside(Address address, size_t bytes) const;

  // Changes whenever an address stops being valid.
  uint64_t epoch() const { return epoch_; }

 private:
  const Driver& driver_;
  std::map<Address, size_t> sizes_;
  uint64_t epoch_ = 0;
};

}  // namespace haft::cuda
