// The makers of kernels, and what they share. Except for a check, the result of a spec that reaches them has elements.

#pragma once

#include <memory>
#include <utility>

#include "kernels/kernel.h"
#include "kernels/strided.h"

namespace haft {

std::unique_ptr<Kernel> MakeRegion(const RegionSpec& spec);
std::unique_ptr<Kernel> MakeRows(const RowsSpec& spec);
std::unique_ptr<Kernel> MakeView(const KernelSpec& spec);
std::unique_ptr<Kernel> MakePad(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeConcat(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeGather(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeScatter(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeReduce(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeArgReduce(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeScan(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeArgSort(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeMatmul(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeConv(const KernelSpec& spec);
std::unique_ptr<Kernel> MakePool(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeFft(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeFactorisation(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeIota(const KernelSpec& spec);
std::unique_ptr<Kernel> MakePhilox(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeCheck(const KernelSpec& spec);
std::unique_ptr<Kernel> MakeZeros(const Tensor& result);
std::unique_ptr<Kernel> MakeStridedCopy(const Slot& from, const Strided& layout, const Slot& to);

// Runs the spec's epilogue, if it has one, as a pass of its own after `kernel`.
std::unique_ptr<Kernel> ThenEpilogue(std::unique_ptr<Kernel> kernel, const KernelSpec& spec);

// A kernel that is just a function of the frame.
template <class Function>
std::unique_ptr<Kernel> KernelOf(const Needs& needs, Function function) {
  class FunctionKernel : public Kernel {
   public:
    FunctionKernel(const Needs& needs, Function function) : function_(std::move(function)) { needs_ = needs; }
    void Run(const Frame& frame) const override { function_(frame); }

   private:
    Function function_;
  };
  return std::make_unique<FunctionKernel>(needs, std::move(function));
}

// A kernel of independent items. `body(frame, begin, end, scratch)` computes a range of them.
template <class Body>
std::unique_ptr<Kernel> ParallelKernel(const Needs& needs, int64_t items, Body body) {
  return KernelOf(needs, [nanos = needs.nanos, items, body = std::move(body)](const Frame& frame) {
    ParallelFor(frame, items, nanos,
                [&](int64_t begin, int64_t end, std::byte* scratch) { body(frame, begin, end, scratch); });
  });
}

inline void RequireCounts(const KernelSpec& spec, size_t operands, size_t params) {
  Require(spec.operands.size() == operands, "as many operands as the primitive takes");
  Require(spec.params.size() == params, "as many parameters as the primitive takes");
}

inline void RequireType(const Tensor& tensor, DType dtype, const Shape& shape) {
  Require(tensor.dtype == dtype && tensor.shape == shape, "operands and a result whose types agree");
}

template <size_t kRank>
std::array<int64_t, kRank> SizesOf(const Tensor& tensor) {
  Require(tensor.shape.size() == kRank, "operands of the primitive's rank");
  std::array<int64_t, kRank> sizes{};
  std::copy(tensor.shape.begin(), tensor.shape.end(), sizes.begin());
  return sizes;
}

inline Primitive ReductionOf(int64_t param) {
  for (const Primitive combine : {Primitive::kAdd, Primitive::kMul, Primitive::kMax, Primitive::kMin}) {
    if (param == static_cast<int64_t>(combine)) return combine;
  }
  Refuse("add, mul, max or min as a reduction");
}

}  // namespace haft
