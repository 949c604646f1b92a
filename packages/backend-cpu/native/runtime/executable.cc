#include "runtime/executable.h"

#include <algorithm>
#include <chrono>

#include "base/platform.h"
#include "runtime/compute_thread.h"
#include "runtime/kept_forms.h"
#include "runtime/team.h"

namespace haft {
namespace {

// Waking the compute thread and its team, and being woken in turn, is repaid from about this much parallel work.
constexpr double kHandOffNanos = 120000;
constexpr double kBriefNanos = 50000;
// A cautious rate for a kernel that gives no estimate because it cannot be spread over threads.
constexpr double kSerialNanosPerByte = 5;
constexpr int64_t kBytesPerKernel = 2 * kKiB;

// What an executing thread keeps between runs, so that a run allocates only its outputs.
struct ThreadMemory {
  // The plan's arena, then the workspace, then each thread's scratch. It grows to the largest need so far.
  Storage arena;
  std::vector<std::byte*> bases;
  std::vector<Storage> outputs;
};

// Inlined, every use of the result would look the address up again.
[[gnu::noinline]] ThreadMemory& ThisThreadMemory() {
  static thread_local ThreadMemory memory;
  return memory;
}

// Drops a run's references to its outputs, however the run ends.
class OutputScope {
 public:
  explicit OutputScope(std::vector<Storage>& outputs) : outputs_(outputs) {}
  ~OutputScope() { outputs_.clear(); }
  OutputScope(const OutputScope&) = delete;
  OutputScope& operator=(const OutputScope&) = delete;

