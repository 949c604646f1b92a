#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "base/config.h"
#include "eager/device.h"
#include "eager/executor.h"

struct TFE_ContextOptions {
  haft::Config config;
  bool is_async = false;
  TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT;
};

namespace haft {

// A device name, parsed.
struct DeviceRequest {
  std::string canonical;
  // The first CPU that it fits, if any.
  DevicePtr cpu;
  // Whether it gives every part of a name, and the last two of those.
  bool is_full = false;
  std::string type;
  int id = 0;
};

}  // namespace haft

// Every method may be called from any thread.
struct TFE_Context {
 public:
  explicit TFE_Context(const TFE_ContextOptions& options);
  ~TFE_Context();

  // Throws if the name is malformed.
  std::shared_ptr<const haft::DeviceRequest> ParseDevice(const std::string& name);
  // The CPU that a copy names as its target. Throws if there is none.
  haft::DevicePtr FindCpu(const std::string& name) const;
  // Null if there is none.
  haft::DevicePtr FindCustomDevice(const std::string& name);
  // Throws if the name is taken.
  void AddCustomDevice(haft::DevicePtr device);

  std::shared_ptr<haft::Executor> ThreadExecutor();
  void SetThreadExecutor(const std::shared_ptr<haft::Executor>& executor);
  std::vector<std::shared_ptr<haft::Executor>> AsyncExecutors();

  TFE_ContextDevicePlacementPolicy ThreadPolicy();
  void SetThreadPolicy(TFE_ContextDevicePlacementPolicy policy);

  const TFE_ContextOptions options;
  const haft::Remote remote;
  std::atomic<bool> allows_soft_placement;
  std::atomic<bool> logs_placement = false;

 private:
  struct ThreadSettings {
    // Once the program has deleted it, the thread is back to the default.
    std::weak_ptr<haft::Executor> executor;
    std::optional<TFE_ContextDevicePlacementPolicy> policy;
  };

  std::vector<haft::DevicePtr> cpus_;
  const std::shared_ptr<haft::Executor> default_executor_;

  std::mutex mutex_;
  std::map<std::string, haft::DevicePtr> custom_devices_;
  std::map<std::string, std::shared_ptr<const haft::DeviceRequest>> requests_;
  std::map<uint64_t, ThreadSettings> threads_;
};
