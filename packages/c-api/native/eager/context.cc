#include "eager/context.h"

#include "graph/function.h"

namespace haft {
namespace {

constexpr size_t kMostCachedRequests = 1024;

// Unlike a thread's id, it is never used again.
uint64_t ThreadNumber() {
  static std::atomic<uint64_t> count = 0;
  thread_local const uint64_t number = count++;
  return number;
}

const Remote& RemoteOf(const TFE_Context* context) {
  return NotNull(context, "The context")->remote;
}

}  // namespace

DevicePtr LocalDevice(const std::string& type, int id) {
  return std::make_shared<Device>(LocalDeviceName(type, id), type, id);
}

const DevicePtr& HostDevice() {
  static const DevicePtr& device = *new DevicePtr(LocalDevice("CPU", 0));
  return device;
}

}  // namespace haft

using namespace haft;

TFE_Context::TFE_Context(const TFE_ContextOptions& options)
    : options(options),
      remote(Ask("context.new")),
      allows_soft_placement(options.config.allows_soft_placement),
      cpus_{HostDevice()},
      default_executor_(std::make_shared<Executor>(options.is_async)) {
  for (int id = 1; id < options.config.cpu_count; id++) cpus_.push_back(LocalDevice("CPU", id));
}

TFE_Context::~TFE_Context() {
  for (const auto& [name, device] : custom_devices_) {
    device->callbacks.delete_device(device->info);
    device->context = nullptr;
  }
}

std::shared_ptr<const DeviceRequest> TFE_Context::ParseDevice(const std::string& name) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = requests_.find(name);
    if (found != requests_.end()) return found->second;
  }
  auto request = Ask("device.parse", name, cpus_.size()).Read([this](Reader& reply) {
    std::string canonical = reply.Text();
    const int cpu = reply.Int();
    return std::make_shared<const DeviceRequest>(DeviceRequest{std::move(canonical), cpu < 0 ? nullptr : cpus_.at(cpu),
                                                               reply.Integer() != 0, reply.Text(), reply.Int()});
  });
  const std::lock_guard lock(mutex_);
  if (requests_.size() < kMostCachedRequests) requests_.emplace(name, request);
  return request;
}

DevicePtr TFE_Context::FindCpu(const std::string& name) const {
  if (name.empty()) return cpus_[0];
  for (const DevicePtr& cpu : cpus_) {
    const std::string id = std::to_string(cpu->id);
    if (name == cpu->name || name == "CPU:" + id || name == "/device:CPU:" + id) return cpu;
    if (name == kAddressSpace + ("/cpu:" + id)) return cpu;
  }
  FailInvalid("There is no device '" + name + "'. The first is called '" + cpus_[0]->name + "', or 'CPU:0'.");
}

DevicePtr TFE_Context::FindCustomDevice(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = custom_devices_.find(name);
  return found == custom_devices_.end() ? nullptr : found->second;
}

void TFE_Context::AddCustomDevice(DevicePtr device) {
  const std::string& name = device->name;
  const bool is_cpu = ParseDevice(name)->cpu != nullptr;
  const std::lock_guard lock(mutex_);
  if (is_cpu || custom_devices_.count(name) > 0) Fail(TF_ALREADY_EXISTS, "There already is a device " + name + ".");
  custom_devices_[name] = std::move(device);
}

std::shared_ptr<Executor> TFE_Context::ThreadExecutor() {
  const std::lock_guard lock(mutex_);
  const auto found = threads_.find(ThreadNumber());
  auto executor = found == threads_.end() ? nullptr : found->second.executor.lock();
  return executor != nullptr ? executor : default_executor_;
}

void TFE_Context::SetThreadExecutor(const std::shared_ptr<Executor>& executor) {
  const std::lock_guard lock(mutex_);
  ThreadSettings& settings = threads_[ThreadNumber()];
  settings.executor = executor;
  if (executor == default_executor_ && !settings.policy) threads_.erase(ThreadNumber());
}

