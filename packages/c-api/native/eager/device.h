#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "tensorflow/c/eager/c_api_experimental.h"

namespace haft {

// Where a handle lives or an op runs. Handles keep it, so that its name outlasts the context.
struct Device {
  Device(std::string name, std::string type, int id) : name(std::move(name)), type(std::move(type)), id(id) {}

  const std::string name;
  const std::string type;
  const int id;

  // The rest is for a custom device. `context` becomes null when the device is deleted.
  bool is_custom = false;
  TFE_CustomDevice callbacks = {};
  void* info = nullptr;
  std::atomic<TFE_Context*> context = nullptr;
};

using DevicePtr = std::shared_ptr<Device>;

DevicePtr LocalDevice(const std::string& type, int id);

// CPU:0, where handles that are made without a context live.
const DevicePtr& HostDevice();

}  // namespace haft
