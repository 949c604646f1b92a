#include "eager/handle.h"

#include "eager/context.h"
#include "eager/custom_device.h"
#include "tensorflow/c/c_api_experimental.h"

struct TFE_TensorDebugInfo {
  haft::Dims dims;
};

namespace haft {
namespace {

constexpr const char* kPackedType = "COMPOSITE";

TFE_TensorHandle* NewHandle(const TF_Tensor& tensor, const DevicePtr& device = HostDevice()) {
  return new TFE_TensorHandle(device, std::make_shared<Value>(tensor));
}

Dims DimsOf(TFE_TensorHandle& handle) {
  if (handle.value != nullptr) return handle.value->dims();
  Dims dims(CustomRank(handle));
  for (size_t axis = 0; axis < dims.size(); axis++) dims[axis] = CustomDim(handle, static_cast<int>(axis));
  return dims;
}

Value& ValueOf(TFE_TensorHandle& handle) {
  if (handle.value == nullptr || handle.device->type == kPackedType) {
    FailInvalid("A handle on " + handle.device->name + " has no elements in the program's memory.");
  }
  return *handle.value;
}

}  // namespace

TFE_TensorHandle& HandleOf(TFE_TensorHandle* handle) {
  return *NotNull(handle, "The handle");
}

HandlePtr Ref(TFE_TensorHandle* handle) {
  HandleOf(handle).references++;
  return HandlePtr(handle);
}

}  // namespace haft

using namespace haft;

TFE_TensorHandle::TFE_TensorHandle(DevicePtr device, std::shared_ptr<Value> value)
    : TF_AbstractTensor{false}, device(std::move(device)), type(value->type()), value(std::move(value)) {}

TFE_TensorHandle::TFE_TensorHandle(DevicePtr device, TF_DataType type, void* data,
                                   const TFE_CustomDeviceTensorHandle& methods)
    : TF_AbstractTensor{false}, device(std::move(device)), type(type), custom_data(data), methods(methods) {}

TFE_TensorHandle::~TFE_TensorHandle() {
  if (methods.deallocator != nullptr) methods.deallocator(custom_data);
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return Guard(status, nullptr, [&] { return NewHandle(*NotNull(tensor, "The tensor")); });
}

TFE_TensorHandle* TFE_NewTensorHandleFromTensor(TFE_Context* /*context*/, TF_Tensor* tensor, TF_Status* status) {
  return TFE_NewTensorHandle(tensor, status);
}

TFE_TensorHandle* TFE_NewTensorHandleFromScalar(TF_DataType type, void* value, size_t length, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    if (length == 0 || length != ByteSize(type, {})) {
      FailInvalid("A scalar of type " + std::to_string(type) + " cannot be made from " + std::to_string(length) +
                  " bytes.");
    }
    const TF_Tensor tensor = AllocateTensor(type, {});
    NotNull(value, "The value");
    if (type == TF_STRING) {
      TF_TString_Assign(static_cast<TF_TString*>(tensor.storage->data), static_cast<TF_TString*>(value));
    } else {
      std::memcpy(tensor.storage->data, value, length);
    }
    return NewHandle(tensor);
  });
}

TFE_TensorHandle* TFE_NewTensorHandleFromDeviceMemory(TFE_Context* context, const char* device, TF_DataType type,
                                                      const int64_t* dims, int num_dims, void* data, size_t length,
                                                      Deallocator deallocator, void* deallocator_arg,
                                                      TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const TF_Tensor tensor = WrapMemory(type, dims, num_dims, data, length, deallocator, deallocator_arg);
    return NewHandle(tensor, NotNull(context, "The context")->FindCpu(NotNull(device, "The device")));
  });
}

TF_Tensor* TFE_AllocateHostTensor(TFE_Context* /*context*/, TF_DataType type, const int64_t* dims, int num_dims,
                                  TF_Status* status) {
  return Guard(status, nullptr, [&] { return new TF_Tensor(AllocateTensor(type, ToDims(dims, num_dims))); });
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, nullptr, [&] { return Ref(handle).release(); });
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context, const char* device,
                                               TF_Status* status) {
  return Guard(status, nullptr, [&] {
    TFE_TensorHandle& source = HandleOf(handle);
    const std::string name = NotNull(device, "The device");
    const DevicePtr custom = NotNull(context, "The context")->FindCustomDevice(name);
    if (custom != nullptr) return CopyOnto(*custom, source).release();
    if (source.device->is_custom) return CopyOff(source, name).release();
    // A synchronous copy waits, and so fails with the op that it copies from.
    if (!context->ThreadExecutor()->is_async) ValueOf(source).dims();
    return new TFE_TensorHandle(context->FindCpu(name), source.value);
  });
}

TFE_TensorHandle* TFE_CreatePackedTensorHandle(TFE_Context* /*context*/, TFE_TensorHandle** handles, int* num_handles,
                                               TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const Span parts(handles, *NotNull(num_handles, "The count"));
    if (parts.size() == 0) FailInvalid("There are no handles to pack.");
    for (TFE_TensorHandle* part : parts) HandleOf(part);
    for (TFE_TensorHandle* part : parts) {
      if (part->device->is_custom) return Pack(*part->device, parts).release();
    }
    parts[0]->value->dims();
    return new TFE_TensorHandle(LocalDevice(kPackedType, 0), parts[0]->value);
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) {
  if (handle != nullptr && --handle->references == 0) delete handle;
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return handle == nullptr ? TF_DataType() : handle->type;
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, nullptr, [&] { return HandleOf(handle).device->name.c_str(); });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return TFE_TensorHandleDeviceName(handle, status);
}

const char* TFE_TensorHandleDeviceType(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, nullptr, [&] { return HandleOf(handle).device->type.c_str(); });
}

int TFE_TensorHandleDeviceID(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, -1, [&] { return HandleOf(handle).device->id; });
}

void TFE_TensorHandleGetStatus(TFE_TensorHandle* handle, TF_Status* status) {
  Guard(status, [&] {
    if (HandleOf(handle).value != nullptr) handle->value->CheckStatus();
  });
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, -1, [&] {
    return HandleOf(handle).value == nullptr ? CustomRank(*handle) : static_cast<int>(handle->value->dims().size());
  });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status) {
  return Guard(status, -1, [&] {
    if (HandleOf(handle).value == nullptr) return CustomDim(*handle, axis);
    const Dims& dims = handle->value->dims();
    CheckIndex(axis, dims.size(), "axes");
    return dims[axis];
  });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, -1, [&] { return ElementCount(DimsOf(HandleOf(handle))); });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const HandlePtr local = CopyOffAll(Ref(handle), HostDevice()->name);
    return new TF_Tensor(ValueOf(*local).Share());
  });
}

void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, nullptr,
               [&] { return HandleOf(handle).device->is_custom ? handle->custom_data : ValueOf(*handle).Expose(); });
}

size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, 0, [&] {
    Value& value = ValueOf(HandleOf(handle));
    return ByteSize(value.type(), value.dims());
  });
}

TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, nullptr, [&] { return new TFE_TensorDebugInfo{DimsOf(HandleOf(handle))}; });
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info) {
  delete info;
}

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info) {
  return info == nullptr ? -1 : static_cast<int>(info->dims.size());
}

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int axis) {
  return info != nullptr && axis >= 0 && axis < TFE_TensorDebugInfoOnDeviceNumDims(info) ? info->dims[axis] : -1;
}
