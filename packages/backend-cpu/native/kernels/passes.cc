#include "kernels/passes.h"

#include <algorithm>

namespace haft {
namespace {

using simd::StripOp;
using simd::StripStep;

// A step of two float32 operands, with the strip as the first or, if it can be, as the second.
struct Forms {
  StripOp on_first;
  std::optional<StripOp> on_second;
};

std::optional<Forms> FormsOf(Primitive primitive) {
  switch (primitive) {
    case Primitive::kAdd:
      return Forms{StripOp::kAdd, StripOp::kAdd};
    case Primitive::kSub:
      return Forms{StripOp::kSubtract, StripOp::kSubtractFrom};
    case Primitive::kMul:
      return Forms{StripOp::kMultiply, StripOp::kMultiply};
    case Primitive::kDiv:
      return Forms{StripOp::kDivide, StripOp::kDivideInto};
    // The order of these two decides between 0 and -0.
    case Primitive::kMax:
      return Forms{StripOp::kMax, std::nullopt};
    case Primitive::kMin:
      return Forms{StripOp::kMin, std::nullopt};
    case Primitive::kSelect:
      return Forms{StripOp::kElse, StripOp::kThen};
    default:
      return std::nullopt;
  }
}

StripOp UnaryOpOf(Primitive primitive) {
  switch (primitive) {
    case Primitive::kNeg:
      return StripOp::kNeg;
    case Primitive::kAbs:
      return StripOp::kAbs;
    case Primitive::kSqrt:
      return StripOp::kSqrt;
    case Primitive::kRsqrt:
      return StripOp::kRsqrt;
    default:
      return StripOp::kCall;
  }
}

bool SuitsStrips(const InstructionNote& note) {
  return note.on_floats && (IsUnary(*note.on_floats) || FormsOf(*note.on_floats));
}

struct Operand {
  uint32_t index;
  bool is_scalar;
};

// Writes the steps of one pass. Each instruction stores its result, unless the next is the only one to need it.
class StepWriter {
 public:
  void Add(const Instruction& instruction, Primitive primitive, const InstructionNote& note) {
    const auto operand = [&](size_t i) {
      return Operand{static_cast<uint32_t>(instruction.operands[i]), ((note.scalars >> i) & 1) != 0};
    };
    if (const std::optional<Forms> forms = FormsOf(primitive)) {
      const size_t first = primitive == Primitive::kSelect ? 1 : 0;
      AddBinary(*forms, operand(first), operand(first + 1), operand(0).index);
    } else {
      Load(operand(0), false);
      Append({UnaryOpOf(primitive), 0, 0, instruction.function});
    }
    Append({StripOp::kStore, static_cast<uint32_t>(instruction.target)});
    is_fleeting_ = note.is_fleeting;
  }

  std::vector<StripStep> Finish() {
    if (!steps_.empty()) Append({StripOp::kEnd});
    return std::move(steps_);
  }

 private:
  // Between instructions, the last step is a store.
  bool IsInStrip(Operand operand) const { return !steps_.empty() && steps_.back().operand == operand.index; }

  void AddBinary(const Forms& forms, Operand first, Operand second, uint32_t condition) {
    if (forms.on_first == StripOp::kMultiply && first.index == second.index) {
      Load(first, false);
      return Append({StripOp::kSquare});
    }
    StripOp op = forms.on_first;
    if (forms.on_second && !IsInStrip(first) && (IsInStrip(second) || first.is_scalar)) {
      op = *forms.on_second;
      std::swap(first, second);
    }
    Load(first, first.index == second.index);
    Append({second.is_scalar ? simd::WithScalar(op) : op, second.index, condition});
  }

  void Load(Operand operand, bool is_also_read_from_memory) {
    if (!IsInStrip(operand)) return Append({operand.is_scalar ? StripOp::kLoadScalar : StripOp::kLoad, operand.index});
    if (is_fleeting_ && !is_also_read_from_memory) steps_.pop_back();
  }

  void Append(const StripStep& step) {
    if (steps_.empty() || !simd::IsPairable(steps_.back().op) || !simd::IsPairable(step.op)) {
      return steps_.push_back(step);
    }
    steps_.back().op = simd::PairOf(steps_.back().op, step.op);
    steps_.back().other = step.operand;
  }

  std::vector<StripStep> steps_;
  bool is_fleeting_ = false;
};

}  // namespace

RegionSpec WithUnbrokenChains(const RegionSpec& spec) {
  const size_t loads = spec.loads.size();
  const auto uses = [&](size_t step, size_t earlier) {
    const std::vector<size_t>& operands = spec.steps[step].operands;
    return std::find(operands.begin(), operands.end(), loads + earlier) != operands.end();
  };
  std::vector<size_t> order;
  size_t chain_start = 0;
  for (size_t i = 0; i < spec.steps.size(); i++) {
    const std::vector<size_t>& operands = spec.steps[i].operands;
    const bool is_free = std::all_of(operands.begin(), operands.end(), [&](size_t index) { return index < loads; });
    if (is_free && i > 0 && i + 1 < spec.steps.size() && uses(i + 1, order.back()) && !uses(i + 1, i)) {
      order.insert(order.begin() + static_cast<ptrdiff_t>(chain_start++), i);
      continue;
    }
    if (i > 0 && !uses(i, order.back())) chain_start = i;
    order.push_back(i);
  }

  std::vector<size_t> numbers(loads + order.size());
  for (size_t i = 0; i < numbers.size(); i++) numbers[i < loads ? i : loads + order[i - loads]] = i;
  RegionSpec ordered = spec;
  for (size_t i = 0; i < order.size(); i++) {
    ordered.steps[i] = spec.steps[order[i]];
    for (size_t& operand : ordered.steps[i].operands) operand = numbers[operand];
  }
  for (RegionSpec::Store& store : ordered.stores) store.source = numbers[store.source];
  return ordered;
}

std::vector<Pass> GroupIntoPasses(const std::vector<Instruction>& instructions,
                                  const std::vector<InstructionNote>& notes) {
  std::vector<Pass> passes;
  for (size_t first = 0, end = 0; first < notes.size(); first = end) {
    while (end < notes.size() && SuitsStrips(notes[end])) end++;
    end = std::max(end, first + 1);
    // A step on its own is faster as a plain loop.
    StepWriter writer;
    for (size_t i = first; i < end && end - first > 1; i++) {
      if (const auto primitive = notes[i].on_floats) writer.Add(instructions[i], *primitive, notes[i]);
    }
    passes.push_back({first, writer.Finish()});
  }
  return passes;
}

}  // namespace haft
