#include "runtime/decode.h"

#include <cmath>

namespace haft {
namespace {

enum class Access { kRead, kWrite };

class Decoder {
 public:
  Decoder(const double* words, size_t count, const std::vector<Storage>& constants)
      : next_(words), end_(words + count), constants_(constants) {}

  Plan ReadPlan() {
    memory_.arena_bytes = ReadSize();
    memory_.input_bytes = ReadShape();
    memory_.outputs = ReadList([&] { return ReadOutput(); });
    memory_.results = ReadList([&] { return ReadResult(); });
    is_weight_.resize(memory_.input_bytes.size());
    for (const size_t input : ReadList([&] { return ReadIndex(is_weight_.size(), "weights that are inputs"); })) {
      is_weight_[input] = true;
    }
    for (const MemoryPlan::Output& output : memory_.outputs) {
      if (output.donor) is_weight_[*output.donor] = false;
    }
    std::vector<KernelSpec> kernels = ReadList([&] { return ReadKernel(); });
    Require(next_ == end_, "nothing after the last kernel");
    return {std::move(memory_), std::move(kernels)};
  }

 private:
  int64_t ReadInteger() {
    Require(next_ != end_, "a complete schedule");
    const double word = *next_++;
    Require(std::abs(word) <= 0x1p53 && word == std::trunc(word), "integers in a schedule");
    return static_cast<int64_t>(word);
  }

  int64_t ReadSize() {
    const int64_t size = ReadInteger();
    Require(size >= 0, "sizes that are not negative");
    return size;
  }

  size_t ReadIndex(size_t limit, const char* expectation) {
    const auto index = static_cast<size_t>(ReadSize());
    Require(index < limit, expectation);
    return index;
  }

  bool ReadFlag() { return ReadIndex(2, "a flag of 0 or 1") == 1; }

  template <class ReadItem>
  auto ReadList(ReadItem read_item) -> std::vector<decltype(read_item())> {
    const int64_t count = ReadSize();
    Require(count <= end_ - next_, "a complete schedule");
    std::vector<decltype(read_item())> items;
    for (int64_t i = 0; i < count; i++) items.push_back(read_item());
    return items;
  }

  Shape ReadShape() {
    return ReadList([&] { return ReadSize(); });
  }

  std::vector<int64_t> ReadIntegers() {
    return ReadList([&] { return ReadInteger(); });
  }

  DType ReadDType() { return static_cast<DType>(ReadIndex(kDTypeNames.size(), "a known dtype")); }

  Primitive ReadPrimitive() { return static_cast<Primitive>(ReadIndex(kPrimitiveNames.size(), "a known primitive")); }

  size_t ReadBase() { return ReadIndex(memory_.first_constant() + constants_.size(), "a memory that exists"); }

  MemoryPlan::Output ReadOutput() {
    MemoryPlan::Output output{ReadSize(), std::nullopt};
    if (ReadFlag()) {
      const size_t donor = ReadIndex(memory_.input_bytes.size(), "a donor that is an input");
      Require(memory_.input_bytes[donor] == output.bytes, "a donor of its output's size");
      output.donor = donor;
    }
    return output;
  }

  size_t ReadResult() {
    const size_t base = ReadBase();
    Require(base >= MemoryPlan::kFirstInput, "results outside the arena");
    return base;
  }

  Slot ReadBuffer() {
    const auto index = static_cast<size_t>(-1 - ReadInteger());
    Require(rows_ != nullptr && index < rows_->buffers.size(), "a buffer that its kernel has");
    const size_t base = RowsSpec::kFirstBuffer + index;
    return {base, base, 0, CheckedProduct(rows_->rows, rows_->buffers[index])};
  }

  Slot ReadSlot(Access access) {
    if (next_ != end_ && *next_ < 0) return ReadBuffer();
    Slot slot;
    slot.base = ReadBase();
    slot.owner = slot.base;
    slot.offset = ReadSize();
    slot.bytes = ReadSize();
    int64_t capacity = memory_.arena_bytes;
    bool is_writable = slot.base < MemoryPlan::kFirstInput;
    if (slot.base >= memory_.first_constant()) {
      capacity = constants_[slot.base - memory_.first_constant()].bytes();
    } else if (slot.base >= memory_.first_output()) {
      const MemoryPlan::Output& output = memory_.outputs[slot.base - memory_.first_output()];
      capacity = output.bytes;
      is_writable = true;
      if (output.donor) slot.owner = MemoryPlan::kFirstInput + *output.donor;
    } else if (slot.base >= MemoryPlan::kFirstInput) {
      capacity = memory_.input_bytes[slot.base - MemoryPlan::kFirstInput];
    }
    Require(slot.offset % kAlignment == 0, "aligned slots");
    Require(slot.bytes == 0 || slot.offset + slot.bytes <= capacity, "slots that lie inside their memory");
    Require(access == Access::kRead || is_writable || slot.bytes == 0, "writes only to outputs and the arena");
    if (slot.bytes == 0) slot.offset = 0;
    return slot;
  }

