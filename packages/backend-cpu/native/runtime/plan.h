// A schedule as the executor receives it: kernels in running order, over planned memory.

#pragma once

#include <optional>
#include <vector>

#include "base/dtype.h"
#include "base/primitive.h"
#include "base/sizes.h"
#include "runtime/frame.h"

namespace haft {

// Bytes that are expected to stay the same over many runs: a constant, or an input that the caller says so of.
struct Weight {
  bool is_constant;
  size_t index;
};

// A dense value that fits in its slot.
struct Tensor {
  Slot slot;
  DType dtype = DType::kBool;
  Shape shape;
  int64_t count = 0;
  // Set if the value starts at the first byte of a weight.
  std::optional<Weight> weight{};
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

// Stages that a block of rows passes through in turn. `@haft/compiler` describes them.
struct RowsSpec {
  // Float32 elements, whose layout has yet to be checked against the slot.
  struct View {
    Slot slot;
    Shape shape;
    Layout layout;
  };
  struct Stage {
    enum class Kind : uint8_t { kRegion, kRowReduce, kColumnSum, kRowProduct, kSummedProduct };

    Kind kind = Kind::kRegion;
    RegionSpec region;
    Primitive combine = Primitive::kAdd;
    // For any kind but a region: the operands, and then the result.
    std::vector<View> views;
  };

  // A slot with this base plus `i` is buffer `i`, and has the size that all rows would take.
  static constexpr size_t kFirstBuffer = size_t{1} << 30;

  int64_t rows = 0;
  // The bytes that each buffer holds for one row.
  std::vector<int64_t> buffers;
  std::vector<Stage> stages;
};

struct KernelSpec {
  Primitive primitive = Primitive::kRegion;
  std::vector<int64_t> params;
  std::vector<Tensor> operands;
  Tensor result;
  // All of a kRegion kernel, or the epilogue of another.
  std::optional<RegionSpec> region;
  // All of a kRows kernel.
  RowsSpec rows;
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
