// Takes blocks of rows through a sequence of stages, such as those of a softmax or of attention.
//
// A value that only the stages need lies in a buffer in scratch memory, which holds one block. The stages address it
// like any other: each thread has a table of bases of its own, and moves a buffer's base back as the blocks advance.

#include <algorithm>

#include "kernels/families.h"
#include "kernels/stages.h"
#include "runtime/compute_thread.h"
#include "simd/products.h"

namespace haft {
namespace {

using Kind = RowsSpec::Stage::Kind;

// The elements that a block has of the widest value.
constexpr int64_t kBlockElements = 4096;
// A product needs this many rows to be worth starting, and with more it could skip fewer zeros.
constexpr int64_t kProductBlockRows = 6 * simd::kTileRows;
// Columns are summed in order within a block and within an item, so these keep the rounding error small.
constexpr int64_t kMostBlockRows = 1024;
constexpr int64_t kMostSummedBlocks = 128;
// With column sums, the items must not depend on the number of threads, and each should have many rows.
constexpr int64_t kSummedItems = 64;
constexpr int64_t kLeastSummedRows = 32;
constexpr int64_t kItemsPerThread = 4;

bool IsBuffer(const Slot& slot) {
  return slot.base >= RowsSpec::kFirstBuffer;
}

bool Has(const RowsSpec& spec, Kind kind) {
  return std::any_of(spec.stages.begin(), spec.stages.end(), [&](const auto& stage) { return stage.kind == kind; });
}

// The elements in one row of a value that a stage takes row by row.
int64_t WidthOf(const Shape& shape, int64_t rows) {
  const int64_t count = ElementCount(shape);
  Require(count > 0 && count % rows == 0, "stages with the same number of elements in each row");
  return count / rows;
}

// Of a buffer only the current block exists, so row `r` of a layout must stay inside row `r` of the buffer.
void RequireWithinRows(const Slot& slot, const Shape& shape, const Layout& layout, DType dtype, int64_t rows) {
  if (!IsBuffer(slot)) return;
  const char* const expectation = "layouts that stay inside one row of a buffer";
  const int64_t width = WidthOf(shape, rows);
  const int64_t row_bytes = slot.bytes / rows;
  Require(row_bytes % SizeOf(dtype) == 0, expectation);
  // Axes that walk as one are merged first, since a row may end anywhere along them.
  const Strided merged(shape, layout, dtype, slot);
  // Each axis lies within a row, or steps through whole rows, or is cut in two where it does both.
  int64_t lowest = layout.offset;
  int64_t highest = layout.offset;
  int64_t span = 1;
  for (const auto& [size, stride] : merged.axes()) {
    const int64_t within = std::clamp<int64_t>(width / span, 1, size);
    (stride < 0 ? lowest : highest) += (within - 1) * stride;
    if (span * size > width) {
      Require(span * within % width == 0 && size % within == 0, expectation);
      Require(stride * within == span * within / width * (row_bytes / SizeOf(dtype)), expectation);
    }
    span *= size;
  }
  Require(lowest >= 0 && highest < row_bytes / SizeOf(dtype), expectation);
}

void CheckBuffers(const RowsSpec::Stage& stage, int64_t rows) {
  for (const RegionSpec::Load& load : stage.region.loads) {
    RequireWithinRows(load.slot, stage.region.shape, load.layout, load.dtype, rows);
  }
  const std::vector<RegionSpec::Load>& loads = stage.region.loads;
  for (const auto& [slot, source] : stage.region.stores) {
    const DType dtype = source < loads.size() ? loads[source].dtype : stage.region.steps[source - loads.size()].dtype;
    RequireWithinRows(slot, {ElementCount(stage.region.shape)}, {0, {1}}, dtype, rows);
  }
  for (size_t i = 0; i < stage.views.size(); i++) {
    const auto& [slot, shape, layout] = stage.views[i];
    // The second view of a row product, and the result of any sum over rows, are taken whole.
    const bool is_whole = stage.kind == Kind::kSummedProduct ? i == 2 : stage.kind != Kind::kRowReduce && i == 1;
    Require(!is_whole || !IsBuffer(slot), "buffers only for values that are taken by rows");
    Require(ElementCount(shape) > 0, "stages that have elements");
    RequireWithinRows(slot, shape, layout, DType::kFloat32, rows);
  }
}

std::unique_ptr<Stage> MakeStage(const RowsSpec::Stage& spec, const RowPlan& plan) {
  switch (spec.kind) {
    case Kind::kRowReduce:
      return MakeRowReduce(spec, plan);
    case Kind::kColumnSum:
      return MakeColumnSum(spec, plan);
    case Kind::kRowProduct:
      return MakeRowProduct(spec, plan);
    case Kind::kSummedProduct:
      return MakeSummedProduct(spec, plan);
    default:
      return MakeRegionStage(spec, plan);
  }
}

class Rows : public Kernel {
 public:
  explicit Rows(RowsSpec spec) : plan_{spec.rows, spec.rows, 1, 1} {
    Require(spec.rows > 1, "a row kernel of several rows");
    ChooseBlocks(spec);
    ChooseItems(spec);
    for (RowsSpec::Stage& stage : spec.stages) {
      CheckBuffers(stage, spec.rows);
      for (RegionSpec::Load& load : stage.region.loads) Renumber(load.slot);
      for (RegionSpec::Store& store : stage.region.stores) Renumber(store.slot);
      for (RowsSpec::View& view : stage.views) Renumber(view.slot);
    }
    Reserve(needs_.scratch_bytes, static_cast<int64_t>(bases_.size() * sizeof(std::byte*)));
    for (size_t i = 0; i < bases_.size(); i++) {
      if (bases_[i] < RowsSpec::kFirstBuffer) continue;
      const int64_t row_bytes = spec.buffers[bases_[i] - RowsSpec::kFirstBuffer];
      buffers_.push_back({i, row_bytes, Reserve(needs_.scratch_bytes, plan_.block_rows * row_bytes)});
    }
    for (const RowsSpec::Stage& stage : spec.stages) Add(MakeStage(stage, plan_));
  }