std::vector<std::shared_ptr<Executor>> TFE_Context::AsyncExecutors() {
  std::vector<std::shared_ptr<Executor>> executors;
  if (default_executor_->is_async) executors.push_back(default_executor_);
  const std::lock_guard lock(mutex_);
  for (const auto& [thread, settings] : threads_) {
    auto executor = settings.executor.lock();
    if (executor != nullptr && executor->is_async) executors.push_back(std::move(executor));
  }
  return executors;
}

TFE_ContextDevicePlacementPolicy TFE_Context::ThreadPolicy() {
  const std::lock_guard lock(mutex_);
  const auto found = threads_.find(ThreadNumber());
  return found == threads_.end() ? options.policy : found->second.policy.value_or(options.policy);
}

void TFE_Context::SetThreadPolicy(TFE_ContextDevicePlacementPolicy policy) {
  const std::lock_guard lock(mutex_);
  threads_[ThreadNumber()].policy = policy;
}

TFE_ContextOptions* TFE_NewContextOptions() {
  return new TFE_ContextOptions();
}

void TFE_DeleteContextOptions(TFE_ContextOptions* options) {
  delete options;
}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t length, TF_Status* status) {
  Guard(status, [&] { NotNull(options, "The options")->config = ReadConfig(proto, length); });
}

void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable) {
  if (options != nullptr) options->is_async = enable != 0;
}

void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options, TFE_ContextDevicePlacementPolicy policy) {
  if (options != nullptr) options->policy = policy;
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return Guard(status, nullptr, [&] { return new TFE_Context(*NotNull(options, "The options")); });
}

void TFE_DeleteContext(TFE_Context* context) {
  delete context;
}

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return Guard(status, nullptr, [&] { return ListDevices(NotNull(context, "The context")->options.config); });
}

void TFE_ContextClearCaches(TFE_Context* context) {
  Guard(nullptr, [&] {
    Ask("context.clearCaches", RemoteOf(context));
    for (const auto& executor : context->AsyncExecutors()) Ask("executor.wait", executor->remote);
  });
}

void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context, TFE_ContextDevicePlacementPolicy policy) {
  if (context != nullptr) context->SetThreadPolicy(policy);
}

TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context) {
  return context == nullptr ? TFE_ContextOptions().policy : context->ThreadPolicy();
}

void TFE_ContextSetSoftDevicePlacement(TFE_Context* context, unsigned char enable, TF_Status* status) {
  Guard(status, [&] { NotNull(context, "The context")->allows_soft_placement = enable != 0; });
}

void TFE_ContextSetLogDevicePlacement(TFE_Context* context, unsigned char enable, TF_Status* status) {
  Guard(status, [&] { NotNull(context, "The context")->logs_placement = enable != 0; });
}

void TFE_HostAddressSpace(TFE_Context* /*context*/, TF_Buffer* name) {
  Guard(nullptr, [&] { FillBuffer(name, kAddressSpace); });
}

void TFE_ContextStartStep(TFE_Context* /*context*/) {}

void TFE_ContextEndStep(TFE_Context* /*context*/) {}

void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status) {
  Guard(status, [&] { Ask("context.addFunction", RemoteOf(context), function); });
}

void TFE_ContextAddFunctionDef(TFE_Context* context, const char* proto, size_t length, TF_Status* status) {
  const std::unique_ptr<TF_Function> function(TF_FunctionImportFunctionDef(proto, length, status));
  if (function != nullptr) TFE_ContextAddFunction(context, function.get(), status);
}

void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status) {
  Guard(status, [&] { Ask("context.removeFunction", RemoteOf(context), name); });
}

unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name) {
  return Guard(nullptr, 0, [&] { return Ask("context.hasFunction", RemoteOf(context), name).Int(); });
}

TF_Function* TFE_ContextGetFunction(TFE_Context* context, const char* name, TF_Status* status) {
  return Guard(status, nullptr, [&] { return Ask("context.function", RemoteOf(context), name).Read(ReadFunction); });
}

void TFE_ContextGetFunctionDef(TFE_Context* context, const char* name, TF_Buffer* function_def, TF_Status* status) {
  const std::unique_ptr<TF_Function> function(TFE_ContextGetFunction(context, name, status));
  if (function != nullptr) TF_FunctionToFunctionDef(function.get(), function_def, status);
}
