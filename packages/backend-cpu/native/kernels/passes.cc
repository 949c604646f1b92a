#include "kernels/passes.h"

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
  int32_t index;
  bool is_scalar;
};

// Writes the steps of one pass. Each stores its result, unless the next is the only one to need it.
class StepWriter {
 public:
  void Add(const Instruction& instruction, Primitive primitive, const InstructionNote& note) {
    const auto operand = [&](size_t i) {
      return Operand{static_cast<int32_t>(instruction.operands[i]), ((note.scalars >> i) & 1) != 0};
    };
    StripStep step;
    step.store = static_cast<int32_t>(instruction.target);
    if (const std::optional<Forms> forms = FormsOf(primitive)) {
      const size_t first = primitive == Primitive::kSelect ? 1 : 0;
      step.condition = operand(0).index;
      AddBinary(step, *forms, operand(first), operand(first + 1));
    } else {
      step.op = UnaryOpOf(primitive);
      step.function = instruction.function;
      Append(step, operand(0));
    }
    is_fleeting_ = note.is_fleeting;
  }

  std::vector<StripStep> Finish() { return std::move(steps_); }

 private:
  bool IsInStrip(Operand operand) const { return !steps_.empty() && steps_.back().store == operand.index; }

  void AddBinary(StripStep step, const Forms& forms, Operand first, Operand second) {
    if (forms.on_first == StripOp::kMultiply && first.index == second.index) {
      step.op = StripOp::kSquare;
      return Append(step, first);
    }
    step.op = forms.on_first;
    if (forms.on_second && !IsInStrip(first) && (IsInStrip(second) || first.is_scalar)) {
      step.op = *forms.on_second;
      std::swap(first, second);
    }
    if (second.is_scalar) step.op = simd::WithScalar(step.op);
    step.operand = second.index;
    Append(step, first);
  }

  void Append(StripStep step, Operand strip) {
    if (IsInStrip(strip)) {
      if (is_fleeting_ && step.operand != strip.index) steps_.back().store = StripStep::kNone;
    } else if (strip.is_scalar) {
      steps_.push_back({StripOp::kLoadScalar, StripStep::kNone, strip.index});
    } else {
      step.load = strip.index;
    }
    steps_.push_back(step);
  }

  std::vector<StripStep> steps_;
  bool is_fleeting_ = false;
};

}  // namespace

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
