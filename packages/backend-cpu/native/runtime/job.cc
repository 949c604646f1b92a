#include "runtime/job.h"

#include "base/error.h"
#include "runtime/compute_thread.h"

namespace haft {

std::shared_ptr<Job> Job::Submit(Request request, Storage* results) {
  const Executable& executable = *request.executable;
  auto job = std::make_shared<Job>();
  Holdings& held = job->held_;
  // Before the job takes its references, which would rule out every donation.
  job->overwrites_inputs_ = executable.ClaimOutputs(request.inputs, held.outputs);
  for (size_t i = 0; i < executable.input_count(); i++) held.inputs.push_back(*request.inputs[i]);
  std::vector<Storage> outputs = held.outputs;
  executable.TakeResults(request.inputs, outputs, results);
  if (request.is_timed) job->kernel_nanos_.resize(executable.kernel_count());
  held.executable = std::move(request.executable);
  held.after = std::move(request.after);
  job->on_end_ = std::move(request.on_end);

  SubmitToComputeThread([job] {
    if (!job->Take()) return;
    std::exception_ptr failure;
    try {
      job->Compute();
    } catch (...) {
      failure = std::current_exception();
    }
    job->End(std::move(failure));
  });
  return job;
}

void Job::Cancel() {
  is_cancelled_ = true;
  if (Take()) End(std::make_exception_ptr(Cancelled()));
}

void Job::Wait() const {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return HasEnded(); });
}

bool Job::Take() {
  State expected = State::kWaiting;
  return state_.compare_exchange_strong(expected, State::kTaken);
}

void Job::Compute() {
  for (const auto& earlier : held_.after) {
    // It has had its turn, but another thread may be in the middle of cancelling it.
    earlier->Wait();
    if (earlier->failure()) throw Error("ABORTED", "one of its inputs could not be computed.");
  }
  std::vector<const Storage*> inputs;
  inputs.reserve(held_.inputs.size());
  for (const Storage& input : held_.inputs) inputs.push_back(&input);
  const std::atomic<bool>* stop = overwrites_inputs_ ? nullptr : &is_cancelled_;
  double* kernel_nanos = kernel_nanos_.empty() ? nullptr : kernel_nanos_.data();
  start_ = std::chrono::steady_clock::now();
  held_.executable->Compute(inputs.data(), held_.outputs, TeamSize(), {kernel_nanos, stop});
}

void Job::End(std::exception_ptr failure) {
  // First, so that whoever sees the end finds the buffers unshared, and may let the process exit.
  held_ = Holdings();
  const std::function<void()> on_end = std::move(on_end_);
  std::unique_lock lock(mutex_);
  failure_ = std::move(failure);
  state_.store(State::kEnded, std::memory_order_release);
  lock.unlock();
  ended_.notify_all();
  if (on_end) on_end();
}

}  // namespace haft
