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
  Prepare(frame, end - begin, scratch);
  RunPrepared(frame, begin, end, scratch);
}

// The table of registers comes first in scratch memory. Only those that steps write are ever written through.
void Region::Prepare(const Frame& frame, int64_t longest, std::byte* scratch) const {
  auto** registers = reinterpret_cast<std::byte**>(scratch);
  for (const Temporary& temporary : temporaries_) registers[temporary.target] = scratch + temporary.buffer;
  for (const Buffered& load : repeating_) FillRepeating(frame, load, longest, scratch);
}

void Region::PointAt(const Frame& frame, int64_t at, int64_t count, std::byte* scratch) const {
  auto** registers = reinterpret_cast<std::byte**>(scratch);
  for (const Direct& direct : direct_) registers[direct.target] = frame.At(direct.slot) + at * direct.step;
  for (const Buffered& load : repeating_) {
    registers[load.target] = scratch + load.buffer + at % load.layout.Period() * load.layout.element_size();
  }
  for (const Buffered& load : gathered_) {
    const std::byte* elements = load.layout.View(frame.At(load.slot), at, count, scratch + load.buffer);
    registers[load.target] = const_cast<std::byte*>(elements);
  }
}

void Region::RunPrepared(const Frame& frame, int64_t begin, int64_t end, std::byte* scratch) const {
  auto** registers = reinterpret_cast<std::byte**>(scratch);
  const int64_t strips_end = end - ((end - begin) & (strips_.length - 1));
  for (int64_t at = begin; at < strips_end; at += tile_) {
    const int64_t count = std::min(tile_, strips_end - at);
    PointAt(frame, at, count, scratch);
    int64_t ahead = at + tile_;
    const int64_t ahead_end = prefetch_share_ > 0 ? std::min(end, ahead + tile_) : 0;
    for (const Pass& pass : passes_) {
      if (ahead < ahead_end) Prefetch(frame, ahead, std::min(ahead + prefetch_share_, ahead_end));
      ahead += prefetch_share_;
      if (pass.steps.empty()) {
        instructions_[pass.first].Run(registers, count);
      } else {
        strips_.run(pass.steps.data(), registers, count);
      }
    }
  }
  if (strips_end == end) return;
  PointAt(frame, strips_end, end - strips_end, scratch);
  for (const Instruction& instruction : instructions_) instruction.Run(registers, end - strips_end);
}

}  // namespace haft
