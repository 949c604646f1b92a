// The Node-API face of the executor. src/addon.ts gives each function's contract.

#include <napi.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <memory>
#include <new>
#include <unordered_set>
#include <vector>

#include "base/platform.h"
#include "binding/doorbell.h"
#include "binding/handle_table.h"
#include "kernels/onednn.h"
#include "runtime/compute_thread.h"
#include "runtime/decode.h"
#include "runtime/executable.h"
#include "runtime/job.h"
#include "runtime/kept_forms.h"
#include "simd/target.h"

namespace haft {
namespace {

// The state of one Node environment: the main thread's, or a worker's.
struct Environment {
  explicit Environment(napi_env env) : buffers(env), executables(env), jobs(env) {}

  // Repeats `work` once if it runs out of memory that dropped handles were holding.
  template <class Work>
  auto Reclaiming(Work work) {
    try {
      return work();
    } catch (const OutOfMemory&) {
      const bool freed_buffers = buffers.Sweep();
      const bool freed_executables = executables.Sweep();
      if (!freed_buffers && !freed_executables) throw;
      return work();
    }
  }

  // No kernel may be running when the process exits, as the libraries' static objects are destroyed then.
  void StopJobs() const {
    jobs.ForEach([](const std::shared_ptr<Job>& job) { job->Cancel(); });
    jobs.ForEach([](const std::shared_ptr<Job>& job) { job->Wait(); });
  }

  HandleTable<Storage> buffers;
  HandleTable<std::shared_ptr<const Executable>> executables;
  HandleTable<std::shared_ptr<Job>> jobs;
  const std::shared_ptr<Doorbell> doorbell = std::make_shared<Doorbell>();
  // Reused by every run.
  std::vector<const Storage*> inputs;
  std::vector<Storage> results;
};

template <class T>
struct Elements {
  T* data;
  size_t count;
};

// Valid until JavaScript next runs. A detached array has no elements.
template <class T>
Elements<T> ElementsOf(const Napi::Value& array, napi_typedarray_type expected) {
  napi_typedarray_type type = napi_int8_array;
  size_t count = 0;
  void* data = nullptr;
  const napi_status status = napi_get_typedarray_info(array.Env(), array, &type, &count, &data, nullptr, nullptr);
  Require(status == napi_ok && type == expected, "a typed array of the right kind");
  return {static_cast<T*>(data), count};
}

int32_t IdOf(const Napi::Value& value) {
  int32_t id = 0;
  Require(napi_get_value_int32(value.Env(), value, &id) == napi_ok, "a number as an id");
  return id;
}

int64_t ByteCountOf(const Napi::Value& value) {
  int64_t count = 0;
  Require(napi_get_value_int64(value.Env(), value, &count) == napi_ok && count >= 0, "a number of bytes");
  return count;
}

Napi::Object OwnerOf(const Napi::Value& value) {
  Require(value.IsObject(), "an object as an owner");
  return value.As<Napi::Object>();
}

Storage CopyIn(Environment& environment, const Napi::Value& array) {
  const auto bytes = ElementsOf<uint8_t>(array, napi_uint8_array);
  Storage storage = environment.Reclaiming([&] { return Storage::Allocate(static_cast<int64_t>(bytes.count)); });
  if (bytes.count > 0) std::memcpy(storage.data(), bytes.data, bytes.count);
  return storage;
}

Napi::Value Upload(Environment& environment, const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), environment.buffers.Add(CopyIn(environment, info[0])));
}

Napi::Value Allocate(Environment& environment, const Napi::CallbackInfo& info) {
  const int64_t bytes = ByteCountOf(info[0]);
  // These are filled from files, on the event loop. Most are weights, of which kernels read a packed copy.
  Storage storage = environment.Reclaiming([&] { return Storage::Allocate(bytes, platform::Pages::kSmall); });
  return Napi::Number::New(info.Env(), environment.buffers.Add(std::move(storage)));
}

Napi::Value Write(Environment& environment, const Napi::CallbackInfo& info) {
  const Storage& storage = environment.buffers.Get(IdOf(info[0]));
  const int64_t offset = ByteCountOf(info[1]);
  const auto bytes = ElementsOf<uint8_t>(info[2], napi_uint8_array);
  Require(storage.IsSoleReference(), "a buffer that is not shared");
  Require(static_cast<int64_t>(bytes.count) <= storage.bytes() - offset, "a write to lie inside its buffer");
  if (bytes.count > 0) std::memcpy(storage.data() + offset, bytes.data, bytes.count);
  return {};
}

Napi::Value Download(Environment& environment, const Napi::CallbackInfo& info) {
  const Storage& storage = environment.buffers.Get(IdOf(info[0]));
  const auto bytes = ElementsOf<uint8_t>(info[1], napi_uint8_array);
  Require(static_cast<int64_t>(bytes.count) == storage.bytes(), "a buffer to be read as a type of its size");
  if (bytes.count > 0) std::memcpy(bytes.data, storage.data(), bytes.count);
  return {};
}

Napi::Value Share(Environment& environment, const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), environment.buffers.Add(environment.buffers.Get(IdOf(info[0]))));
}

