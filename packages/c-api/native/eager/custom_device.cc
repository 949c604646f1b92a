#include "eager/custom_device.h"

#include "eager/op.h"

static_assert(sizeof(void*) != 8 || (sizeof(TFE_CustomDevice) == 56 && sizeof(TFE_CustomDeviceTensorHandle) == 40),
              "Clients pass these by value.");

namespace haft {
namespace {

constexpr int kDeepestWrapping = 64;

TFE_Context* ContextOf(const Device& device) {
  TFE_Context* context = device.context;
  if (context == nullptr) Fail(TF_FAILED_PRECONDITION, device.name + " was deleted with its context.");
  return context;
}

template <typename Callback>
auto Checked(Callback callback) {
  TF_Status status;
  const auto result = callback(&status);
  Check(status);
  return result;
}

template <typename Callback>
HandlePtr CheckedHandle(const Device& device, Callback callback) {
  TFE_TensorHandle* handle = Checked(callback);
  if (handle == nullptr) Fail(TF_INTERNAL, device.name + " gave neither a handle nor an error.");
  return HandlePtr(handle);
}

// The one custom device that the op's inputs are on, or null.
DevicePtr DeviceOfInputs(const TFE_Op& op) {
  DevicePtr found;
  for (const HandlePtr& input : op.inputs) {
    if (!input->device->is_custom) continue;
    if (found != nullptr && found != input->device) {
      FailInvalid(op.name() + " has inputs on two custom devices, " + found->name + " and " + input->device->name +
                  ". Copy them to one.");
    }
    found = input->device;
  }
  return found;
}

}  // namespace

int CustomRank(const TFE_TensorHandle& handle) {
  const int rank = Checked([&](TF_Status* status) { return handle.methods.num_dims(handle.custom_data, status); });
  if (rank < 0 || rank > kMaxRank)
    Fail(TF_INTERNAL, handle.device->name + " gave the rank " + std::to_string(rank) + ".");
  return rank;
}

int64_t CustomDim(const TFE_TensorHandle& handle, int axis) {
  return Checked([&](TF_Status* status) { return handle.methods.dim(handle.custom_data, axis, status); });
}

HandlePtr CopyOnto(const Device& device, TFE_TensorHandle& handle) {
  return CheckedHandle(device, [&](TF_Status* status) {
    return device.callbacks.copy_tensor_to_device(ContextOf(device), &handle, status, device.info);
  });
}

HandlePtr CopyOff(TFE_TensorHandle& handle, const std::string& target) {
  const Device& device = *handle.device;
  return CheckedHandle(device, [&](TF_Status* status) {
    return device.callbacks.copy_tensor_from_device(ContextOf(device), &handle, target.c_str(), status, device.info);
  });
}

HandlePtr CopyOffAll(HandlePtr handle, const std::string& target) {
  for (int depth = 0; handle->device->is_custom; depth++) {
    if (depth == kDeepestWrapping) Fail(TF_INTERNAL, "A copy off " + handle->device->name + " never leaves it.");
    handle = CopyOff(*handle, target);
  }
  return handle;
}

HandlePtr Pack(const Device& device, Span<TFE_TensorHandle*> parts) {
  for (const TFE_TensorHandle* part : parts) {
    if (!part->device->is_custom || part->device.get() == &device) continue;
    Fail(TF_UNIMPLEMENTED, "Handles on " + device.name + " and " + part->device->name + " cannot be packed together.");
  }
  if (device.callbacks.pack == nullptr) Fail(TF_UNIMPLEMENTED, device.name + " cannot pack handles.");
  return CheckedHandle(device, [&](TF_Status* status) {
    return device.callbacks.pack(ContextOf(device), parts.begin(), static_cast<int>(parts.size()), status, device.info);
  });
}

DevicePtr CustomPlacement(const TFE_Op& op) {
  DevicePtr requested = op.request->is_full ? op.context->FindCustomDevice(op.request->canonical) : nullptr;
  DevicePtr of_inputs = DeviceOfInputs(op);
  if (of_inputs == nullptr) return requested;
  if (const auto shall_pin = of_inputs->callbacks.shall_pin_to_this_device) {
    ContextOf(*of_inputs);
    // TensorFlow goes by the answer, whatever the status.
    TF_Status ignored;
    return shall_pin(&op, &ignored) ? of_inputs : requested;
  }
  for (const HandlePtr& input : op.inputs) {
    if (input->type == TF_RESOURCE) return input->device->is_custom ? of_inputs : requested;
  }
  return op.request->canonical.empty() ? of_inputs : requested;
}

int ExecuteOn(const Device& device, const TFE_Op& op, Span<TFE_TensorHandle*> outputs) {
  ContextOf(device);
  std::vector<TFE_TensorHandle*> results(outputs.size());
  int count = static_cast<int>(results.size());
  TF_Status status;
  device.callbacks.execute(&op, &count, results.data(), &status, device.info);
  Check(status);
  if (count < 0 || static_cast<size_t>(count) > results.size()) {
    for (TFE_TensorHandle* result : results) TFE_DeleteTensorHandle(result);
    Fail(TF_INTERNAL, device.name + " gave " + std::to_string(count) + " outputs, with room for " +
                          std::to_string(results.size()) + ".");
  }
  CopyOut(results, outputs.begin(), count);
  return count;
}

}  // namespace haft

using namespace haft;

void TFE_RegisterCustomDevice(TFE_Context* context, TFE_CustomDevice device, const char* name, void* device_info,
                              TF_Status* status) {
  const bool is_registered = Guard(status, false, [&] {
    if (device.copy_tensor_to_device == nullptr || device.copy_tensor_from_device == nullptr ||
        device.execute == nullptr || device.delete_device == nullptr) {
      Fail(TF_FAILED_PRECONDITION,
           "Of a custom device's callbacks, only pack and shall_pin_to_this_device may be null.");
    }
    const auto parsed = NotNull(context, "The context")->ParseDevice(NotNull(name, "The name"));
    if (!parsed->is_full) {
      FailInvalid("'" + std::string(name) + "' is not a full name, such as '" + LocalDeviceName("CUSTOM", 0) + "'.");
    }
    auto custom = std::make_shared<Device>(parsed->canonical, parsed->type, parsed->id);
    custom->is_custom = true;
    custom->callbacks = device;
    custom->info = device_info;
    custom->context = context;
    context->AddCustomDevice(std::move(custom));
    return true;
  });
  if (!is_registered && device.delete_device != nullptr) device.delete_device(device_info);
}

bool TFE_IsCustomDevice(TFE_Context* context, const char* name) {
  return context != nullptr && name != nullptr && context->FindCustomDevice(name) != nullptr;
}

TFE_TensorHandle* TFE_NewCustomDeviceTensorHandle(TFE_Context* context, const char* device, TF_DataType type,
                                                  void* data, TFE_CustomDeviceTensorHandle methods, TF_Status* status) {
  TFE_TensorHandle* handle = Guard(status, nullptr, [&] {
    DevicePtr custom = NotNull(context, "The context")->FindCustomDevice(NotNull(device, "The device"));
    if (custom == nullptr) FailInvalid("'" + std::string(device) + "' is not a custom device.");
    if (methods.num_dims == nullptr || methods.dim == nullptr) {
      Fail(TF_FAILED_PRECONDITION, "A handle on a custom device needs the callbacks num_dims and dim.");
    }
    return new TFE_TensorHandle(std::move(custom), type, data, methods);
  });
  if (handle == nullptr && methods.deallocator != nullptr) methods.deallocator(data);
  return handle;
}
