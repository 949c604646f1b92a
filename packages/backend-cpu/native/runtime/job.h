// A run that is prepared on one thread and computed later, in its turn, on the compute thread.

#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/executable.h"

namespace haft {

class Job {
 public:
  struct Request {
    std::shared_ptr<const Executable> executable;
    // Borrowed for the call. The job takes references of its own.
    const Storage* const* inputs;
    // Earlier jobs that compute some of the inputs. If one of them fails, this one does not run.
    std::vector<std::shared_ptr<const Job>> after;
    // Called once, on any thread, when the job has ended.
    std::function<void()> on_end;
    bool is_timed = false;
  };

  // Fills `results` at once. Their bytes are undefined unless the job ends without a failure.
  static std::shared_ptr<Job> Submit(Request request, Storage* results);

  // Ends a job that has not started, and stops a running one after its current kernel. One that has begun to overwrite
  // its inputs runs on, so that they are never left half updated.
  void Cancel();
  bool HasEnded() const { return state_.load(std::memory_order_acquire) == State::kEnded; }
  void Wait() const;
  // Only once it has ended. Null if it succeeded.
  const std::exception_ptr& failure() const { return failure_; }
  // Only once a timed job has succeeded.
  const std::vector<double>& kernel_nanos() const { return kernel_nanos_; }
  std::chrono::steady_clock::time_point start() const { return start_; }

 private:
  enum class State { kWaiting, kTaken, kEnded };

  // What the job keeps alive until it ends.
  struct Holdings {
    std::shared_ptr<const Executable> executable;
    std::vector<Storage> inputs;
    std::vector<Storage> outputs;
    std::vector<std::shared_ptr<const Job>> after;
  };

  // Whoever takes the job, to run it or to cancel it, is the one who ends it.
  bool Take();
  void Compute();
  void End(std::exception_ptr failure);

  Holdings held_;
  bool overwrites_inputs_ = false;
  std::function<void()> on_end_;
  std::exception_ptr failure_;
  std::vector<double> kernel_nanos_;
  std::chrono::steady_clock::time_point start_;
  std::atomic<State> state_{State::kWaiting};
  std::atomic<bool> is_cancelled_{false};
  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
};

}  // namespace haft