 private:
  std::vector<Storage>& outputs_;
};

double ExpectedNanos(const KernelSpec& spec, const Needs& needs) {
  if (needs.nanos > 0) return needs.nanos;
  double nanos = Nanos(spec.result.slot.bytes, kSerialNanosPerByte);
  for (const Tensor& operand : spec.operands) nanos += Nanos(operand.slot.bytes, kSerialNanosPerByte);
  return nanos;
}

}  // namespace

Executable::Executable(Plan plan, std::vector<Storage> constants)
    : memory_(std::move(plan.memory)), constants_(std::move(constants)) {
  memory_.arena_bytes = RoundUp(memory_.arena_bytes, kAlignment);
  last_results_.resize(memory_.outputs.size());
  for (size_t i = 0; i < result_count(); i++) {
    const size_t base = memory_.results[i];
    if (base >= memory_.first_output() && base < memory_.first_constant())
      last_results_[base - memory_.first_output()] = i;
  }

  double parallel_nanos = 0;
  double total_nanos = 0;
  for (const KernelSpec& spec : plan.kernels) {
    kernels_.push_back(MakeKernel(spec));
    const Needs& needs = kernels_.back()->needs();
    workspace_bytes_ = std::max(workspace_bytes_, RoundUp(needs.workspace_bytes, kAlignment));
    scratch_bytes_ = std::max(scratch_bytes_, RoundUp(needs.scratch_bytes, kAlignment));
    if (needs.nanos >= kParallelNanos) parallel_nanos += needs.nanos;
    total_nanos += ExpectedNanos(spec, needs);
    uses_compute_thread_ = uses_compute_thread_ || needs.calls_onednn;
  }
  if (TeamSize() > 1 && parallel_nanos >= kHandOffNanos) uses_compute_thread_ = true;
  is_brief_ = !uses_compute_thread_ && total_nanos < kBriefNanos;
  CheckedProduct(scratch_bytes_, TeamSize());
}

int64_t Executable::Footprint() const {
  int64_t bytes = static_cast<int64_t>(kernels_.size() + 1) * kBytesPerKernel;
  for (const Storage& constant : constants_) bytes += constant.bytes();
  for (const auto& kernel : kernels_) bytes += kernel->needs().held_bytes;
  return bytes;
}

void Executable::Run(const Storage* const* inputs, Storage* results, double* kernel_nanos) const {
  std::vector<Storage>& outputs = ThisThreadMemory().outputs;
  const OutputScope scope(outputs);
  ClaimOutputs(inputs, outputs);
  if (uses_compute_thread_) {
    RunOnComputeThread([&] { Compute(inputs, outputs, TeamSize(), {kernel_nanos}); });
  } else {
    const platform::FlushDenormals flush;
    Compute(inputs, outputs, 1, {kernel_nanos});
  }
  TakeResults(inputs, outputs, results);
}

// One reference may be passed as two inputs, and the kernels expect the other to stay as it is.
bool Executable::CanDonate(const Storage* const* inputs, size_t donor) const {
  return inputs[donor]->IsSoleReference() && std::count(inputs, inputs + input_count(), inputs[donor]) == 1;
}

bool Executable::ClaimOutputs(const Storage* const* inputs, std::vector<Storage>& outputs) const {
  for (size_t i = 0; i < input_count(); i++) {
    Require(inputs[i]->bytes() == memory_.input_bytes[i], "inputs of the sizes that it compiled for");
  }
  bool takes_an_input = false;
  for (const MemoryPlan::Output& output : memory_.outputs) {
    const bool is_donated = output.donor && CanDonate(inputs, *output.donor);
    outputs.push_back(is_donated ? *inputs[*output.donor] : Storage::Allocate(output.bytes));
    takes_an_input = takes_an_input || is_donated;
  }
  return takes_an_input;
}

void Executable::Compute(const Storage* const* inputs, const std::vector<Storage>& outputs, int threads,
                         const Oversight& oversight) const {
  ThreadMemory& memory = ThisThreadMemory();
  Storage& arena = memory.arena;
  std::vector<std::byte*>& bases = memory.bases;
  const int64_t arena_bytes = memory_.arena_bytes + workspace_bytes_ + threads * scratch_bytes_;
  if (!arena || arena.bytes() < arena_bytes) {
    arena = Storage();
    arena = Storage::Allocate(arena_bytes);
  }

  bases.resize(memory_.first_constant() + constants_.size());
  std::byte** base = bases.data();
  *base++ = arena.data();
  for (size_t i = 0; i < input_count(); i++) *base++ = inputs[i]->data();
  for (const Storage& output : outputs) *base++ = output.data();
  for (const Storage& constant : constants_) *base++ = constant.data();

  std::byte* workspace = arena.data() + memory_.arena_bytes;
  Frame frame{bases.data(), workspace, workspace + workspace_bytes_, scratch_bytes_, threads};
  frame.inputs = inputs;
  frame.constants = constants_.data();
  // An output may be a donated input, whose bytes are about to change.
  for (const Storage& output : outputs) DropKeptForms(output.block());
  RunKernels(frame, oversight);
}

void Executable::TakeResults(const Storage* const* inputs, std::vector<Storage>& outputs, Storage* results) const {
  for (size_t i = 0; i < result_count(); i++) results[i] = TakeResult(i, inputs, outputs);
}

Storage Executable::TakeResult(size_t index, const Storage* const* inputs, std::vector<Storage>& outputs) const {
  const size_t base = memory_.results[index];
  if (base < memory_.first_output()) return *inputs[base - MemoryPlan::kFirstInput];
  if (base >= memory_.first_constant()) return constants_[base - memory_.first_constant()];
  const size_t output = base - memory_.first_output();
  if (last_results_[output] == index) return std::move(outputs[output]);
  return outputs[output];
}

// The team stands by for each stretch of kernels between those of oneDNN, which calls it together itself.
void Executable::RunKernels(const Frame& frame, const Oversight& oversight) const {
  if (frame.threads == 1) return RunStretch(frame, 0, kernels_.size(), oversight);
  for (size_t begin = 0, end = 0; begin < kernels_.size(); begin = end) {
    bool is_parallel = false;
    for (; end < kernels_.size() && !kernels_[end]->needs().calls_onednn; end++) {
      is_parallel = is_parallel || kernels_[end]->needs().nanos >= kParallelNanos;
    }
    end = std::max(end, begin + 1);
    if (is_parallel) {
      Team::Convene(frame, [&](const Frame& with_team) { RunStretch(with_team, begin, end, oversight); });
    } else {
      RunStretch(frame, begin, end, oversight);
    }
  }
}

void Executable::RunStretch(const Frame& frame, size_t begin, size_t end, const Oversight& oversight) const {
  using Clock = std::chrono::steady_clock;
  for (size_t i = begin; i < end; i++) {
    if (oversight.kernel_nanos == nullptr) {
      kernels_[i]->Run(frame);
    } else {
      const Clock::time_point start = Clock::now();
      kernels_[i]->Run(frame);
      oversight.kernel_nanos[i] = std::chrono::duration<double, std::nano>(Clock::now() - start).count();
    }
    if (oversight.stop != nullptr && *oversight.stop) throw Cancelled();
  }
}

}  // namespace haft
