// A compiled schedule. It never changes, so any thread may run it.

#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "kernels/kernel.h"
#include "runtime/plan.h"
#include "runtime/storage.h"

namespace haft {

// What the caller of a run wants besides its results.
struct Oversight {
  // Receives the time that each kernel took.
  double* kernel_nanos = nullptr;
  // Once this is set, the run throws Cancelled after its current kernel.
  const std::atomic<bool>* stop = nullptr;
};

class Executable {
 public:
  Executable(Plan plan, std::vector<Storage> constants);

  size_t input_count() const { return memory_.input_bytes.size(); }
  size_t result_count() const { return memory_.results.size(); }
  size_t kernel_count() const { return kernels_.size(); }

  // Whether a run is over sooner than it could be handed to the compute thread.
  bool is_brief() const { return is_brief_; }

  // Roughly the memory that it keeps alive.
  int64_t Footprint() const;

  // Borrows `input_count()` inputs and fills `result_count()` results. All memory is claimed before the first kernel
  // starts. If `kernel_nanos` is given, it receives the time that each kernel took.
  void Run(const Storage* const* inputs, Storage* results, double* kernel_nanos = nullptr) const;

  // The three parts of `Run`, for a run that is queued. The first says whether an output took an input's storage.
  bool ClaimOutputs(const Storage* const* inputs, std::vector<Storage>& outputs) const;
  void Compute(const Storage* const* inputs, const std::vector<Storage>& outputs, int threads,
               const Oversight& oversight) const;
  void TakeResults(const Storage* const* inputs, std::vector<Storage>& outputs, Storage* results) const;

 private:
  bool CanDonate(const Storage* const* inputs, size_t donor) const;
  Storage TakeResult(size_t index, const Storage* const* inputs, std::vector<Storage>& outputs) const;
  void RunKernels(const Frame& frame, const Oversight& oversight) const;
  void RunStretch(const Frame& frame, size_t begin, size_t end, const Oversight& oversight) const;

  MemoryPlan memory_;
  std::vector<Storage> constants_;
  // For each output, the last result that refers to it. That one can take the run's own reference.
  std::vector<size_t> last_results_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  int64_t workspace_bytes_ = 0;
  int64_t scratch_bytes_ = 0;
  bool uses_compute_thread_ = false;
  bool is_brief_ = false;
};

}  // namespace haft
