// Uses the executor from several threads at once, as workers and the compute thread do. `npm run test:tsan` runs it.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "runtime/compute_thread.h"
#include "runtime/job.h"

namespace haft {
namespace {

constexpr int64_t kCount = 4096;
constexpr int64_t kBytes = kCount * sizeof(float);
constexpr int kThreads = 4;
constexpr int kRounds = 400;

using SharedExecutable = std::shared_ptr<const Executable>;

void Expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "Expected %s.\n", what);
  std::abort();
}

// x + y. The result takes the place of x if `donates`.
SharedExecutable Adder(bool donates) {
  const Slot x{1, 1, 0, kBytes};
  const Slot y{2, 2, 0, kBytes};
  const Slot sum{3, donates ? x.base : 3, 0, kBytes};
  const Layout dense{0, {1}};
  KernelSpec kernel;
  kernel.region = RegionSpec{{kCount},
                             {{x, DType::kFloat32, dense}, {y, DType::kFloat32, dense}},
                             {{Primitive::kAdd, DType::kFloat32, {0, 1}}},
                             {{sum, 2}}};
  Plan plan;
  plan.memory.input_bytes = {kBytes, kBytes};
  plan.memory.outputs = {{kBytes, donates ? std::optional<size_t>(0) : std::nullopt}};
  plan.memory.results = {sum.base};
  plan.kernels = {kernel};
  return std::make_shared<const Executable>(std::move(plan), std::vector<Storage>());
}

Storage Filled(float value) {
  Storage storage = Storage::Allocate(kBytes);
  std::fill_n(reinterpret_cast<float*>(storage.data()), kCount, value);
  return storage;
}

bool IsFilledWith(const Storage& storage, float value) {
  const auto* elements = reinterpret_cast<const float*>(storage.data());
  return std::count(elements, elements + kCount, value) == kCount;
}

std::string OutcomeOf(const Job& job) {
  job.Wait();
  try {
    if (job.failure()) std::rethrow_exception(job.failure());
    return "OK";
  } catch (const Error& error) {
    return error.code();
  }
}

struct Pending {
  Storage value;
  std::shared_ptr<Job> job;
};

Pending Add(const SharedExecutable& adder, const Pending& x, const Storage& y, std::function<void()> on_end = {}) {
  const Storage* const inputs[] = {&x.value, &y};
  Job::Request request{adder, inputs, {}, std::move(on_end)};
  if (x.job) request.after.push_back(x.job);
  Pending sum;
  sum.job = Job::Submit(std::move(request), &sum.value);
  return sum;
}

template <class Body>
void OnSeveralThreads(const Body& body) {
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int index = 0; index < kThreads; index++) threads.emplace_back(body, index);
  for (std::thread& thread : threads) thread.join();
}

void ChainsKeepTheirInputsAlive() {
  const Storage one = Filled(1);
  OnSeveralThreads([&](int /*index*/) {
    Pending total{Filled(0), nullptr};
    for (int round = 0; round < kRounds; round++) total = Add(Adder(false), total, one);
    Expect(OutcomeOf(*total.job) == "OK" && IsFilledWith(total.value, kRounds), "the sum of a chain");
  });
}

void BlockingRunsMixWithJobs() {
  const SharedExecutable adder = Adder(true);
  const Storage one = Filled(1);
  OnSeveralThreads([&](int /*index*/) {
    Pending total{Filled(0), nullptr};
    for (int round = 0; round < kRounds; round++) {
      total = Add(adder, total, one);
      total.job->Wait();
      const Storage* const inputs[] = {&total.value, &one};
      Storage sum;
      RunOnComputeThread([&] { adder->Run(inputs, &sum); });
      total.value = std::move(sum);
    }
    Expect(IsFilledWith(total.value, 2 * kRounds), "the sum of both kinds of run");
  });
}

void CancelledUpdatesHappenWhollyOrNotAtAll() {
  const SharedExecutable adder = Adder(true);
  const Storage one = Filled(1);
  OnSeveralThreads([&](int index) {
    std::minstd_rand random(index + 1);
    const Pending variable{Filled(0), nullptr};
    float updates = 0;
    for (int round = 0; round < kRounds; round++) {
      const Pending update = Add(adder, variable, one);
      Expect(update.value.data() == variable.value.data(), "an update in place");
      if (random() % 2 == 0) std::this_thread::yield();
      update.job->Cancel();
      if (OutcomeOf(*update.job) == "OK") updates++;
      Expect(IsFilledWith(variable.value, updates), "a variable to hold the updates that succeeded");
    }
  });
}

void CancellationSpreadsAndEveryJobEndsOnce() {
  const SharedExecutable adder = Adder(false);
  const Storage one = Filled(1);
  const auto ends = std::make_shared<std::atomic<int>>(0);
  for (int round = 0; round < kRounds; round++) {
    const Pending first = Add(adder, {Filled(0), nullptr}, one, [ends] { ++*ends; });
    std::thread canceller([&] { first.job->Cancel(); });
    const Pending second = Add(adder, first, one, [ends] { ++*ends; });
    if (OutcomeOf(*first.job) == "OK") {
      Expect(OutcomeOf(*second.job) == "OK" && IsFilledWith(second.value, 2), "a job after a good one to run");
    } else {
      Expect(OutcomeOf(*second.job) == "ABORTED", "a job after a cancelled one not to run");
    }
    canceller.join();
  }
  RunOnComputeThread([] {});
  Expect(*ends == 2 * kRounds, "one call for the end of each job");
}

}  // namespace
}  // namespace haft

int main() try {
  haft::ChainsKeepTheirInputsAlive();
  haft::BlockingRunsMixWithJobs();
  haft::CancelledUpdatesHappenWhollyOrNotAtAll();
  haft::CancellationSpreadsAndEveryJobEndsOnce();
  std::puts("The executor's tests passed.");
  return 0;
} catch (...) {
  std::fputs("A test threw an exception.\n", stderr);
  return 1;
}
