#pragma once

#include "eager/device.h"
#include "eager/value.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"

// An eager handle and the abstract tensor that stands for it are one object, as they are in TensorFlow.
struct TF_AbstractTensor {
  const bool is_traced;
};

struct TFE_TensorHandle : TF_AbstractTensor {
  TFE_TensorHandle(haft::DevicePtr device, std::shared_ptr<haft::Value> value);
  // One on a custom device.
  TFE_TensorHandle(haft::DevicePtr device, TF_DataType type, void* data, const TFE_CustomDeviceTensorHandle& methods);
  ~TFE_TensorHandle();

  std::atomic<int> references = 1;
  const haft::DevicePtr device;
  const TF_DataType type;
  // Null on a custom device. A packed handle has that of its first part.
  const std::shared_ptr<haft::Value> value;
  void* const custom_data = nullptr;
  const TFE_CustomDeviceTensorHandle methods = {};
};

namespace haft {

struct Unref {
  void operator()(TFE_TensorHandle* handle) const { TFE_DeleteTensorHandle(handle); }
};

// One reference.
using HandlePtr = std::unique_ptr<TFE_TensorHandle, Unref>;

// Both throw if the handle is null.
TFE_TensorHandle& HandleOf(TFE_TensorHandle* handle);
HandlePtr Ref(TFE_TensorHandle* handle);

}  // namespace haft
