// Float32 depthwise convolution. For each stretch of a row of outputs it lists where the pixels under the taps lie,
// with a pixel of zeros for padding, so one loop serves edges, strides, dilations and volumes.

#include "kernels/conv.h"
#include "kernels/epilogue.h"
#include "kernels/packed_matrix.h"
#include "simd/depthwise.h"

namespace haft {
namespace {

constexpr int64_t kLongestStretch = 16 * simd::kDepthwisePixels;

class DepthwiseConv : public Kernel {
 public:
  DepthwiseConv(const KernelSpec& spec, const WindowGeometry& geometry, std::unique_ptr<Kernel> fallback)
      : geometry_(geometry),
        images_(spec.operands[0].slot),
        filter_(spec.operands[1]),
        result_(spec.result.slot),
        epilogue_(spec, geometry.output_channels),
        fallback_(std::move(fallback)) {
    const WindowAxis& width = geometry.axes[2];
    loop_ = width.dilation == 1 ? simd::FindDepthwiseLoop(width.taps, width.stride) : nullptr;
    // Without a loop for whole lines of the window, each tap is a line of its own.
    const int64_t line_taps = loop_ != nullptr ? width.taps : 1;
    const int64_t line_stride = loop_ != nullptr ? width.stride : 1;
    if (loop_ == nullptr) loop_ = simd::FindDepthwiseLoop(1, 1);
    lines_per_row_ = width.taps / line_taps;
    entry_step_ = width.stride / line_stride;
    stretches_per_row_ = CeilDiv(width.output, kLongestStretch);
    stretch_ = RoundUp(CeilDiv(width.output, stretches_per_row_), simd::kDepthwisePixels);
    line_length_ = (stretch_ - 1) * line_stride + line_taps;
    CheckedProduct(line_length_, entry_step_);

    const int64_t entries = CheckedProduct(geometry.Taps() / line_taps, line_length_);
    needs_.workspace_bytes = geometry.input_channels * kFloatBytes;
    needs_.scratch_bytes = entries * int64_t{sizeof(float*)};
    needs_.nanos = 2 * geometry.ConvNanos() + Nanos(spec.result.count, 4 * kNanosPerByte);
    needs_.Accommodate(fallback_->needs());
    epilogue_.AddTo(needs_);
  }

  void Run(const Frame& frame) const override {
    if (geometry_.SkipsPadding() && !AreFinite(frame.At<float>(filter_.slot), filter_.count)) {
      return fallback_->Run(frame);
    }
    std::fill_n(reinterpret_cast<float*>(frame.workspace), geometry_.input_channels, 0.0F);
    const simd::Finish finish = epilogue_.FinishFor(frame);
    const int64_t rows = geometry_.batch * geometry_.axes[0].output * geometry_.axes[1].output;
    ParallelFor(frame, rows * stretches_per_row_, needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t index = begin; index < end; index++) {
        RunStretch(frame, index / stretches_per_row_, index % stretches_per_row_ * stretch_, finish, scratch);
      }
    });
  }

 private:
  void RunStretch(const Frame& frame, int64_t row, int64_t first, const simd::Finish& finish,
                  std::byte* scratch) const {
    const int64_t width = geometry_.axes[2].output;
    const int64_t channels = geometry_.input_channels;
    const int64_t first_pixel = row * width + first;
    const int64_t outputs = std::min(stretch_, width - first);
    auto** pixels = reinterpret_cast<const float**>(scratch);
    const int64_t lines = ListPixels(frame, row, first, pixels);
    loop_({pixels, lines, line_length_, frame.At<float>(filter_.slot), channels,
           frame.At<float>(result_) + first_pixel * channels, outputs, &finish});
    epilogue_.RunRest(frame, first_pixel, outputs, scratch);
  }

  // Returns the number of lines.
  int64_t ListPixels(const Frame& frame, int64_t row, int64_t first, const float** pixels) const {
    const auto& [depth, height, width] = geometry_.axes;
    const int64_t slice = row / height.output;
    const float* image =
        frame.At<float>(images_) + slice / depth.output * geometry_.InputPixels() * geometry_.input_channels;
    const auto* zeros = reinterpret_cast<const float*>(frame.workspace);
    int64_t lines = 0;
    for (int64_t i = 0; i < depth.taps; i++) {
      const int64_t z = depth.InputAt(slice % depth.output, i);
      for (int64_t j = 0; j < height.taps; j++) {
        const int64_t y = height.InputAt(row % height.output, j);
        const bool is_inside = depth.Contains(z) && height.Contains(y);
        const float* line =
            is_inside ? image + (z * height.input + y) * width.input * geometry_.input_channels : nullptr;
        for (int64_t k = 0; k < lines_per_row_; k++, lines++) {
          ListLine(line, width.InputAt(first, k), zeros, pixels + lines * line_length_);
        }
      }
    }
    return lines;
  }

  void ListLine(const float* line, int64_t x, const float* zeros, const float** entries) const {
    const int64_t width = line == nullptr ? 0 : geometry_.axes[2].input;
    const int64_t channels = geometry_.input_channels;
    const int64_t step = entry_step_;
    for (const float** end = entries + line_length_; entries != end; entries++, x += step) {
      *entries = x >= 0 && x < width ? line + x * channels : zeros;
    }
  }

  WindowGeometry geometry_;
  Slot images_;
  Tensor filter_;
  Slot result_;
  Epilogue epilogue_;
  std::unique_ptr<Kernel> fallback_;
  simd::DepthwiseLoop loop_;
  // For one row of the window.
  int64_t lines_per_row_;
  // In pixels, from one entry of a line to the next.
  int64_t entry_step_;
  int64_t line_length_;
  int64_t stretches_per_row_;
  int64_t stretch_;
};

}  // namespace

std::unique_ptr<Kernel> MakeDepthwiseConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                          std::unique_ptr<Kernel> fallback) {
  return std::make_unique<DepthwiseConv>(spec, geometry, std::move(fallback));
}

}  // namespace haft
