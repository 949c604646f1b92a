#include "runtime/gpu.h"

#include <array>
#include <iterator>
#include <utility>

namespace haft::cuda {
namespace {

GpuDescription DescribeGpu(const Driver& driver, int ordinal) {
  int device = 0;
  int major = 0;
  int minor = 0;
  size_t bytes = 0;
  std::array<char, 256> name{};
  driver.cuDeviceGet(&device, ordinal);
  driver.cuDeviceGetName(name.data(), static_cast<int>(name.size()) - 1, device);
  driver.cuDeviceGetAttribute(&major, kAttributeMajor, device);
  driver.cuDeviceGetAttribute(&minor, kAttributeMinor, device);
  driver.cuDeviceTotalMem(&bytes, device);
  return {name.data(), 10 * major + minor, bytes};
}

}  // namespace

DriverDescription DescribeDriver(const std::string& path) {
  const Driver driver(path);
  DriverDescription description{};
  int count = 0;
  driver.cuInit(0);
  driver.cuDriverGetVersion(&description.version);
  driver.cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < count; ordinal++) description.gpus.push_back(DescribeGpu(driver, ordinal));
  return description;
}

Context::Context(const std::string& driver_path, int ordinal) : driver(driver_path) {
  driver.cuInit(0);
  driver.cuDeviceGet(&device_, ordinal);
  driver.cuDevicePrimaryCtxRetain(&handle_, device_);
}

Context::~Context() {
  driver.cuDevicePrimaryCtxRelease.OrWarn(device_);
}

Owned<StreamHandle> Context::CreateStream() const {
  MakeCurrent();
  return Make<StreamHandle>(driver.cuStreamCreate, driver.cuStreamDestroy, kStreamNonBlocking);
}

Mark::Mark(std::shared_ptr<const Context> context, StreamHandle stream) : context_(std::move(context)) {
  const Driver& driver = context_->driver;
  event_ = Make<EventHandle>(driver.cuEventCreate, driver.cuEventDestroy, kEventBlockingSync | kEventDisableTiming);
  driver.cuEventRecord(event_.get(), stream);
}

bool Mark::IsReached() const {
  const auto& query = context_->driver.cuEventQuery;
  const int status = query.Try(event_.get());
  if (status == kErrorNotReady) return false;
  query.Check(status);
  return true;
}

void Mark::Wait() const {
  context_->MakeCurrent();
  context_->driver.cuEventSynchronize(event_.get());
}

Memory::~Memory() {
  for (const auto& [address, size] : sizes_) driver_.cuMemFree.OrWarn(address);
}

Address Memory::Allocate(size_t bytes) {
  Require(bytes > 0, "an allocation to have a size");
  Address address = 0;
  const int status = driver_.cuMemAlloc.Try(&address, bytes);
  if (Driver::IsOutOfMemory(status)) return 0;
  driver_.cuMemAlloc.Check(status);
  sizes_[address] = bytes;
  return address;
}

void Memory::Free(Address address) {
  Require(sizes_.erase(address) == 1, "to free only what it has allocated");
  epoch_++;
  driver_.cuMemFree(address);
}

void Memory::RequireInside(Address address, size_t bytes) const {
  if (bytes == 0) return;
  const auto after = sizes_.upper_bound(address);
  Require(after != sizes_.begin(), "an address that it has allocated");
  const auto& [start, size] = *std::prev(after);
  Require(bytes <= size && address - start <= size - bytes, "bytes that lie inside one allocation");
}

}  // namespace haft::cuda
