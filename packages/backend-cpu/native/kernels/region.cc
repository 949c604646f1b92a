#include "kernels/region.h"

#include <algorithm>
#include <cstring>

namespace haft {

void Region::Run(const Frame& frame) const {
  if (count_ <= tile_) return RunRange(frame, 0, count_, frame.scratch);
  ParallelFor(frame, CeilDiv(count_, tile_), needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
    RunRange(frame, begin * tile_, std::min(end * tile_, count_), scratch);
  });
}

void Region::FillRepeating(const Frame& frame, const Buffered& load, int64_t count, std::byte* scratch) const {
  std::byte* buffer = scratch + load.buffer;
  const int64_t period = load.layout.Period();
  load.layout.Read(frame.At(load.slot), 0, period, buffer);
  const int64_t bytes = (std::min(count, tile_) + period - 1) * load.layout.element_size();
  for (int64_t filled = period * load.layout.element_size(); filled < bytes; filled *= 2) {
    std::memcpy(buffer + filled, buffer, std::min(filled, bytes - filled));
  }
}

void Region::Prefetch(const Frame& frame, int64_t begin, int64_t end) const {
  for (const Direct& direct : direct_) {
    const std::byte* data = frame.At(direct.slot);
    for (int64_t at = begin * direct.step; at < end * direct.step; at += kAlignment)
      __builtin_prefetch(data + at, 0, 2);
  }
}

void Region::RunRange(const Frame& frame, int64_t begin, int64_t end, std::byte* scratch) const {
  // The table of registers comes first in scratch memory. Only those that steps write are ever written through.
  auto** registers = reinterpret_cast<std::byte**>(scratch);
  for (const Temporary& temporary : temporaries_) registers[temporary.target] = scratch + temporary.buffer;
  for (const Buffered& load : repeating_) FillRepeating(frame, load, end - begin, scratch);

  for (int64_t at = begin; at < end; at += tile_) {
    const int64_t count = std::min(tile_, end - at);
    for (const Direct& direct : direct_) registers[direct.target] = frame.At(direct.slot) + at * direct.step;
    for (const Buffered& load : repeating_) {
      registers[load.target] = scratch + load.buffer + at % load.layout.Period() * load.layout.element_size();
    }
    for (const Buffered& load : gathered_) {
      const std::byte* elements = load.layout.View(frame.At(load.slot), at, count, scratch + load.buffer);
      registers[load.target] = const_cast<std::byte*>(elements);
    }
    int64_t ahead = at + tile_;
    const int64_t ahead_end = prefetch_share_ > 0 ? std::min(end, ahead + tile_) : 0;
    for (const auto& [function, target, operands] : instructions_) {
      if (ahead < ahead_end) Prefetch(frame, ahead, std::min(ahead + prefetch_share_, ahead_end));
      ahead += prefetch_share_;
      function(registers[target], registers[operands[0]], registers[operands[1]], registers[operands[2]], count);
    }
  }
}

}  // namespace haft
