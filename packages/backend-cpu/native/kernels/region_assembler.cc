// Turns a RegionSpec into a Region: checks its types, picks each step's loop, and gives every register a place.

#include <algorithm>
#include <cstring>
#include <optional>

#include "kernels/families.h"
#include "kernels/region.h"

namespace haft {
namespace {

// What the live registers of one tile may take of the first-level cache.
constexpr int64_t kTileBytes = 24 * kKiB;
constexpr int64_t kShortestTile = 256;
constexpr int64_t kLongestTile = 2048;
constexpr int64_t kLongestPeriod = 1024;
// So many floats, with their results, outgrow the second-level cache.
constexpr int64_t kFarElements = int64_t{1} << 17;
constexpr int64_t kUncachedElements = int64_t{1} << 20;

template <class T>
void Copy(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  std::memmove(out, a, count * sizeof(T));
}

StepFunction FindCopy(DType dtype) {
  return VisitSize(SizeOf(dtype), [](auto tag) -> StepFunction { return Copy<TypeOf<decltype(tag)>>; });
}

double NanosPerElement(Primitive primitive, DType dtype) {
  const bool is_transcendental = primitive >= Primitive::kExp && primitive <= Primitive::kErfc;
  const bool calls_library = primitive == Primitive::kLgamma || primitive == Primitive::kRem ||
                             primitive == Primitive::kPow || primitive == Primitive::kAtan2;
  if (calls_library || (is_transcendental && dtype != DType::kFloat32)) return 10;
  if (is_transcendental) return 0.6;
  return dtype == DType::kFloat32 ? 0.06 : 0.3;
}

}  // namespace

class RegionAssembler {
 public:
  RegionAssembler(const RegionSpec& spec, Region& region) : spec_(spec), region_(region) {}

  void Assemble() {
    region_.count_ = ElementCount(spec_.shape);
    Require(region_.count_ > 0, "a region that has elements");
    for (const RegionSpec::Load& load : spec_.loads) AddLoad(load);
    for (const RegionSpec::Step& step : spec_.steps) AddStep(step);
    AddStores();
    NoteFleetingResults();
    region_.passes_ = GroupIntoPasses(region_.instructions_, notes_);
    const std::vector<int64_t> temporary_sizes = AssignTemporaries();
    ChooseTile(temporary_sizes);
    PlaceRegisters(temporary_sizes);
    ChoosePrefetching();
    region_.needs_.nanos = Nanos(region_.count_, nanos_per_element_);
  }

 private:
  struct Register {
    DType dtype = DType::kBool;
    // The last instruction that reads it. A step's register starts with the one that writes it.
    size_t last_use = 0;
    bool is_uniform = false;
    // Whether some instruction needs all its elements, and cannot take it as a scalar.
    bool is_read_whole = false;
    bool is_stored = false;
    std::optional<size_t> temporary;
  };

  bool IsLoad(size_t index) const { return index < layouts_.size(); }
  int64_t SizeOfRegister(size_t index) const { return SizeOf(registers_[index].dtype); }

  size_t AddRegister(DType dtype) {
    Register& added = registers_.emplace_back();
    added.dtype = dtype;
    added.last_use = region_.instructions_.size();
    return registers_.size() - 1;
  }

  void AddLoad(const RegionSpec::Load& load) {
    const Strided& layout = layouts_.emplace_back(spec_.shape, load.layout, load.dtype, load.slot);
    registers_[AddRegister(load.dtype)].is_uniform = region_.count_ > 1 && layout.Period() == 1;
    if (layout.Period() > 1) nanos_per_element_ += Nanos(SizeOf(load.dtype), kNanosPerByte);
  }

  size_t AddInstruction(StepFunction function, DType dtype, const std::vector<size_t>& operands,
                        ScalarOperands scalars = 0) {
    Instruction instruction{function, AddRegister(dtype), {operands[0], operands[0], operands[0]}};
    for (size_t i = 0; i < operands.size(); i++) {
      instruction.operands[i] = operands[i];
      Register& operand = registers_[operands[i]];
      operand.last_use = region_.instructions_.size();
      if (((scalars >> i) & 1) == 0) operand.is_read_whole = true;
    }
    region_.instructions_.push_back(instruction);
    notes_.push_back({std::nullopt, scalars, false});
    return instruction.target;
  }

