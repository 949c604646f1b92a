// The parts of a ConfigProto that matter to Haft, and the devices that follow from them.

#pragma once

#include <cstddef>
#include <string>

#include "tensorflow/c/c_api.h"

namespace haft {

constexpr const char* kAddressSpace = "/job:localhost/replica:0/task:0";

struct Config {
  // They all share one set of threads and one memory.
  int cpu_count = 1;
  bool allows_soft_placement = false;
};

Config ReadConfig(const void* proto, size_t length);

std::string LocalDeviceName(const std::string& type, int id);

TF_DeviceList* ListDevices(const Config& config);

}  // namespace haft
