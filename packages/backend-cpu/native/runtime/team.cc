#include "runtime/team.h"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <thread>

#include "base/platform.h"

namespace haft {
namespace {

constexpr double kLeastChunkNanos = 3000;
constexpr int64_t kChunksPerThread = 16;

// Spins for about as long as the last chunk of a loop takes. After that it offers its core, perhaps to the thread that
// it waits for, and in a very long wait it sleeps.
template <class Condition>
void WaitUntil(Condition is_over) {
  using Clock = std::chrono::steady_clock;
  using std::chrono::microseconds;
  if (is_over()) return;
  const Clock::time_point start = Clock::now();
  while (!is_over()) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < microseconds(250)) {
      platform::PauseInSpin();
    } else if (waited < microseconds(2000)) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(microseconds(50));
    }
  }
}

}  // namespace

void Team::Convene(const Frame& frame, FunctionRef<const Frame&> lead) {
  Team team(frame);
  Frame with_team = frame;
  with_team.team = &team;
  std::exception_ptr failure;
#pragma omp parallel num_threads(frame.threads)
  if (omp_get_thread_num() > 0) {
    team.Assist(omp_get_thread_num());
  } else {
    try {
      lead(with_team);
    } catch (...) {
      failure = std::current_exception();
    }
    team.is_dismissed_ = true;
  }
  if (failure) std::rethrow_exception(failure);
}

void Team::Share(int64_t items, double nanos, RangeBody body) {
  const int threads = frame_.threads;
  for (int thread = 0; thread < threads; thread++) {
    portions_[thread].next.store(CeilDiv(items * thread, threads), std::memory_order_relaxed);
    portions_[thread].end = CeilDiv(items * (thread + 1), threads);
  }
  const auto least = static_cast<int64_t>(static_cast<double>(items) * kLeastChunkNanos / nanos);
  chunk_ = std::max({int64_t{1}, least, items / (threads * kChunksPerThread)});
  body_ = &body;
  phase_++;
  Work(0);
  phase_++;
  WaitUntil([&] { return busy_assistants_ == 0; });
  body_ = nullptr;
}

void Team::Assist(int thread) {
  uint64_t finished = 0;
  while (!is_dismissed_) {
    uint64_t phase = 0;
    WaitUntil([&] {
      phase = phase_;
      return (phase % 2 == 1 && phase != finished) || is_dismissed_;
    });
    // Either the leader sees this thread as busy, or this thread sees that the loop has closed.
    busy_assistants_++;
    if (phase % 2 == 1 && phase_ == phase) Work(thread);
    busy_assistants_--;
    finished = phase;
  }
}

// A thread works through its own portion, which its cache may still hold from the kernel before, and then the others.
void Team::Work(int thread) {
  std::byte* scratch = frame_.scratch + thread * frame_.scratch_stride;
  for (int turn = 0; turn < frame_.threads; turn++) {
    Portion& portion = portions_[(thread + turn) % frame_.threads];
    while (portion.next.load(std::memory_order_relaxed) < portion.end) {
      const int64_t begin = portion.next.fetch_add(chunk_, std::memory_order_relaxed);
      if (begin < portion.end) (*body_)(begin, std::min(begin + chunk_, portion.end), scratch);
      // The team takes every core, so the event loop may be waiting for this one.
      platform::LetOverdueThreadsRun();
    }
  }
}

void RunOnTeam(const Frame& frame, int64_t items, double nanos, RangeBody body) {
  if (frame.team != nullptr) return frame.team->Share(items, nanos, body);
  Team::Convene(frame, [&](const Frame& with_team) { with_team.team->Share(items, nanos, body); });
}

}  // namespace haft