  // Returns the dtype that the step computes on.
  DType CheckTypes(const RegionSpec::Step& step) const {
    const bool is_select = step.primitive == Primitive::kSelect;
    const size_t arity = IsUnary(step.primitive) ? 1 : (is_select ? 3 : 2);
    Require(IsElementwise(step.primitive) && step.operands.size() == arity, "elementwise steps with all operands");
    const DType dtype = registers_[step.operands.back()].dtype;
    for (size_t i = 0; i < arity; i++) {
      const DType expected = is_select && i == 0 ? DType::kBool : dtype;
      Require(registers_[step.operands[i]].dtype == expected, "steps whose operands agree in dtype");
    }
    const DType result = IsComparison(step.primitive) ? DType::kBool : dtype;
    Require(step.primitive == Primitive::kCast || step.dtype == result, "steps whose results have the right dtype");
    return dtype;
  }

  void AddStep(const RegionSpec::Step& step) {
    const DType dtype = CheckTypes(step);
    nanos_per_element_ += NanosPerElement(step.primitive, dtype);
    if (step.primitive == Primitive::kCast) {
      AddInstruction(FindCast(dtype, step.dtype), step.dtype, step.operands);
      return;
    }
    ScalarOperands scalars = 0;
    for (size_t i = 0; i < step.operands.size(); i++) scalars |= registers_[step.operands[i]].is_uniform ? 1U << i : 0;
    if (const StepFunction function = FindScalarStep(step.primitive, dtype, scalars)) {
      AddInstruction(function, step.dtype, step.operands, scalars);
    } else {
      AddInstruction(FindStep(step.primitive, dtype), step.dtype, step.operands);
    }
    if (step.dtype == DType::kFloat32) notes_.back().on_floats = step.primitive;
  }

  size_t AddCopy(size_t source) {
    const DType dtype = registers_[source].dtype;
    return AddInstruction(FindCopy(dtype), dtype, {source});
  }

  bool IsOverwritten(size_t load) const {
    const auto overlaps = [&](const RegionSpec::Store& store) {
      return MayOverlap(store.slot, spec_.loads[load].slot);
    };
    return std::any_of(spec_.stores.begin(), spec_.stores.end(), overlaps);
  }

  // A step may write straight to memory unless a later instruction still reads a load that lies there.
  bool CanWriteDirectly(size_t source, const Slot& slot) const {
    if (IsLoad(source) || registers_[source].is_stored) return false;
    const size_t instruction = source - layouts_.size();
    for (size_t load = 0; load < layouts_.size(); load++) {
      if (registers_[load].last_use > instruction && MayOverlap(slot, spec_.loads[load].slot)) return false;
    }
    return true;
  }

  void AddStores() {
    // A load that is both stored and overwritten is saved before any copy to memory starts.
    std::vector<size_t> sources;
    for (const RegionSpec::Store& store : spec_.stores) {
      sources.push_back(IsLoad(store.source) && IsOverwritten(store.source) ? AddCopy(store.source) : store.source);
    }
    for (size_t i = 0; i < sources.size(); i++) {
      const Slot& slot = spec_.stores[i].slot;
      const int64_t size = SizeOfRegister(sources[i]);
      Require(CheckedProduct(region_.count_, size) <= slot.bytes, "stores that fit their slots");
      const size_t target = CanWriteDirectly(sources[i], slot) ? sources[i] : AddCopy(sources[i]);
      registers_[target].is_stored = true;
      region_.direct_.push_back({target, slot, size});
      nanos_per_element_ += Nanos(size, kNanosPerByte);
    }
  }

  void NoteFleetingResults() {
    for (size_t i = 0; i < notes_.size(); i++) {
      const Register& result = registers_[region_.instructions_[i].target];
      notes_[i].is_fleeting = !result.is_stored && result.last_use == i + 1;
    }
  }

  // Shares buffers between registers that are never live together. Returns each buffer's element size.
  std::vector<int64_t> AssignTemporaries() {
    std::vector<int64_t> sizes;
    std::vector<size_t> busy_until;
    for (size_t i = 0; i < region_.instructions_.size(); i++) {
      const size_t target = region_.instructions_[i].target;
      if (registers_[target].is_stored) continue;
      size_t buffer = 0;
      while (buffer < sizes.size() && (sizes[buffer] != SizeOfRegister(target) || busy_until[buffer] > i)) buffer++;
      if (buffer == sizes.size()) {
        sizes.push_back(SizeOfRegister(target));
        busy_until.push_back(0);
      }
      busy_until[buffer] = registers_[target].last_use;
      registers_[target].temporary = buffer;
    }
    return sizes;
  }