Napi::Value Release(Environment& environment, const Napi::CallbackInfo& info) {
  environment.buffers.Remove(IdOf(info[0]));
  return {};
}

Napi::Value ReleaseWith(Environment& environment, const Napi::CallbackInfo& info) {
  const int32_t id = IdOf(info[0]);
  environment.buffers.RemoveWith(id, OwnerOf(info[1]), environment.buffers.Get(id).bytes());
  return {};
}

Napi::Value Compile(Environment& environment, const Napi::CallbackInfo& info) {
  const Napi::Object owner = OwnerOf(info[2]);
  Require(info[1].IsArray(), "an array of constants");
  const auto arrays = info[1].As<Napi::Array>();
  std::vector<Storage> constants;
  for (uint32_t i = 0; i < arrays.Length(); i++) constants.push_back(CopyIn(environment, arrays.Get(i)));

  // Only now, as a getter on the array could have detached the words.
  const auto words = ElementsOf<double>(info[0], napi_float64_array);
  Plan plan = DecodePlan(words.data, words.count, constants);
  const auto executable = std::make_shared<const Executable>(std::move(plan), std::move(constants));
  const int32_t id = environment.executables.Add(executable);
  environment.executables.RemoveWith(id, owner, executable->Footprint());
  return Napi::Number::New(info.Env(), id);
}

Napi::Value Dispose(Environment& environment, const Napi::CallbackInfo& info) {
  environment.executables.Remove(IdOf(info[0]));
  return {};
}

Napi::Value IsBrief(Environment& environment, const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), environment.executables.Get(IdOf(info[0]))->is_brief());
}

// Calls `start` with a command's executable, inputs and room for results, and writes the results' ids into the command.
template <class Start>
void Obey(Environment& environment, const Napi::Value& array, Start start) {
  const auto command = ElementsOf<int32_t>(array, napi_int32_array);
  Require(command.count > 0, "an executable to run");
  environment.Reclaiming([&] {
    const std::shared_ptr<const Executable>& executable = environment.executables.Get(command.data[0]);
    const size_t input_count = executable->input_count();
    const size_t result_count = executable->result_count();
    Require(command.count > input_count && command.count > result_count, "room for every input and result");
    int32_t* ids = command.data + 1;
    environment.inputs.resize(input_count);
    environment.results.resize(result_count);
    for (size_t i = 0; i < input_count; i++) environment.inputs[i] = &environment.buffers.Get(ids[i]);
    start(executable, environment.inputs.data(), environment.results.data());
    for (size_t i = 0; i < result_count; i++) ids[i] = environment.buffers.Add(std::move(environment.results[i]));
  });
}

Napi::Value Run(Environment& environment, const Napi::CallbackInfo& info) {
  Obey(environment, info[0], [&](const auto& executable, const Storage* const* inputs, Storage* results) {
    if (info.Length() == 1) return executable->Run(inputs, results);
    const auto times = ElementsOf<double>(info[1], napi_float64_array);
    Require(times.count == executable->kernel_count(), "room for each kernel's time");
    executable->Run(inputs, results, times.data);
  });
  return {};
}

Napi::Value Listen(Environment& environment, const Napi::CallbackInfo& info) {
  Require(info[0].IsFunction(), "a function as a listener");
  environment.doorbell->Install(info[0].As<Napi::Function>());
  // Hooks run last to first, so this one runs before Node destroys what the doorbell rings.
  info.Env().AddCleanupHook([doorbell = environment.doorbell] { doorbell->Disconnect(); });
  return {};
}

Napi::Value KeepAlive(Environment& environment, const Napi::CallbackInfo& info) {
  environment.doorbell->Expect(info.Env(), info[0].ToBoolean());
  return {};
}

Napi::Value Enqueue(Environment& environment, const Napi::CallbackInfo& info) {
  const auto earlier = ElementsOf<int32_t>(info[1], napi_int32_array);
  std::vector<std::shared_ptr<const Job>> after(earlier.count);
  for (size_t i = 0; i < earlier.count; i++) after[i] = environment.jobs.Get(earlier.data[i]);
  const auto ring = [doorbell = environment.doorbell] { doorbell->Ring(); };
  const bool is_timed = info[2].ToBoolean();
  int32_t id = 0;
  Obey(environment, info[0], [&](const auto& executable, const Storage* const* inputs, Storage* results) {
    id = environment.jobs.Add(Job::Submit({executable, inputs, after, ring, is_timed}, results));
  });
  return Napi::Number::New(info.Env(), id);
}

Napi::Value HasEnded(Environment& environment, const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), environment.jobs.Get(IdOf(info[0]))->HasEnded());
}

Napi::Value Finish(Environment& environment, const Napi::CallbackInfo& info) {
  const int32_t id = IdOf(info[0]);
  const std::shared_ptr<Job> job = environment.jobs.Get(id);
  job->Wait();
  environment.jobs.Remove(id);
  if (job->failure()) std::rethrow_exception(job->failure());
  if (info[1].IsUndefined()) return {};
  const auto times = ElementsOf<double>(info[1], napi_float64_array);
  Require(times.count == job->kernel_nanos().size(), "room for each kernel's time");
  std::copy(job->kernel_nanos().begin(), job->kernel_nanos().end(), times.data);
  const std::chrono::duration<double, std::milli> age = std::chrono::steady_clock::now() - job->start();
  return Napi::Number::New(info.Env(), age.count());
}

