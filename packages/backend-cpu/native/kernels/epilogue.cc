#include "kernels/epilogue.h"

#include <algorithm>
#include <cmath>

namespace haft {
namespace {

using Kind = simd::Finish::Kind;

// Finds the unbranched chain of steps, from the product on, that a Finish can apply. The region has been validated.
class ChainFinder {
 public:
  ChainFinder(const RegionSpec& region, const Tensor& result, int64_t columns)
      : region_(region), result_(result), columns_(columns) {}

  // Returns the register that the chain ends in.
  size_t Find(std::vector<Epilogue::Step>& chain) const {
    size_t current = 0;
    if (!WorksInPlace()) return current;
    while (current != region_.stores[0].source && chain.size() < simd::Finish::kMostSteps) {
      const std::optional<size_t> user = SoleUserOf(current);
      const std::optional<Epilogue::Step> step = user ? Match(region_.steps[*user], current) : std::nullopt;
      if (!user || !step) break;
      chain.push_back(*step);
      current = region_.loads.size() + *user;
    }
    return current;
  }

 private:
  bool IsResult(const Slot& slot) const { return slot.base == result_.slot.base && slot.offset == result_.slot.offset; }

  bool WorksInPlace() const {
    if (region_.stores.size() != 1 || !IsResult(region_.stores[0].slot) || region_.loads.empty()) return false;
    const RegionSpec::Load& first = region_.loads[0];
    const auto reads_result = [&](const RegionSpec::Load& load) { return MayOverlap(load.slot, result_.slot); };
    return IsResult(first.slot) && SlotOf(0, result_.count) && first.layout.offset == 0 &&
           std::none_of(region_.loads.begin() + 1, region_.loads.end(), reads_result);
  }

  std::optional<size_t> SoleUserOf(size_t source) const {
    std::optional<size_t> user;
    for (size_t i = 0; i < region_.steps.size(); i++) {
      const std::vector<size_t>& operands = region_.steps[i].operands;
      if (std::find(operands.begin(), operands.end(), source) == operands.end()) continue;
      if (user) return std::nullopt;
      user = i;
    }
    return user;
  }

  // If the register is a load that repeats `period` neighbouring floats, where those lie.
  std::optional<Slot> SlotOf(size_t source, int64_t period) const {
    if (source >= region_.loads.size() || region_.loads[source].dtype != DType::kFloat32) return std::nullopt;
    const RegionSpec::Load& load = region_.loads[source];
    int64_t covered = 1;
    for (size_t axis = region_.shape.size(); axis-- > 0;) {
      if (region_.shape[axis] == 1) continue;
      if (load.layout.strides[axis] != (covered < period ? covered : 0)) return std::nullopt;
      if (covered < period) covered *= region_.shape[axis];
    }
    if (covered != period) return std::nullopt;
    Slot slot = load.slot;
    slot.offset += load.layout.offset * SizeOf(load.dtype);
    return slot;
  }

  std::optional<Epilogue::Step> Match(const RegionSpec::Step& step, size_t current) const {
    if (step.dtype != DType::kFloat32) return std::nullopt;
    if (step.primitive == Primitive::kSelect) return MatchGate(step, current);
    if (step.operands.size() != 2 || step.operands[0] == step.operands[1]) return std::nullopt;
    const bool is_first = step.operands[0] == current;
    const size_t other = step.operands[is_first ? 1 : 0];
    const auto with = [&](Primitive primitive, int64_t period) {
      return step.primitive == primitive ? SlotOf(other, period) : std::nullopt;
    };
    if (auto slot = with(Primitive::kAdd, 1)) return {{Kind::kAddScalar, slot, {}, {}}};
    if (auto slot = with(Primitive::kMul, 1)) return {{Kind::kMulScalar, slot, {}, {}}};
    if (auto slot = with(Primitive::kMax, 1)) return {{Kind::kAtLeast, slot, {}, {}}};
    if (auto slot = with(Primitive::kMin, 1)) return {{Kind::kAtMost, slot, {}, {}}};
    if (auto slot = with(Primitive::kAdd, columns_)) return {{Kind::kAddColumns, {}, {}, slot}};
    if (auto slot = with(Primitive::kMul, columns_)) return {{Kind::kMulColumns, {}, {}, slot}};
    if (auto slot = with(Primitive::kSub, columns_); slot && is_first) return {{Kind::kSubColumns, {}, {}, slot}};
    if (auto slot = with(Primitive::kAdd, result_.count)) return {{Kind::kAddElements, {}, {}, slot}};
    return std::nullopt;
  }

