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

  void Submit(std::function<void()> work) {
    std::unique_lock lock(mutex_);
    queue_.push_back(std::move(work));
    lock.unlock();
    submitted_.notify_one();
  }

  void Run(FunctionRef<> work) {
    Call call{work, nullptr, false};
    Submit([this, &call] { Answer(call); });
    std::unique_lock lock(mutex_);
    answered_.wait(lock, [&] { return call.is_done; });
    if (call.failure) std::rethrow_exception(call.failure);
  }

 private:
  struct Call {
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
    while (true) NextWork()();
  }

  std::function<void()> NextWork() {
    std::unique_lock lock(mutex_);
    submitted_.wait(lock, [&] { return !queue_.empty(); });
    std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    return work;
  }

  void Answer(Call& call) {
    try {
      call.work();
    } catch (...) {
      call.failure = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    call.is_done = true;
    lock.unlock();
    answered_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable submitted_;
  std::condition_variable answered_;
  std::deque<std::function<void()>> queue_;
};

}  // namespace

int TeamSize() {
  static const int size = ChooseTeamSize();
  return size;
}

void SubmitToComputeThread(std::function<void()> work) {
  ComputeThread::Instance().Submit(std::move(work));
}

void RunOnComputeThread(FunctionRef<> work) {
  ComputeThread::Instance().Run(work);
}

}  // namespace haft
