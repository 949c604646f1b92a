// The epilogue of a float32 product, in two parts. Its first steps, such as a bias, a residual and a ReLU, are applied
// to the sums while they are in registers. Any others run as a region, over the result in cache.

#pragma once

#include <optional>
#include <vector>

#include "kernels/region.h"
#include "simd/finish.h"

namespace haft {

class Epilogue {
 public:
  // The result is taken as a matrix of so many `columns`. A spec without an epilogue gives one that does nothing.
  Epilogue(const KernelSpec& spec, int64_t columns);

  // A step of a Finish, whose values are still in slots.
  struct Step {
    simd::Finish::Kind kind;
    std::optional<Slot> scalar;
    std::optional<Slot> otherwise;
    std::optional<Slot> operand;
  };

  void AddTo(Needs& needs) const;

  simd::Finish FinishFor(const Frame& frame) const;

  // A kernel calls one of these: the first for each range of whole rows that it has finished, or the second at its end.
  void RunRest(const Frame& frame, int64_t first_row, int64_t rows, std::byte* scratch) const {
    if (rest_) rest_->RunRange(frame, first_row * columns_, (first_row + rows) * columns_, scratch);
  }
  void RunRest(const Frame& frame) const {
    if (rest_) rest_->Run(frame);
  }

 private:
  Slot result_;
  int64_t columns_;
  std::vector<Step> steps_;
  std::optional<Region> rest_;
};

}  // namespace haft
