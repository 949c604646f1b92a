// Groups a region's instructions into passes over a tile.

#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/step.h"
#include "runtime/plan.h"
#include "simd/strips.h"

namespace haft {

// One step, on a region's registers.
struct Instruction {
  StepFunction function;
  size_t target;
  std::array<size_t, 3> operands;

  void Run(std::byte* const* registers, int64_t count) const {
    function(registers[target], registers[operands[0]], registers[operands[1]], registers[operands[2]], count);
  }
};

// What the assembler knows of an instruction.
struct InstructionNote {
  // Its primitive, if it takes and gives float32.
  std::optional<Primitive> on_floats;
  ScalarOperands scalars;
  // Whether only the next instruction needs its result.
  bool is_fleeting;
};

// Several instructions as steps on strips or, if there are no steps, the one at `first`.
struct Pass {
  size_t first;
  std::vector<simd::StripStep> steps;
};

// A step that reads only loads, and that interrupts a chain of steps, goes before the chain. The chain's value can then
// stay in the processor's registers.
RegionSpec WithUnbrokenChains(const RegionSpec& spec);

std::vector<Pass> GroupIntoPasses(const std::vector<Instruction>& instructions,
                                  const std::vector<InstructionNote>& notes);

}  // namespace haft
