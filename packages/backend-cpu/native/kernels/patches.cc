#include "kernels/patches.h"

#include <algorithm>

#include "simd/products.h"

namespace haft {
namespace {

// What a band may take of the second-level cache, for its patch and its output.
constexpr int64_t kBandBytes = 192 * kKiB;
constexpr int64_t kLeastBands = 16;
constexpr int64_t kLeastBandPixels = 48;

int64_t ChooseBandRows(const WindowGeometry& geometry) {
  const auto& [depth, height, width] = geometry.axes;
  const int64_t row_elements = width.output * (geometry.output_channels + geometry.input_channels);
  const int64_t most_pixels = simd::kPanelDepth;
  int64_t rows = std::min(kBandBytes / (row_elements * int64_t{sizeof(float)}), most_pixels / width.output);
  // A small batch is cut finer, to give every thread some.
  const int64_t fine_rows = CeilDiv(height.output, CeilDiv(kLeastBands, geometry.batch * depth.output));
  rows = std::min(rows, std::max(fine_rows, CeilDiv(kLeastBandPixels, width.output)));
  return CeilDiv(height.output, CeilDiv(height.output, std::max<int64_t>(rows, 1)));
}

}  // namespace

bool Patches::AreCompact(const WindowGeometry& geometry) {
  return std::all_of(geometry.axes.begin(), geometry.axes.end(), [](const WindowAxis& axis) {
    return axis.Span(axis.output) <= 3 * (axis.input + axis.output + axis.taps);
  });
}

Patches::Patches(const WindowGeometry& geometry)
    : geometry_(geometry), is_copied_(geometry.IsPadded()), band_rows_(ChooseBandRows(geometry)) {
  const auto& [depth, height, width] = geometry.axes;
  const int64_t channels = geometry.input_channels;
  bands_per_slice_ = CeilDiv(height.output, band_rows_);
  band_count_ = geometry.batch * depth.output * bands_per_slice_;
  line_stride_ = CheckedProduct(is_copied_ ? width.Span(width.output) : width.input, channels);
  slice_stride_ = CheckedProduct(is_copied_ ? height.Span(band_rows_) : height.input, line_stride_);

  window_offsets_.reserve(band_rows_ * width.output);
  for (int64_t y = 0; y < band_rows_; y++) {
    for (int64_t x = 0; x < width.output; x++) {
      window_offsets_.push_back(y * height.stride * line_stride_ + x * width.stride * channels);
    }
  }
  element_offsets_.reserve(geometry.Taps() * geometry.GroupInputs());
  for (int64_t tap = 0; tap < geometry.Taps(); tap++) {
    const int64_t z = tap / width.taps / height.taps * depth.dilation;
    const int64_t y = tap / width.taps % height.taps * height.dilation;
    const int64_t x = tap % width.taps * width.dilation;
    for (int64_t c = 0; c < geometry.GroupInputs(); c++) {
      element_offsets_.push_back(CheckedProduct(z, slice_stride_) + y * line_stride_ + x * channels + c);
    }
  }
}

int64_t Patches::ScratchBytes() const {
  if (!is_copied_) return 0;
  return RoundUp(CheckedProduct(geometry_.axes[0].Span(), slice_stride_) * int64_t{sizeof(float)}, kAlignment);
}

int64_t Patches::HeldBytes() const {
  return static_cast<int64_t>((window_offsets_.size() + element_offsets_.size()) * sizeof(int64_t));
}

void Patches::CopyLine(const float* image, int64_t z, int64_t y, float* line) const {
  const auto& [depth, height, width] = geometry_.axes;
  const int64_t channels = geometry_.input_channels;
  const int64_t span = width.Span(width.output);
  const int64_t first = std::clamp<int64_t>(width.pad, 0, span);
  const int64_t end = std::clamp(width.pad + width.input, first, span);
  if (z < 0 || z >= depth.input || y < 0 || y >= height.input || first == end) {
    std::fill_n(line, line_stride_, 0.0F);
    return;
  }
  const float* from = image + ((z * height.input + y) * width.input + first - width.pad) * channels;
  std::fill_n(line, first * channels, 0.0F);
  std::copy_n(from, (end - first) * channels, line + first * channels);
  std::fill_n(line + end * channels, (span - end) * channels, 0.0F);
}

Patches::Band Patches::Load(const float* images, int64_t band, std::byte* scratch) const {
  const auto& [depth, height, width] = geometry_.axes;
  const int64_t slice = band / bands_per_slice_;
  const int64_t first_row = band % bands_per_slice_ * band_rows_;
  const int64_t rows = std::min(band_rows_, height.output - first_row);
  const float* image = images + slice / depth.output * geometry_.InputPixels() * geometry_.input_channels;
  const int64_t front = slice % depth.output * depth.stride - depth.pad;
  const int64_t top = first_row * height.stride - height.pad;
  const int64_t first_pixel = (slice * height.output + first_row) * width.output;
  if (!is_copied_) {
    const int64_t start = front * slice_stride_ + top * line_stride_ - width.pad * geometry_.input_channels;
    return {image + start, first_pixel, rows * width.output};
  }
  auto* patch = reinterpret_cast<float*>(scratch);
  for (int64_t z = 0; z < depth.Span(); z += depth.dilation) {
    for (int64_t y = 0; y < height.Span(rows); y++) {
      CopyLine(image, front + z, top + y, patch + z * slice_stride_ + y * line_stride_);
    }
  }
  return {patch, first_pixel, rows * width.output};
}

}  // namespace haft
