// A schedule as the executor receives it: kernels in running order, over planned memory.

#pragma once

#include <optional>
#include <vector>

#include "base/dtype.h"
#include "base/primitive.h"
#include "base/sizes.h"
#include "runtime/frame.h"

namespace haft {

// A dense value that fits in its slot.
struct Tensor {
  Slot slot;
  DType dtype = DType::kBool;
  Shape shape;
  int64_t count = 0;
};

// Maps an index to the element `offset + Σ index[axis] * strides[axis]`.
struct Layout {
  int64_t offset = 0;
  std::vector<int64_t> strides;
};

// Elementwise steps over one index space. Registers are numbered through the loads and then the steps.
struct RegionSpec {
  struct Load {
    Slot slot;
    DType dtype;
    Layout layout;
  };
  struct Step {
    Primitive primitive;
    DType dtype;
    std::vector<size_t> operands;
  };
  struct Store {
    Slot slot;
    size_t source;
  };

  Shape shape;
  std::vector<Load> loads;
  std::vector<Step> steps;
  std::vector<Store> stores;
};

struct KernelSpec {
  Primitive primitive = Primitive::kRegion;
  std::vector<int64_t> params;
  std::vector<Tensor> operands;
  Tensor result;
  // All of a kRegion kernel, or the epilogue of another.
  std::optional<RegionSpec> region;
};

// A run's memories are numbered as bases: the arena, then the inputs, the outputs and the constants.
struct MemoryPlan {
  struct Output {
    int64_t bytes;
    // An input whose storage it takes over, if nothing else refers to that.
    std::optional<size_t> donor;
  };

  int64_t arena_bytes = 0;
  std::vector<int64_t> input_bytes;
  std::vector<Output> outputs;
  // The base that each result refers to. Never the arena.
  std::vector<size_t> results;

  static constexpr size_t kFirstInput = 1;
  size_t first_output() const { return kFirstInput + input_bytes.size(); }
  size_t first_constant() const { return first_output() + outputs.size(); }
};

struct Plan {
  MemoryPlan memory;
  std::vector<KernelSpec> kernels;
};

}  // namespace haft
