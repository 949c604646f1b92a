// The stages of a row kernel.
//
// The kernel's rows fall into groups: the matrices of its products, or else one group of all. A thread takes an item,
// which is a group or a part of one, through the stages a block at a time. No result depends on the number of threads.

#pragma once

#include <memory>

#include "kernels/kernel.h"

namespace haft {

struct RowPlan {
  int64_t rows;
  int64_t group_rows;
  int64_t block_rows;
  int64_t items;
};

struct RowBlock {
  int64_t item;
  int64_t begin;
  int64_t end;
  bool starts_item;
  bool ends_item;

  int64_t rows() const { return end - begin; }
};

// Has scratch memory and workspace of its own, as much as its needs say.
class Stage {
 public:
  virtual ~Stage() = default;

  // Before a thread takes some items.
  virtual void Prepare(const Frame& /*frame*/, std::byte* /*scratch*/) const {}
  virtual void Run(const Frame& frame, const RowBlock& block, std::byte* scratch) const = 0;
  // After all items, on one thread.
  virtual void Finish(const Frame& /*frame*/) const {}

  const Needs& needs() const { return needs_; }

 protected:
  Needs needs_;
};

std::unique_ptr<Stage> MakeRegionStage(const RowsSpec::Stage& spec, const RowPlan& plan);
std::unique_ptr<Stage> MakeRowReduce(const RowsSpec::Stage& spec, const RowPlan& plan);
std::unique_ptr<Stage> MakeColumnSum(const RowsSpec::Stage& spec, const RowPlan& plan);
std::unique_ptr<Stage> MakeRowProduct(const RowsSpec::Stage& spec, const RowPlan& plan);
std::unique_ptr<Stage> MakeSummedProduct(const RowsSpec::Stage& spec, const RowPlan& plan);

}  // namespace haft
