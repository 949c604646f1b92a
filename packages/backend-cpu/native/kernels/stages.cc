// The stages that are regions and reductions.

#include "kernels/stages.h"

#include "kernels/families.h"
#include "kernels/reducer.h"
#include "kernels/region.h"

namespace haft {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

class RegionStage : public Stage {
 public:
  RegionStage(const RegionSpec& spec, const RowPlan& plan)
      : region_(spec), width_(ElementCount(spec.shape) / plan.rows), block_rows_(plan.block_rows) {
    needs_ = region_.needs();
  }

  void Prepare(const Frame& frame, std::byte* scratch) const override {
    region_.Prepare(frame, block_rows_ * width_, scratch);
  }

  void Run(const Frame& frame, const RowBlock& block, std::byte* scratch) const override {
    region_.RunPrepared(frame, block.begin * width_, block.end * width_, scratch);
  }

 private:
  Region region_;
  int64_t width_;
  int64_t block_rows_;
};

void RequireDense(const RowsSpec::View& view, const Shape& shape) {
  Require(view.shape == shape, "a reduction whose shapes agree");
  const Strided layout(view.shape, view.layout, DType::kFloat32, view.slot);
  Require(layout.IsDense() && layout.Start() == 0, "a reduction of dense values");
}

class Reduction : public Stage {
 protected:
  Reduction(const RowsSpec::Stage& spec, const RowPlan& plan)
      : x_(spec.views[0].slot),
        result_(spec.views[1].slot),
        columns_(ElementCount(spec.views[0].shape) / plan.rows),
        reducer_(FindReducer(ReductionOf(static_cast<int64_t>(spec.combine)), DType::kFloat32)) {
    RequireDense(spec.views[0], {plan.rows, columns_});
    RequireDense(spec.views[1], {spec.kind == RowsSpec::Stage::Kind::kRowReduce ? plan.rows : columns_});
    needs_.nanos = Nanos(plan.rows, 2 + Nanos(columns_, 2 * kNanosPerByte));
  }

  Slot x_;
  Slot result_;
  int64_t columns_;
  Reducer reducer_;
};

class RowReduce : public Reduction {
 public:
  RowReduce(const RowsSpec::Stage& spec, const RowPlan& plan) : Reduction(spec, plan) {
    needs_.scratch_bytes = CeilDiv(columns_, reducer_.row_chunk) * kFloatBytes;
  }

  void Run(const Frame& frame, const RowBlock& block, std::byte* scratch) const override {
    const float* x = frame.At<float>(x_);
    float* result = frame.At<float>(result_);
    const int64_t chunk = reducer_.row_chunk;
    if (columns_ <= chunk) {
      return reducer_.rows(result + block.begin, x + block.begin * columns_, block.rows(), columns_);
    }
    // A long row goes in chunks, which keeps the rounding error of its sum small.
    auto* partial = reinterpret_cast<float*>(scratch);
    const int64_t whole = columns_ / chunk;
    for (int64_t row = block.begin; row < block.end; row++) {
      const float* values = x + row * columns_;
      reducer_.rows(partial, values, whole, chunk);
      if (columns_ % chunk != 0) reducer_.rows(partial + whole, values + whole * chunk, 1, columns_ % chunk);
      reducer_.rows(result + row, partial, 1, CeilDiv(columns_, chunk));
    }
  }
};

// Each item has its own sums in the workspace, which are added up at the end.
class ColumnSum : public Reduction {
 public:
  ColumnSum(const RowsSpec::Stage& spec, const RowPlan& plan)
      : Reduction(spec, plan), items_(plan.items), add_(FindStep(Primitive::kAdd, DType::kFloat32)) {
    Require(spec.combine == Primitive::kAdd, "only sums down columns");
    needs_.scratch_bytes = columns_ * kFloatBytes;
    needs_.workspace_bytes = items_ * columns_ * kFloatBytes;
  }

  void Run(const Frame& frame, const RowBlock& block, std::byte* scratch) const override {
    std::byte* totals = frame.workspace + block.item * columns_ * kFloatBytes;
    Sum(block.starts_item ? totals : scratch, frame.At<float>(x_) + block.begin * columns_, block.rows());
    if (!block.starts_item) add_(totals, totals, scratch, nullptr, columns_);
  }

  void Finish(const Frame& frame) const override { Sum(frame.At(result_), frame.workspace, items_); }

 private:
  void Sum(void* out, const void* x, int64_t rows) const {
    if (columns_ == 1) return reducer_.rows(out, x, 1, rows);
    reducer_.columns(out, x, columns_, rows, columns_);
  }

  int64_t items_;
  StepFunction add_;
};

}  // namespace

std::unique_ptr<Stage> MakeRegionStage(const RowsSpec::Stage& spec, const RowPlan& plan) {
  return std::make_unique<RegionStage>(spec.region, plan);
}

std::unique_ptr<Stage> MakeRowReduce(const RowsSpec::Stage& spec, const RowPlan& plan) {
  return std::make_unique<RowReduce>(spec, plan);
}

std::unique_ptr<Stage> MakeColumnSum(const RowsSpec::Stage& spec, const RowPlan& plan) {
  return std::make_unique<ColumnSum>(spec, plan);
}

}  // namespace haft
