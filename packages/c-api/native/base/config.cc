#include "base/config.h"

#include <unistd.h>

#include <memory>

#include "channel/call.h"
#include "tensorflow/c/c_api_experimental.h"

struct TF_DeviceList {
  std::vector<std::string> names;
};

namespace haft {
namespace {

const std::string& NameAt(const TF_DeviceList* list, int index) {
  CheckIndex(index, NotNull(list, "The list")->names.size(), "devices");
  return list->names[index];
}

}  // namespace

Config ReadConfig(const void* proto, size_t length) {
  Reply reply = Ask("config.read", BytesView(proto, length));
  return {reply.Int(), reply.Integer() != 0};
}

std::string LocalDeviceName(const std::string& type, int id) {
  return kAddressSpace + ("/device:" + type) + ":" + std::to_string(id);
}

TF_DeviceList* ListDevices(const Config& config) {
  auto list = std::make_unique<TF_DeviceList>();
  for (int id = 0; id < config.cpu_count; id++) list->names.push_back(LocalDeviceName("CPU", id));
  return list.release();
}

}  // namespace haft

using namespace haft;

TF_Buffer* TF_CreateConfig(unsigned char /*enable_xla*/, unsigned char /*allow_gpu_growth*/,
                           unsigned int num_cpu_devices) {
  TF_Buffer* buffer = TF_NewBuffer();
  Guard(nullptr, [&] { FillBuffer(buffer, Ask("config.write", num_cpu_devices).Bytes()); });
  return buffer;
}

TF_Buffer* TF_CreateRunOptions(unsigned char enable_full_trace) {
  TF_Buffer* buffer = TF_NewBuffer();
  Guard(nullptr, [&] { FillBuffer(buffer, Ask("config.writeRunOptions", enable_full_trace).Bytes()); });
  return buffer;
}

void TF_DeleteDeviceList(TF_DeviceList* list) {
  delete list;
}

int TF_DeviceListCount(const TF_DeviceList* list) {
  return list == nullptr ? 0 : static_cast<int>(list->names.size());
}

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, nullptr, [&] { return NameAt(list, index).c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return TF_DeviceListName(list, index, status) == nullptr ? nullptr : "CPU";
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  if (TF_DeviceListName(list, index, status) == nullptr) return -1;
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

// It tells a device from others, and from itself in another process.
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  if (TF_DeviceListName(list, index, status) == nullptr) return 0;
  return static_cast<uint64_t>(getpid()) << 32 | static_cast<uint64_t>(index);
}