  Tensor ReadTensor(Access access) {
    Tensor tensor{ReadSlot(access), ReadDType(), ReadShape()};
    tensor.count = ElementCount(tensor.shape);
    Require(CheckedProduct(tensor.count, SizeOf(tensor.dtype)) <= tensor.slot.bytes, "values that fit their slots");
    tensor.weight = WeightAt(tensor.slot);
    return tensor;
  }

  std::optional<Weight> WeightAt(const Slot& slot) const {
    if (slot.offset != 0 || slot.base < MemoryPlan::kFirstInput) return std::nullopt;
    if (slot.base >= memory_.first_constant()) return Weight{true, slot.base - memory_.first_constant()};
    const size_t input = slot.base - MemoryPlan::kFirstInput;
    if (input < is_weight_.size() && is_weight_[input]) return Weight{false, input};
    return std::nullopt;
  }

  RegionSpec ReadRegion() {
    RegionSpec region;
    region.shape = ReadShape();
    region.loads = ReadList([&] {
      return RegionSpec::Load{ReadSlot(Access::kRead), ReadDType(), Layout{ReadInteger(), ReadIntegers()}};
    });
    size_t registers = region.loads.size();
    const auto read_register = [&] { return ReadIndex(registers, "registers to be written before they are read"); };
    region.steps = ReadList([&] {
      RegionSpec::Step step{ReadPrimitive(), ReadDType(), ReadList(read_register)};
      registers++;
      return step;
    });
    region.stores = ReadList([&] { return RegionSpec::Store{ReadSlot(Access::kWrite), read_register()}; });
    return region;
  }

  RowsSpec::Stage ReadStage() {
    using Kind = RowsSpec::Stage::Kind;
    RowsSpec::Stage stage;
    stage.kind = static_cast<Kind>(ReadIndex(static_cast<size_t>(Kind::kSummedProduct) + 1, "a known kind of stage"));
    if (stage.kind == Kind::kRegion) {
      stage.region = ReadRegion();
      return stage;
    }
    stage.combine = ReadPrimitive();
    const size_t views = stage.kind == Kind::kRowReduce || stage.kind == Kind::kColumnSum ? 2 : 3;
    Require(ReadSize() == static_cast<int64_t>(views), "as many operands as the stage takes");
    for (size_t i = 1; i <= views; i++) {
      const Slot slot = ReadSlot(i == views ? Access::kWrite : Access::kRead);
      stage.views.push_back({slot, ReadShape(), Layout{ReadInteger(), ReadIntegers()}});
    }
    return stage;
  }

  RowsSpec ReadRows() {
    RowsSpec rows{ReadSize(), ReadShape(), {}};
    rows_ = &rows;
    rows.stages = ReadList([&] { return ReadStage(); });
    rows_ = nullptr;
    return rows;
  }

  KernelSpec ReadKernel() {
    KernelSpec kernel;
    kernel.primitive = ReadPrimitive();
    if (kernel.primitive == Primitive::kRows) {
      kernel.rows = ReadRows();
      return kernel;
    }
    if (kernel.primitive != Primitive::kRegion) {
      kernel.params = ReadIntegers();
      kernel.operands = ReadList([&] { return ReadTensor(Access::kRead); });
      kernel.result = ReadTensor(Access::kWrite);
    }
    if (kernel.primitive == Primitive::kRegion || ReadFlag()) kernel.region = ReadRegion();
    return kernel;
  }

  const double* next_;
  const double* end_;
  const std::vector<Storage>& constants_;
  MemoryPlan memory_;
  // The kernel whose stages are being read.
  const RowsSpec* rows_ = nullptr;
  // By input.
  std::vector<bool> is_weight_;
};

}  // namespace

Plan DecodePlan(const double* words, size_t count, const std::vector<Storage>& constants) {
  return Decoder(words, count, constants).ReadPlan();
}

}  // namespace haft