  void Run(const Frame& frame) const override {
    ParallelFor(frame, plan_.items, needs_.nanos,
                [&](int64_t begin, int64_t end, std::byte* scratch) { RunItems(frame, begin, end, scratch); });
    Frame own = WithOwnBases(frame, frame.scratch);
    for (const Placed& placed : stages_) {
      own.workspace = frame.workspace + placed.workspace;
      placed.stage->Finish(own);
    }
  }

 private:
  struct Buffer {
    size_t base;
    int64_t row_bytes;
    int64_t scratch;
  };

  struct Placed {
    std::unique_ptr<Stage> stage;
    int64_t scratch;
    int64_t workspace;
  };

  // Returns where the new bytes start.
  static int64_t Reserve(int64_t& total, int64_t bytes) {
    Require(bytes <= kMaxSize - total, "sizes that fit in memory");
    return std::exchange(total, total + RoundUp(bytes, kAlignment));
  }

  void ChooseBlocks(const RowsSpec& spec) {
    int64_t widest = 1;
    int64_t least_rows = 1;
    for (const RowsSpec::Stage& stage : spec.stages) {
      const Shape& shape = stage.kind == Kind::kRegion ? stage.region.shape : stage.views[0].shape;
      widest = std::max(widest, WidthOf(shape, spec.rows));
      if (stage.kind != Kind::kRowProduct && stage.kind != Kind::kSummedProduct) continue;
      Require(shape.size() >= 2 && spec.rows % shape[shape.size() - 2] == 0, "matrices that share out the rows");
      plan_.group_rows = shape[shape.size() - 2];
      least_rows = kProductBlockRows;
    }
    // A power of two, so that a block is whole strips if the width allows.
    int64_t rows = kMostBlockRows;
    while (rows > 1 && rows > kBlockElements / widest) rows /= 2;
    plan_.block_rows = std::min(std::max(rows, least_rows), plan_.group_rows);
  }

