// The interpreter of fused elementwise steps.
//
// It takes the index space a tile at a time, small enough for every live register to stay in the first-level cache.
// A register is a pointer: into an operand or a result where that is possible, and otherwise into scratch memory.
// Neighbouring float32 steps share one pass over the tile, and hand their results on in the processor's registers.

#pragma once

#include <vector>

#include "kernels/kernel.h"
#include "kernels/passes.h"
#include "kernels/strided.h"

namespace haft {

class Region : public Kernel {
 public:
  explicit Region(const RegionSpec& spec);

  void Run(const Frame& frame) const override;

  // Computes the elements from `begin` up to `end` on this thread, as the epilogue of a block of another kernel.
  void RunRange(const Frame& frame, int64_t begin, int64_t end, std::byte* scratch) const;

  // The two halves of `RunRange`, for many ranges of at most `longest` elements that have `scratch` to themselves.
  void Prepare(const Frame& frame, int64_t longest, std::byte* scratch) const;
  void RunPrepared(const Frame& frame, int64_t begin, int64_t end, std::byte* scratch) const;

 private:
  friend class RegionAssembler;

  // A register that points into memory and moves on with the tiles. A scalar has a `step` of 0.
  struct Direct {
    size_t target;
    Slot slot;
    int64_t step;
  };

  // A register that is read through a layout into a buffer in scratch memory.
  struct Buffered {
    size_t target;
    Slot slot;
    Strided layout;
    int64_t buffer;
  };

  struct Temporary {
    size_t target;
    int64_t buffer;
  };

  void FillRepeating(const Frame& frame, const Buffered& load, int64_t count, std::byte* scratch) const;
  void Prefetch(const Frame& frame, int64_t begin, int64_t end) const;
  void PointAt(const Frame& frame, int64_t at, int64_t count, std::byte* scratch) const;

  int64_t count_ = 0;
  // Elements of the next tile to fetch before each pass, so that memory is busy while the steps run. May be 0.
  int64_t prefetch_share_ = 0;
  int64_t tile_ = 0;
  std::vector<Direct> direct_;
  // Read for every tile.
  std::vector<Buffered> gathered_;
  // With a short period, such as a bias: laid out once, a period longer than a tile, and then only pointed into.
  std::vector<Buffered> repeating_;
  std::vector<Temporary> temporaries_;
  std::vector<Instruction> instructions_;
  // The same work as `instructions_`, for whole strips.
  std::vector<Pass> passes_;
  simd::Strips strips_ = simd::FindStrips();
};

}  // namespace haft
