// Gives JavaScript the communicator, which lives on a thread of its own. src/addon.ts describes each function.
// MPI starts once in a process, so the state is global, and only the main thread may use it.

#include <napi.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "communicator.h"

namespace haft::mpi {
namespace {

using Work = std::function<void()>;

// Runs work in order. It is never destroyed, and does not hold up the exit of the process.
class MpiThread {
 public:
  MpiThread() {
    std::thread([this] { Serve(); }).detach();
  }

  void Submit(Work work) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(work));
    submitted_.notify_one();
  }

 private:
  [[noreturn]] void Serve() {
    while (true) {
      std::unique_lock lock(mutex_);
      submitted_.wait(lock, [&] { return !queue_.empty(); });
      const Work work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      work();
    }
  }

  std::mutex mutex_;
  std::condition_variable submitted_;
  std::deque<Work> queue_;
};

struct Session {
  MpiThread thread;
  Napi::ThreadSafeFunction to_event_loop;
  // Set by the MPI thread, before `is_ready` is by the event loop.
  std::optional<Communicator> communicator;
  bool is_ready = false;
  int pending = 0;
};

Session* session = nullptr;

struct Job {
  Napi::Promise::Deferred outcome;
  // Keeps the bytes alive while MPI works on them.
  Napi::Reference<Napi::Value> buffer;
  std::optional<std::string> failure;
};

void Settle(Napi::Env env, Napi::Function /*unused*/, Job* finished) {
  const std::unique_ptr<Job> job(finished);
  if (--session->pending == 0) session->to_event_loop.Unref(env);
  session->is_ready = session->communicator.has_value();
  if (job->failure.has_value()) {
    job->outcome.Reject(Napi::Error::New(env, job->failure.value_or("")).Value());
  } else {
    job->outcome.Resolve(env.Undefined());
  }
}

Napi::Value Submit(const Napi::Value& buffer, Work work) {
  const Napi::Env env = buffer.Env();
  auto* job = new Job{Napi::Promise::Deferred::New(env), {}, std::nullopt};
  if (buffer.IsObject()) job->buffer = Napi::Persistent(buffer);
  const Napi::Promise promise = job->outcome.Promise();
  if (session->pending++ == 0) session->to_event_loop.Ref(env);
  session->thread.Submit([job, work = std::move(work)] {
    try {
      work();
    } catch (const std::exception& error) {
      job->failure = error.what();
    }
    session->to_event_loop.NonBlockingCall(job, Settle);
  });
  return promise;
}

Communicator& Running(Napi::Env env) {
  if (session == nullptr || !session->is_ready || !session->communicator.has_value()) {
    throw Napi::Error::New(env, "MPI is not running");
  }
  return *session->communicator;
}

Bytes BytesOf(const Napi::Value& value) {
  if (!value.IsTypedArray() || value.As<Napi::TypedArray>().TypedArrayType() != napi_uint8_array) {
    throw Napi::Error::New(value.Env(), "expected a Uint8Array");
  }
  auto array = value.As<Napi::Uint8Array>();
  return {array.Data(), array.ByteLength()};
}

Napi::Value Start(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  const std::string library = info[0].As<Napi::String>();
  if (session != nullptr) throw Napi::Error::New(env, "MPI has already been started in this process");
  session = new Session();
  const auto nothing = Napi::Function::New(env, [](const Napi::CallbackInfo&) {});
  session->to_event_loop = Napi::ThreadSafeFunction::New(env, nothing, "haft-mpi", 0, 1);
  return Submit(env.Undefined(), [library] { session->communicator.emplace(library); });
}

Napi::Value Rank(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), Running(info.Env()).rank());
}

Napi::Value Size(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), Running(info.Env()).size());
}

Work AllReduceWork(const Napi::CallbackInfo& info) {
  Communicator& all = Running(info.Env());
  const Bytes bytes = BytesOf(info[0]);
  const std::string dtype = info[1].As<Napi::String>();
  const std::string op = info[2].As<Napi::String>();
  return [&all, bytes, dtype, op] { all.AllReduce(bytes, FindReduction(dtype, op)); };
}

Napi::Value AllReduce(const Napi::CallbackInfo& info) {
  return Submit(info[0], AllReduceWork(info));
}

Napi::Value Broadcast(const Napi::CallbackInfo& info) {
  Communicator& all = Running(info.Env());
  const int root = info[1].As<Napi::Number>();
  return Submit(info[0], [&all, bytes = BytesOf(info[0]), root] { all.Broadcast(bytes, root); });
}

Napi::Value AllGather(const Napi::CallbackInfo& info) {
  Communicator& all = Running(info.Env());
  return Submit(info[0], [&all, bytes = BytesOf(info[0])] { all.AllGather(bytes); });
}

void Finalize(const Napi::CallbackInfo& info) {
  Communicator& all = Running(info.Env());
  const Work last_reduction = info.Length() > 0 ? AllReduceWork(info) : Work();
  const auto task = std::make_shared<std::packaged_task<void()>>([&] {
    if (last_reduction) last_reduction();
    all.Finalize();
  });
  std::future<void> outcome = task->get_future();
  session->is_ready = false;
  session->thread.Submit([task] { (*task)(); });
  try {
    outcome.get();
  } catch (const std::exception& error) {
    throw Napi::Error::New(info.Env(), error.what());
  }
}

void Halt(const Napi::CallbackInfo& info) {
  Running(info.Env()).Halt();
  session->is_ready = false;
}

// It equals INTERFACE_VERSION in src/addon.ts.
constexpr int kInterfaceVersion = 1;

Napi::Object Initialize(Napi::Env env, Napi::Object exports) {
  exports.Set("interfaceVersion", kInterfaceVersion);
  exports.Set("start", Napi::Function::New<Start>(env));
  exports.Set("rank", Napi::Function::New<Rank>(env));
  exports.Set("size", Napi::Function::New<Size>(env));
  exports.Set("allReduce", Napi::Function::New<AllReduce>(env));
  exports.Set("broadcast", Napi::Function::New<Broadcast>(env));
  exports.Set("allGather", Napi::Function::New<AllGather>(env));
  exports.Set("finalize", Napi::Function::New<Finalize>(env));
  exports.Set("halt", Napi::Function::New<Halt>(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(haft_mpi, Initialize)

}  // namespace haft::mpi
