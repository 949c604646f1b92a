// Float32 convolution and its transposes as one small matrix product for each tap of each run of windows.
// Taps in the padding are left out, so infinities and NaN come out right.

#include <algorithm>
#include <array>

#include "kernels/conv.h"
#include "kernels/families.h"
#include "simd/products.h"

namespace haft {
namespace {

constexpr int64_t kBlock = 64;

// Row `i` and column `j` are at `data[i * row_stride + j * column_stride]`.
struct Matrix {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;
};

// c[rows, b.columns] += a[rows, b.depth] b
void AddProduct(const Matrix& a, const simd::Panel& b, float* c, int64_t c_stride, int64_t rows) {
  static const simd::Products products = simd::FindProducts();
  alignas(kAlignment) std::array<float, kBlock * kBlock> packed;
  std::array<int64_t, kBlock> row_offsets;
  std::array<int64_t, kBlock> depth_offsets;
  for (int64_t i = 0; i < std::min(rows, kBlock); i++) row_offsets[i] = i * a.row_stride;
  for (int64_t k = 0; k < std::min(b.depth, kBlock); k++) depth_offsets[k] = k * a.column_stride;

  for (int64_t k = 0; k < b.depth; k += kBlock) {
    for (int64_t j = 0; j < b.columns; j += kBlock) {
      const simd::Panel block{b.data + k * b.depth_stride + j * b.column_stride, std::min(kBlock, b.depth - k),
                              std::min(kBlock, b.columns - j), b.depth_stride, b.column_stride};
      products.pack_block(block, packed.data(), 0, block.depth);
      for (int64_t i = 0; i < rows; i += kBlock) {
        products.multiply({a.data + i * a.row_stride + k * a.column_stride, row_offsets.data(), depth_offsets.data(),
                           packed.data(), simd::kPacked, c + i * c_stride + j, c_stride, std::min(kBlock, rows - i),
                           block.columns, block.depth, true});
      }
    }
  }
}

// Calls `body(input, filter, output)` with the offsets of each group's part of each tap.
template <class Body>
void ForEachTap(const WindowGeometry& geometry, const WindowRun& run, Body body) {
  const int64_t inputs = geometry.GroupInputs();
  for (int64_t t = 0; t < run.tap_count; t++) {
    const int64_t filter = run.taps[t].index * inputs * geometry.output_channels;
    for (int64_t group = 0; group < geometry.groups; group++) {
      const int64_t first_output = group * geometry.GroupOutputs();
      body(run.taps[t].input + group * inputs, filter + first_output, run.output + first_output);
    }
  }
}

void Forward(const WindowGeometry& geometry, const WindowRun& run, void* y, const void* x, const void* weights) {
  const int64_t channels = geometry.output_channels;
  std::fill_n(static_cast<float*>(y) + run.output, run.pixels * channels, 0.0F);
  ForEachTap(geometry, run, [&](int64_t input, int64_t filter, int64_t output) {
    AddProduct(
        {static_cast<const float*>(x) + input, run.step, 1},
        {static_cast<const float*>(weights) + filter, geometry.GroupInputs(), geometry.GroupOutputs(), channels, 1},
        static_cast<float*>(y) + output, channels, run.pixels);
  });
}

void InputGrad(const WindowGeometry& geometry, const WindowRun& run, void* dx, const void* dy, const void* weights) {
  const int64_t channels = geometry.output_channels;
  ForEachTap(geometry, run, [&](int64_t input, int64_t filter, int64_t output) {
    AddProduct(
        {static_cast<const float*>(dy) + output, channels, 1},
        {static_cast<const float*>(weights) + filter, geometry.GroupOutputs(), geometry.GroupInputs(), 1, channels},
        static_cast<float*>(dx) + input, run.step, run.pixels);
  });
}

void FilterGrad(const WindowGeometry& geometry, const WindowRun& run, void* dfilter, const void* x, const void* dy) {
  const int64_t channels = geometry.output_channels;
  ForEachTap(geometry, run, [&](int64_t input, int64_t filter, int64_t output) {
    AddProduct({static_cast<const float*>(x) + input, 1, run.step},
               {static_cast<const float*>(dy) + output, run.pixels, geometry.GroupOutputs(), channels, 1},
               static_cast<float*>(dfilter) + filter, channels, geometry.GroupInputs());
  });
}

}  // namespace

std::unique_ptr<Kernel> MakeTapConv(const KernelSpec& spec, const WindowGeometry& geometry) {
  const WindowFunction transposed = spec.primitive == Primitive::kConvInputGrad ? InputGrad : FilterGrad;
  const WindowFunction function = spec.primitive == Primitive::kConv ? Forward : transposed;
  const double nanos_per_tap = Nanos(geometry.GroupInputs() * geometry.output_channels, 3 * kNanosPerProduct) + 5;
  return ThenEpilogue(MakeWindowKernel(spec, geometry, ResultOf(spec.primitive), function, nanos_per_tap), spec);
}

}  // namespace haft
