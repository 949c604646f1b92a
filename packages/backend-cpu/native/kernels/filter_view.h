// Reads a filter as the matrices that windows are multiplied by, one for each tap and group.

#pragma once

#include "kernels/window.h"
#include "simd/products.h"

namespace haft {

struct FilterView {
  const float* data;
  // From ForwardGeometry.
  const WindowGeometry& geometry;
  // For the gradient by the image, whose taps are mirrored and whose matrices are transposed.
  bool is_transposed;

  simd::Panel Matrix(int64_t tap, int64_t group, int64_t first_column, int64_t columns) const {
    const int64_t inputs = geometry.GroupInputs();
    const int64_t outputs = geometry.GroupOutputs();
    if (is_transposed) {
      const int64_t row = (geometry.Taps() - 1 - tap) * outputs + first_column;
      return {data + row * geometry.input_channels + group * inputs, inputs, columns, 1, geometry.input_channels};
    }
    const int64_t stride = geometry.output_channels;
    return {data + tap * inputs * stride + group * outputs + first_column, inputs, columns, stride, 1};
  }
};

}  // namespace haft