  // The gradient of a ReLU: select(less(scalar, elements), current, scalar).
  std::optional<Epilogue::Step> MatchGate(const RegionSpec::Step& select, size_t current) const {
    if (select.operands[1] != current || select.operands[0] < region_.loads.size()) return std::nullopt;
    const RegionSpec::Step& test = region_.steps[select.operands[0] - region_.loads.size()];
    if (test.primitive != Primitive::kLess) return std::nullopt;
    const Epilogue::Step gate{Kind::kGate, SlotOf(test.operands[0], 1), SlotOf(select.operands[2], 1),
                              SlotOf(test.operands[1], result_.count)};
    return gate.scalar && gate.otherwise && gate.operand ? std::optional(gate) : std::nullopt;
  }

  const RegionSpec& region_;
  const Tensor& result_;
  int64_t columns_;
};

// What is left of a region to do once its first load holds the value of the register `done`.
RegionSpec RestOf(const RegionSpec& region, size_t done) {
  const size_t load_count = region.loads.size();
  std::vector<bool> is_needed(load_count + region.steps.size());
  is_needed[region.stores[0].source] = true;
  for (size_t i = is_needed.size(); i-- > load_count;) {
    if (!is_needed[i] || i == done) continue;
    for (const size_t operand : region.steps[i - load_count].operands) is_needed[operand] = true;
  }

  RegionSpec rest{region.shape, {region.loads[0]}, {}, region.stores};
  std::vector<size_t> renumbered(is_needed.size());
  for (size_t i = 1; i < is_needed.size(); i++) {
    if (!is_needed[i] || i == done) continue;
    renumbered[i] = rest.loads.size() + rest.steps.size();
    if (i < load_count) {
      rest.loads.push_back(region.loads[i]);
      continue;
    }
    RegionSpec::Step& step = rest.steps.emplace_back(region.steps[i - load_count]);
    for (size_t& operand : step.operands) operand = renumbered[operand];
  }
  rest.stores[0].source = renumbered[region.stores[0].source];
  return rest;
}

}  // namespace

Epilogue::Epilogue(const KernelSpec& spec, int64_t columns) : result_(spec.result.slot), columns_(columns) {
  if (!spec.region) return;
  // Assembling the whole region checks its types and bounds.
  rest_.emplace(*spec.region);
  const size_t done = ChainFinder(*spec.region, spec.result, columns).Find(steps_);
  if (steps_.empty()) return;
  rest_.reset();
  if (done != spec.region->stores[0].source) rest_.emplace(RestOf(*spec.region, done));
}

void Epilogue::AddTo(Needs& needs) const {
  if (!rest_) return;
  needs.Accommodate(rest_->needs());
  needs.nanos += rest_->needs().nanos;
}

simd::Finish Epilogue::FinishFor(const Frame& frame) const {
  simd::Finish finish;
  finish.result = frame.At<float>(result_);
  const auto value_of = [&](const std::optional<Slot>& slot) { return slot ? *frame.At<float>(*slot) : 0.0F; };
  for (const Step& step : steps_) {
    const float scalar = value_of(step.scalar);
    const bool is_bound = step.kind == Kind::kAtLeast || step.kind == Kind::kAtMost;
    finish.steps[finish.count++] = {is_bound && std::isnan(scalar) ? Kind::kAddScalar : step.kind, scalar,
                                    value_of(step.otherwise), step.operand ? frame.At<float>(*step.operand) : nullptr};
    if (step.kind == Kind::kAddElements || step.kind == Kind::kGate)
      finish.elements = finish.steps[finish.count - 1].operand;
  }
  return finish;
}

}  // namespace haft
