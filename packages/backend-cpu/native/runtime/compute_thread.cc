#include "runtime/compute_thread.h"

#include <omp.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "base/platform.h"

namespace haft {
namespace {

constexpr long kMaxTeamSize = 256;

int ChooseTeamSize() {
  const long requested = std::strtol(platform::EnvironmentVariable("HAFT_NUM_THREADS").c_str(), nullptr, 10);
  return static_cast<int>(std::min<long>(requested > 0 ? requested : platform::UsableCores(), kMaxTeamSize));
}

// Both sides sleep rather than spin: a waiting caller would take a core from the team.
class ComputeThread {
 public:
  // Never destroyed. Its thread sleeps through the exit of the process, and does not hold it up.
  static ComputeThread& Instance() {
    static auto* const instance = new ComputeThread();
    return *instance;
  }

  void Run(FunctionRef<> work) {
    Job job{work, nullptr, false};
    std::unique_lock lock(mutex_);
    queue_.push_back(&job);
    lock.unlock();
    submitted_.notify_one();
    lock.lock();
    finished_.wait(lock, [&] { return job.is_done; });
    if (job.failure) std::rethrow_exception(job.failure);
  }

 private:
  struct Job {
    FunctionRef<> work;
    std::exception_ptr failure;
    bool is_done;
  };

  ComputeThread() {
    std::thread([this] { Serve(); }).detach();
  }

  [[noreturn]] void Serve() {
    platform::NameThisThread("haft-compute");
    const platform::FlushDenormals flush;
    omp_set_dynamic(0);
    omp_set_num_threads(TeamSize());
    while (true) {
      Job& job = NextJob();
      try {
        job.work();
      } catch (...) {
        job.failure = std::current_exception();
      }
      Finish(job);
    }
  }

  Job& NextJob() {
    std::unique_lock lock(mutex_);
    submitted_.wait(lock, [&] { return !queue_.empty(); });
    Job* job = queue_.front();
    queue_.pop_front();
    return *job;
  }

  void Finish(Job& job) {
    std::unique_lock lock(mutex_);
    job.is_done = true;
    lock.unlock();
    finished_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable submitted_;
  std::condition_variable finished_;
  std::deque<Job*> queue_;
};

}  // namespace

int TeamSize() {
  static const int size = ChooseTeamSize();
  return size;
}

void RunOnComputeThread(FunctionRef<> work) {
  ComputeThread::Instance().Run(work);
}

}  // namespace haft
