// Calls to the callbacks of custom devices. Each throws the status that the callback sets.

#pragma once

#include "eager/handle.h"

namespace haft {

int CustomRank(const TFE_TensorHandle& handle);
int64_t CustomDim(const TFE_TensorHandle& handle, int axis);

HandlePtr CopyOnto(const Device& device, TFE_TensorHandle& handle);
HandlePtr CopyOff(TFE_TensorHandle& handle, const std::string& target);
// Copies until the handle is on no custom device, as one device may wrap another.
HandlePtr CopyOffAll(HandlePtr handle, const std::string& target);

HandlePtr Pack(const Device& device, Span<TFE_TensorHandle*> parts);

// The custom device on which an op is placed, or null.
DevicePtr CustomPlacement(const TFE_Op& op);

// Gives the number of outputs that it wrote.
int ExecuteOn(const Device& device, const TFE_Op& op, Span<TFE_TensorHandle*> outputs);

}  // namespace haft