Napi::Value Cancel(Environment& environment, const Napi::CallbackInfo& info) {
  environment.jobs.Get(IdOf(info[0]))->Cancel();
  return {};
}

Napi::Value StopJobs(Environment& environment, const Napi::CallbackInfo& /*info*/) {
  environment.StopJobs();
  return {};
}

Napi::Value Memory(Environment& environment, const Napi::CallbackInfo& info) {
  environment.buffers.Sweep();
  environment.executables.Sweep();
  int64_t tensors = 0;
  int64_t bytes = 0;
  std::unordered_set<const std::byte*> shared;
  environment.buffers.ForEach([&](const Storage& storage) {
    tensors++;
    if (storage.IsSoleReference() || shared.insert(storage.data()).second) bytes += storage.bytes();
  });
  auto usage = Napi::Object::New(info.Env());
  usage.Set("tensors", static_cast<double>(tensors));
  usage.Set("bytes", static_cast<double>(bytes));
  return usage;
}

Napi::Value Describe(Environment& /*environment*/, const Napi::CallbackInfo& info) {
  auto description = Napi::Object::New(info.Env());
  description.Set("threads", TeamSize());
  description.Set("keptWeightBytes", static_cast<double>(KeptFormBytes()));
  description.Set("instructionSet", simd::TargetName());
  description.Set("oneDnnVersion", onednn::Version());
  description.Set("highwayVersion", simd::HighwayVersion());
  return description;
}

Napi::Error CodedError(Napi::Env env, const char* code, const char* message) {
  auto error = Napi::Error::New(env, message);
  error.Set("code", code);
  return error;
}

using Function = Napi::Value (*)(Environment&, const Napi::CallbackInfo&);

template <Function function>
Napi::Value Guarded(const Napi::CallbackInfo& info) {
  try {
    return function(*static_cast<Environment*>(info.Data()), info);
  } catch (const CheckFailure& failure) {
    auto error = Napi::Error::New(info.Env(), "a check failed.");
    error.Set("check", static_cast<double>(failure.check));
    error.Set("witness", Napi::BigInt::New(info.Env(), failure.witness));
    throw Napi::Error(error);
  } catch (const Error& error) {
    throw CodedError(info.Env(), error.code(), error.what());
  } catch (const Napi::Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw CodedError(info.Env(), "RESOURCE_EXHAUSTED", "the CPU device is out of memory.");
  } catch (const std::exception& error) {
    throw CodedError(info.Env(), "INTERNAL", error.what());
  }
}

template <Function function>
void Export(Napi::Object& exports, const char* name, Environment* environment) {
  exports.Set(name, Napi::Function::New<Guarded<function>>(exports.Env(), name, environment));
}

template <class Names>
Napi::Array ToArray(Napi::Env env, const Names& names) {
  auto array = Napi::Array::New(env, names.size());
  for (uint32_t i = 0; i < names.size(); i++) array.Set(i, names[i]);
  return array;
}

// It equals INTERFACE_VERSION in src/addon.ts.
constexpr int kInterfaceVersion = 1;

Napi::Object Initialize(Napi::Env env, Napi::Object exports) {
  exports.Set("interfaceVersion", kInterfaceVersion);
  simd::LimitTargets();
  auto* environment = new Environment(env);
  env.AddCleanupHook([environment] {
    environment->StopJobs();
    delete environment;
  });
  exports.Set("dtypes", ToArray(env, kDTypeNames));
  exports.Set("primitives", ToArray(env, kPrimitiveNames));
  exports.Set("cores", platform::UsableCores());
  Export<Upload>(exports, "upload", environment);
  Export<Allocate>(exports, "allocate", environment);
  Export<Write>(exports, "write", environment);
  Export<Download>(exports, "download", environment);
  Export<Share>(exports, "share", environment);
  Export<Release>(exports, "release", environment);
  Export<ReleaseWith>(exports, "releaseWith", environment);
  Export<Compile>(exports, "compile", environment);
  Export<Dispose>(exports, "dispose", environment);
  Export<Run>(exports, "run", environment);
  Export<IsBrief>(exports, "isBrief", environment);
  Export<Listen>(exports, "listen", environment);
  Export<KeepAlive>(exports, "keepAlive", environment);
  Export<Enqueue>(exports, "enqueue", environment);
  Export<HasEnded>(exports, "hasEnded", environment);
  Export<Finish>(exports, "finish", environment);
  Export<Cancel>(exports, "cancel", environment);
  Export<StopJobs>(exports, "stopJobs", environment);
  Export<Memory>(exports, "memory", environment);
  Export<Describe>(exports, "describe", environment);
  return exports;
}

}  // namespace

NODE_API_MODULE(haft_cpu, Initialize)

}  // namespace haft