  void ChooseTile(const std::vector<int64_t>& temporary_sizes) {
    int64_t bytes_per_element = 1;
    for (const int64_t size : temporary_sizes) bytes_per_element += size;
    for (size_t i = 0; i < registers_.size(); i++) {
      // What a single pass streams through need not stay in the cache.
      if (region_.passes_.size() == 1 && (!IsLoad(i) || layouts_[i].IsDense())) continue;
      if (IsLoad(i) ? registers_[i].is_read_whole : registers_[i].is_stored) bytes_per_element += SizeOfRegister(i);
    }
    int64_t tile = kLongestTile;
    while (tile > kShortestTile && tile * bytes_per_element > kTileBytes) tile /= 2;
    region_.tile_ = std::min(tile, region_.count_);
  }

  // The processor's own prefetching stops whenever steps work on registers alone, which matters in a long chain.
  void ChoosePrefetching() {
    const auto passes = static_cast<int64_t>(region_.passes_.size());
    const auto is_stream = [](const Region::Direct& direct) { return direct.step > 0; };
    const int64_t streams = std::count_if(region_.direct_.begin(), region_.direct_.end(), is_stream);
    if (region_.count_ >= kUncachedElements && passes > 3 * streams) {
      region_.prefetch_share_ = RoundUp(CeilDiv(region_.tile_, passes), 16);
    } else if (region_.count_ >= kFarElements && passes == 1 && !region_.passes_[0].steps.empty()) {
      PrefetchBetweenSteps(region_.passes_[0].steps);
    }
  }

  // Spread out, since a burst of requests would stall as a load does.
  void PrefetchBetweenSteps(std::vector<simd::StripStep>& steps) const {
    std::vector<uint32_t> streams;
    for (const Region::Direct& direct : region_.direct_) {
      if (direct.step == sizeof(float)) streams.push_back(static_cast<uint32_t>(direct.target));
    }
    const size_t length = steps.size();
    for (size_t i = streams.size(); i-- > 0;) {
      const auto position = static_cast<ptrdiff_t>(i * length / streams.size());
      steps.insert(steps.begin() + position, {simd::StripOp::kPrefetch, streams[i]});
    }
  }

  // Returns the offset of new scratch memory.
  int64_t Reserve(int64_t bytes) {
    const int64_t offset = region_.needs_.scratch_bytes;
    region_.needs_.scratch_bytes += RoundUp(bytes, kAlignment);
    return offset;
  }

  void PlaceLoad(size_t load) {
    const Strided& layout = layouts_[load];
    const int64_t size = SizeOfRegister(load);
    Slot slot = spec_.loads[load].slot;
    if (layout.IsDense() || !registers_[load].is_read_whole) {
      slot.offset += layout.Start();
      region_.direct_.push_back({load, slot, layout.IsDense() ? size : 0});
    } else if (layout.Period() <= kLongestPeriod && layout.Period() < layout.count()) {
      region_.repeating_.push_back({load, slot, layout, Reserve((region_.tile_ + layout.Period()) * size)});
    } else {
      region_.gathered_.push_back({load, slot, layout, Reserve(region_.tile_ * size)});
      nanos_per_element_ += kNanosPerScalar / 2;
    }
  }

  void PlaceRegisters(const std::vector<int64_t>& temporary_sizes) {
    Reserve(static_cast<int64_t>(registers_.size() * sizeof(std::byte*)));
    std::vector<int64_t> buffers;
    buffers.reserve(temporary_sizes.size());
    for (const int64_t size : temporary_sizes) buffers.push_back(Reserve(region_.tile_ * size));
    for (size_t i = 0; i < registers_.size(); i++) {
      if (IsLoad(i)) PlaceLoad(i);
      if (registers_[i].temporary) region_.temporaries_.push_back({i, buffers[*registers_[i].temporary]});
    }
  }

  const RegionSpec& spec_;
  Region& region_;
  std::vector<Strided> layouts_;
  std::vector<Register> registers_;
  std::vector<InstructionNote> notes_;
  double nanos_per_element_ = 0;
};

Region::Region(const RegionSpec& spec) {
  const RegionSpec ordered = WithUnbrokenChains(spec);
  RegionAssembler(ordered, *this).Assemble();
}

std::unique_ptr<Kernel> MakeRegion(const RegionSpec& spec) {
  auto region = std::make_unique<Region>(spec);
  const bool only_moves = spec.loads.size() == 1 && spec.steps.empty() && spec.stores.size() == 1;
  if (!only_moves || MayOverlap(spec.loads[0].slot, spec.stores[0].slot)) return region;
  // A view goes straight to its result, in blocks that are tall enough for a transposition.
  const RegionSpec::Load& load = spec.loads[0];
  return MakeStridedCopy(load.slot, Strided(spec.shape, load.layout, load.dtype, load.slot), spec.stores[0].slot);
}

}  // namespace haft