  void ChooseItems(const RowsSpec& spec) {
    const int64_t groups = plan_.rows / plan_.group_rows;
    const int64_t blocks = CeilDiv(plan_.group_rows, plan_.block_rows);
    int64_t item_blocks = 1;
    if (Has(spec, Kind::kSummedProduct)) {
      item_blocks = blocks;
    } else if (Has(spec, Kind::kColumnSum)) {
      const int64_t least = CeilDiv(kLeastSummedRows, plan_.block_rows);
      item_blocks = std::clamp(CeilDiv(groups * blocks, kSummedItems), least, kMostSummedBlocks);
    } else if (Has(spec, Kind::kRowProduct)) {
      item_blocks = CeilDiv(blocks, CeilDiv(kItemsPerThread * TeamSize(), groups));
    }
    item_rows_ = item_blocks * plan_.block_rows;
    group_items_ = CeilDiv(blocks, item_blocks);
    plan_.items = groups * group_items_;
  }

  // Makes the slot refer to the kernel's own table of bases.
  void Renumber(Slot& slot) {
    const size_t index = std::find(bases_.begin(), bases_.end(), slot.base) - bases_.begin();
    if (index == bases_.size()) bases_.push_back(slot.base);
    slot.base = index;
  }

  void Add(std::unique_ptr<Stage> stage) {
    const Needs needs = stage->needs();
    needs_.nanos += needs.nanos;
    stages_.push_back({std::move(stage), Reserve(needs_.scratch_bytes, needs.scratch_bytes),
                       Reserve(needs_.workspace_bytes, needs.workspace_bytes)});
  }

  // The table comes first in scratch memory.
  Frame WithOwnBases(const Frame& frame, std::byte* scratch) const {
    auto** bases = reinterpret_cast<std::byte**>(scratch);
    for (size_t i = 0; i < bases_.size(); i++) {
      bases[i] = bases_[i] < RowsSpec::kFirstBuffer ? frame.bases[bases_[i]] : nullptr;
    }
    Frame own = frame;
    own.bases = bases;
    return own;
  }

  void RunItems(const Frame& frame, int64_t first_item, int64_t end_item, std::byte* scratch) const {
    auto** bases = reinterpret_cast<std::byte**>(scratch);
    Frame own = WithOwnBases(frame, scratch);
    for (const Placed& placed : stages_) placed.stage->Prepare(own, scratch + placed.scratch);
    for (int64_t item = first_item; item < end_item; item++) {
      const int64_t group_begin = item / group_items_ * plan_.group_rows;
      const int64_t item_begin = group_begin + item % group_items_ * item_rows_;
      const int64_t item_end = std::min(item_begin + item_rows_, group_begin + plan_.group_rows);
      for (int64_t begin = item_begin; begin < item_end; begin += plan_.block_rows) {
        const int64_t end = std::min(begin + plan_.block_rows, item_end);
        const RowBlock block{item, begin, end, begin == item_begin, end == item_end};
        for (const Buffer& buffer : buffers_) bases[buffer.base] = scratch + buffer.scratch - begin * buffer.row_bytes;
        for (const Placed& placed : stages_) {
          own.workspace = frame.workspace + placed.workspace;
          placed.stage->Run(own, block, scratch + placed.scratch);
        }
      }
    }
  }

  RowPlan plan_;
  int64_t item_rows_ = 0;
  int64_t group_items_ = 0;
  // For each entry of the kernel's own table, the base or the buffer that it stands for.
  std::vector<size_t> bases_;
  std::vector<Buffer> buffers_;
  std::vector<Placed> stages_;
};

}  // namespace

std::unique_ptr<Kernel> MakeRows(const RowsSpec& spec) {
  return std::make_unique<Rows>(spec);
}

}  // namespace haft
