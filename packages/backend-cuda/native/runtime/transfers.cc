#include "runtime/transfers.h"

#include <algorithm>
#include <cstring>

namespace haft::cuda {
namespace {

constexpr size_t kStagingBytes = size_t{4} << 20;
constexpr size_t kAlignment = 256;

}  // namespace

Transfers::Transfers(const Driver& driver)
    : driver_(driver), up_{CreateStaging(), CreateStaging()}, down_{CreateStaging(), CreateStaging()} {}

Transfers::Staging Transfers::CreateStaging() const {
  Staging staging;
  staging.memory = Make<void*>(driver_.cuMemHostAlloc, driver_.cuMemFreeHost, kStagingBytes, 0);
  staging.event = Make<EventHandle>(driver_.cuEventCreate, driver_.cuEventDestroy, kEventDisableTiming);
  return staging;
}

void Transfers::Upload(Address to, const uint8_t* bytes, size_t count, StreamHandle stream) {
  for (size_t done = 0; done < count;) {
    if (filled_ == kStagingBytes) {
      driver_.cuEventRecord(up_[filling_].event.get(), stream);
      driver_.cuEventSynchronize(up_[1 - filling_].event.get());
      filling_ = 1 - filling_;
      filled_ = 0;
    }
    const size_t piece = std::min(count - done, kStagingBytes - filled_);
    uint8_t* staged = up_[filling_].bytes() + filled_;
    std::memcpy(staged, bytes + done, piece);
    driver_.cuMemcpyHtoDAsync(to + done, staged, piece, stream);
    filled_ += (piece + kAlignment - 1) / kAlignment * kAlignment;
    done += piece;
  }
}

void Transfers::Download(uint8_t* bytes, Address from, size_t count, StreamHandle stream) {
  const auto staging_at = [&](size_t offset) -> Staging& { return down_[offset / kStagingBytes % 2]; };
  const auto piece_at = [&](size_t offset) { return std::min(count - offset, kStagingBytes); };
  const auto request = [&](size_t offset) {
    if (offset >= count) return;
    driver_.cuMemcpyDtoHAsync(staging_at(offset).bytes(), from + offset, piece_at(offset), stream);
    driver_.cuEventRecord(staging_at(offset).event.get(), stream);
  };
  request(0);
  for (size_t offset = 0; offset < count; offset += kStagingBytes) {
    request(offset + kStagingBytes);
    driver_.cuEventSynchronize(staging_at(offset).event.get());
    std::memcpy(bytes + offset, staging_at(offset).bytes(), piece_at(offset));
  }
}

}  // namespace haft::cuda
