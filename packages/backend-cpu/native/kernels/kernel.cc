#include "kernels/kernel.h"

#include <cstring>

#include "kernels/families.h"

namespace haft {
namespace {

void RequireSeparateResult(const KernelSpec& spec) {
  for (size_t i = 0; i < spec.operands.size(); i++) {
    const Slot& operand = spec.operands[i].slot;
    const bool is_in_place =
        spec.primitive == Primitive::kScatter && i == 0 && operand.offset == spec.result.slot.offset;
    Require(is_in_place || !MayOverlap(operand, spec.result.slot), "a result that overlaps no operand");
  }
}

std::unique_ptr<Kernel> MakeWithoutEpilogue(const KernelSpec& spec) {
  switch (spec.primitive) {
    case Primitive::kIota:
      return MakeIota(spec);
    case Primitive::kView:
      return MakeView(spec);
    case Primitive::kPad:
      return MakePad(spec);
    case Primitive::kConcat:
      return MakeConcat(spec);
    case Primitive::kGather:
      return MakeGather(spec);
    case Primitive::kScatter:
      return MakeScatter(spec);
    case Primitive::kReduce:
      return MakeReduce(spec);
    case Primitive::kArgReduce:
      return MakeArgReduce(spec);
    case Primitive::kScan:
      return MakeScan(spec);
    case Primitive::kArgSort:
      return MakeArgSort(spec);
    case Primitive::kMaxPool:
    case Primitive::kMaxPoolGrad:
    case Primitive::kMaxPoolSelect:
    case Primitive::kAvgPool:
    case Primitive::kAvgPoolGrad:
      return MakePool(spec);
    case Primitive::kFft:
      return MakeFft(spec);
    case Primitive::kCholesky:
    case Primitive::kLu:
    case Primitive::kTriangularSolve:
    case Primitive::kQr:
    case Primitive::kEigh:
    case Primitive::kSvd:
      return MakeFactorisation(spec);
    case Primitive::kPhilox:
      return MakePhilox(spec);
    case Primitive::kCheck:
      return MakeCheck(spec);
    default:
      Refuse("elementwise primitives only in regions");
  }
}

}  // namespace

std::unique_ptr<Kernel> MakeKernel(const KernelSpec& spec) {
  if (spec.primitive == Primitive::kRegion) return MakeRegion(*spec.region);
  if (spec.primitive == Primitive::kRows) return MakeRows(spec.rows);
  Require(spec.result.count > 0 || spec.primitive == Primitive::kCheck, "a result that has elements");
  Require(!spec.region || ElementCount(spec.region->shape) == spec.result.count, "an epilogue of its result's size");
  RequireSeparateResult(spec);
  switch (spec.primitive) {
    case Primitive::kMatmul:
      return MakeMatmul(spec);
    case Primitive::kConv:
    case Primitive::kConvInputGrad:
    case Primitive::kConvFilterGrad:
      return MakeConv(spec);
    default:
      return ThenEpilogue(MakeWithoutEpilogue(spec), spec);
  }
}

std::unique_ptr<Kernel> ThenEpilogue(std::unique_ptr<Kernel> kernel, const KernelSpec& spec) {
  if (!spec.region) return kernel;
  std::unique_ptr<Kernel> epilogue = MakeRegion(*spec.region);
  Needs needs = kernel->needs();
  needs.Accommodate(epilogue->needs());
  needs.nanos += epilogue->needs().nanos;
  return KernelOf(needs, [kernel = std::move(kernel), epilogue = std::move(epilogue)](const Frame& frame) {
    kernel->Run(frame);
    epilogue->Run(frame);
  });
}

std::unique_ptr<Kernel> MakeZeros(const Tensor& result) {
  const int64_t bytes = result.count * SizeOf(result.dtype);
  return KernelOf({}, [slot = result.slot, bytes](const Frame& frame) { std::memset(frame.At(slot), 0, bytes); });
}

}  // namespace haft
