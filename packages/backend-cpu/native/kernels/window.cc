#include "kernels/window.h"

#include <algorithm>
#include <cstring>

#include "kernels/partial_sums.h"

namespace haft {
namespace {

// The taps of one window that lie inside the image, along one axis.
struct TapRange {
  int64_t origin;
  int64_t begin;
  int64_t end;
};

TapRange TapsInside(const WindowAxis& axis, int64_t output) {
  const int64_t origin = output * axis.stride - axis.pad;
  if (origin >= 0 && origin + axis.Span() <= axis.input) return {origin, 0, axis.taps};
  const int64_t begin = origin < 0 ? CeilDiv(-origin, axis.dilation) : 0;
  const int64_t end = origin < axis.input ? CeilDiv(axis.input - origin, axis.dilation) : 0;
  return {origin, begin, std::min(end, axis.taps)};
}

class WindowKernel : public Kernel {
 public:
  WindowKernel(const KernelSpec& spec, const WindowGeometry& geometry, WindowResult kind, WindowFunction function,
               double nanos_per_tap)
      : geometry_(geometry),
        kind_(kind),
        function_(function),
        a_(spec.operands.front().slot),
        b_(spec.operands.back().slot),
        result_(spec.result),
        rows_per_image_(geometry.axes[0].output * geometry.axes[1].output) {
    int64_t most_taps = 1;
    for (const WindowAxis& axis : geometry.axes) most_taps = CheckedProduct(most_taps, std::min(axis.taps, axis.input));
    needs_.scratch_bytes = CheckedProduct(most_taps, sizeof(Tap));
    needs_.nanos = Nanos(geometry.batch * geometry.OutputPixels(), Nanos(most_taps + 1, nanos_per_tap));
    if (kind == WindowResult::kAddedToFilter) {
      sums_.emplace(result_, geometry.batch * rows_per_image_, needs_.nanos);
      needs_.workspace_bytes = sums_->WorkspaceBytes();
    }
  }

  void Run(const Frame& frame) const override {
    std::byte* result = frame.At(result_.slot);
    const auto visit_rows = [&](int64_t begin, int64_t end, std::byte* into, std::byte* scratch) {
      for (int64_t row = begin; row < end; row++) VisitRow(frame, row, into, reinterpret_cast<Tap*>(scratch));
    };
    if (kind_ == WindowResult::kAddedToFilter) {
      sums_->Run(frame, visit_rows);
    } else if (kind_ == WindowResult::kPerWindow) {
      ParallelFor(frame, geometry_.batch * rows_per_image_, needs_.nanos,
                  [&](int64_t begin, int64_t end, std::byte* scratch) { visit_rows(begin, end, result, scratch); });
    } else {
      // Windows may overlap, so one thread takes a whole image.
      const int64_t image_bytes = result_.count / geometry_.batch * SizeOf(result_.dtype);
      ParallelFor(frame, geometry_.batch, needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
        for (int64_t image = begin; image < end; image++) {
          std::memset(result + image * image_bytes, 0, image_bytes);
          visit_rows(image * rows_per_image_, (image + 1) * rows_per_image_, result, scratch);
        }
      });
    }
  }

 private:
  void VisitRow(const Frame& frame, int64_t row, std::byte* result, Tap* taps) const {
    const auto& [depth, height, width] = geometry_.axes;
    const int64_t image = row / rows_per_image_;
    const int64_t row_in_image = row % rows_per_image_;
    const TapRange slices = TapsInside(depth, row_in_image / height.output);
    const TapRange lines = TapsInside(height, row_in_image % height.output);
    // The windows before this one end inside the image.
    const int64_t room = width.input + width.pad - width.Span();
    const int64_t unclipped_end = room < 0 ? 0 : std::min(room / width.stride + 1, width.output);

    for (int64_t x = 0; x < width.output;) {
      const TapRange columns = TapsInside(width, x);
      const int64_t pixels = columns.origin >= 0 && x < unclipped_end ? unclipped_end - x : 1;
      const int64_t tap_count = ListTaps(image, slices, lines, columns, taps);
      const WindowRun run{taps, tap_count, (row * width.output + x) * geometry_.output_channels, pixels,
                          pixels == 1 ? 0 : width.stride * geometry_.input_channels};
      function_(geometry_, run, result, frame.At(a_), frame.At(b_));
      x += pixels;
    }
  }

  int64_t ListTaps(int64_t image, const TapRange& slices, const TapRange& lines, const TapRange& columns,
                   Tap* taps) const {
    const auto& [depth, height, width] = geometry_.axes;
    int64_t count = 0;
    for (int64_t z = slices.begin; z < slices.end; z++) {
      const int64_t slice = image * depth.input + slices.origin + z * depth.dilation;
      for (int64_t y = lines.begin; y < lines.end; y++) {
        const int64_t line = slice * height.input + lines.origin + y * height.dilation;
        // A pool's window may be too large to number, and its taps need no numbers. Unsigned, that is harmless.
        const uint64_t first_index = (static_cast<uint64_t>(z) * height.taps + y) * width.taps;
        for (int64_t x = columns.begin; x < columns.end; x++) {
          const int64_t pixel = line * width.input + columns.origin + x * width.dilation;
          taps[count++] = {pixel * geometry_.input_channels, static_cast<int64_t>(first_index + x)};
        }
      }
    }
    return count;
  }

  WindowGeometry geometry_;
  WindowResult kind_;
  WindowFunction function_;
  Slot a_;
  Slot b_;
  Tensor result_;
  int64_t rows_per_image_;
  std::optional<PartialSums> sums_;
};

}  // namespace

WindowGeometry MakeGeometry(const Shape& input, const Shape& output, const std::array<Shape, 4>& lists) {
  const size_t rank = input.size();
  Require((rank == 4 || rank == 5) && output.size() == rank, "images with two or three spatial axes");
  Require(input[0] == output[0], "one batch size");
  for (const Shape& list : lists) Require(list.size() == rank - 2, "window parameters for each spatial axis");
  const auto& [taps, strides, dilations, pads] = lists;

  WindowGeometry geometry;
  geometry.batch = input[0];
  geometry.input_channels = input.back();
  geometry.output_channels = output.back();
  const bool is_empty = ElementCount(input) == 0;
  for (size_t i = 0; i < rank - 2; i++) {
    WindowAxis& axis = geometry.axes[i + 5 - rank];
    axis = {is_empty ? 0 : input[i + 1], output[i + 1], taps[i], strides[i], dilations[i], pads[i]};
    Require(axis.taps >= 0 && axis.stride > 0 && axis.dilation > 0, "positive strides and dilations");
    // Steps that are never taken may be huge.
    if (axis.output <= 1) axis.stride = 1;
    if (axis.taps <= 1) axis.dilation = 1;
    CheckedProduct(axis.output, axis.stride);
    CheckedProduct(axis.taps, axis.dilation);
  }
  return geometry;
}

std::unique_ptr<Kernel> MakeWindowKernel(const KernelSpec& spec, const WindowGeometry& geometry, WindowResult kind,
                                         WindowFunction function, double nanos_per_tap) {
  return std::make_unique<WindowKernel>(spec, geometry, kind, function, nanos_per_tap);
}

}  // namespace haft
