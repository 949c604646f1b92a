#include "kernels/patch_conv.h"

#include <cmath>
#include <optional>

#include "kernels/families.h"
#include "kernels/partial_sums.h"
#include "kernels/patches.h"
#include "kernels/region.h"
#include "simd/products.h"

namespace haft {
namespace {

constexpr int64_t kFloatBytes = sizeof(float);

// With strides of 1, the gradient by the image is a convolution of the output's gradient with the mirrored filter.
WindowGeometry Transposed(WindowGeometry geometry) {
  std::swap(geometry.input_channels, geometry.output_channels);
  for (WindowAxis& axis : geometry.axes) {
    std::swap(axis.input, axis.output);
    axis.pad = axis.Span() - 1 - axis.pad;
  }
  return geometry;
}

// The blocks of equal depth in which a long sum is taken.
int64_t BlockDepth(int64_t depth) {
  return CeilDiv(depth, CeilDiv(depth, simd::kPanelDepth));
}

class PatchKernel : public Kernel {
 protected:
  // The columns of one group that are multiplied together.
  struct Columns {
    int64_t group;
    int64_t first_in_group;
    int64_t first;
    int64_t count;
  };

  PatchKernel(const WindowGeometry& geometry, std::unique_ptr<Kernel> exact)
      : geometry_(geometry),
        patches_(geometry),
        products_(simd::FindProducts()),
        window_size_(geometry.Taps() * geometry.GroupInputs()),
        panels_per_group_(CeilDiv(geometry.GroupOutputs(), products_.panel_width)),
        exact_(std::move(exact)),
        sum_(FindReducer(Primitive::kAdd, DType::kFloat32)) {
    const double nanos_per_output = Nanos(window_size_, kNanosPerProduct) + 4 * kNanosPerByte;
    needs_.nanos = Nanos(geometry.batch * geometry.OutputPixels() * geometry.output_channels, nanos_per_output);
    needs_.held_bytes = patches_.HeldBytes();
  }

  int64_t PanelCount() const { return geometry_.groups * panels_per_group_; }

  Columns ColumnsOf(int64_t panel) const {
    const int64_t group = panel / panels_per_group_;
    const int64_t first = panel % panels_per_group_ * products_.panel_width;
    const int64_t outputs = geometry_.GroupOutputs();
    return {group, first, group * outputs + first, std::min(products_.panel_width, outputs - first)};
  }

  // Whether padding met, or would meet, something in `filter` that is not finite.
  bool IsSpoiledByPadding(const float* filter) const {
    if (!geometry_.IsPadded()) return false;
    float total = 0;
    sum_.rows(&total, filter, 1, geometry_.FilterSize());
    return !std::isfinite(total);
  }

  WindowGeometry geometry_;
  Patches patches_;
  simd::Products products_;
  int64_t window_size_;
  int64_t panels_per_group_;
  std::unique_ptr<Kernel> exact_;

 private:
  Reducer sum_;
};

// Windows times the filter: `conv`, or `convInputGrad` over the transposed geometry.
class PatchConv : public PatchKernel {
 public:
  PatchConv(const KernelSpec& spec, const WindowGeometry& geometry, std::unique_ptr<Kernel> exact)
      : PatchKernel(geometry, std::move(exact)),
        is_transposed_(spec.primitive == Primitive::kConvInputGrad),
        images_(spec.operands[0].slot),
        filter_(spec.operands[1].slot),
        result_(spec.result.slot) {
    needs_.workspace_bytes = CheckedProduct(PanelCount() * window_size_, products_.panel_width * kFloatBytes);
    needs_.scratch_bytes = patches_.ScratchBytes();
    needs_.Accommodate(exact_->needs());
    if (spec.region) needs_.Accommodate(epilogue_.emplace(*spec.region).needs());
  }

  void Run(const Frame& frame) const override {
    if (IsSpoiledByPadding(frame.At<float>(filter_))) return exact_->Run(frame);
    const double packing_nanos = Nanos(geometry_.FilterSize(), 8 * kNanosPerByte);
    ParallelFor(frame, PanelCount(), packing_nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      for (int64_t panel = begin; panel < end; panel++) PackFilter(frame, panel);
    });
    ParallelFor(frame, patches_.band_count(), needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t band = begin; band < end; band++) RunBand(frame, band, scratch);
    });
  }

 private:
  float* PackedPanel(const Frame& frame, int64_t panel) const {
    return reinterpret_cast<float*>(frame.workspace) + panel * window_size_ * products_.panel_width;
  }

  void PackFilter(const Frame& frame, int64_t panel) const {
    const float* filter = frame.At<float>(filter_);
    const Columns columns = ColumnsOf(panel);
    float* packed = PackedPanel(frame, panel);
    if (!is_transposed_) {
      products_.pack({filter + columns.first, window_size_, columns.count, geometry_.output_channels, 1}, packed);
      return;
    }
    const int64_t depth = geometry_.GroupInputs();
    const int64_t row_length = geometry_.input_channels;
    for (int64_t tap = geometry_.Taps(); tap-- > 0; packed += depth * products_.panel_width) {
      const int64_t row = tap * geometry_.GroupOutputs() + columns.first_in_group;
      products_.pack({filter + row * row_length + columns.group * depth, depth, columns.count, 1, row_length}, packed);
    }
  }

  void RunBand(const Frame& frame, int64_t index, std::byte* scratch) const {
    const Patches::Band band = patches_.Load(frame.At<float>(images_), index, scratch);
    const int64_t channels = geometry_.output_channels;
    const int64_t first = band.first_pixel * channels;
    const int64_t block = BlockDepth(window_size_);
    for (int64_t panel = 0; panel < PanelCount(); panel++) {
      const Columns columns = ColumnsOf(panel);
      for (int64_t k = 0; k < window_size_; k += block) {
        products_.multiply({band.patch + columns.group * geometry_.GroupInputs(), patches_.window_offsets().data(),
                            &patches_.element_offsets()[k], PackedPanel(frame, panel) + k * products_.panel_width,
                            products_.panel_width, frame.At<float>(result_) + first + columns.first, channels,
                            band.pixels, columns.count, std::min(block, window_size_ - k), k > 0});
      }
    }
    if (epilogue_) epilogue_->RunRange(frame, first, first + band.pixels * channels, scratch);
  }

  bool is_transposed_;
  Slot images_;
  Slot filter_;
  Slot result_;
  std::optional<Region> epilogue_;
};

// The transposed windows times the output's gradient. The two tables of offsets just swap roles.
class PatchFilterGrad : public PatchKernel {
 public:
  PatchFilterGrad(const KernelSpec& spec, const WindowGeometry& geometry, std::unique_ptr<Kernel> exact)
      : PatchKernel(geometry, std::move(exact)),
        images_(spec.operands[0].slot),
        upstream_(spec.operands[1].slot),
        result_(spec.result.slot),
        sums_(spec.result, patches_.band_count(), needs_.nanos),
        // A packed panel repays its copy only if several tiles of rows read it.
        packs_(window_size_ > 4 * simd::kTileRows || geometry.GroupOutputs() % products_.lanes != 0) {
    needs_.workspace_bytes = sums_.WorkspaceBytes();
    needs_.scratch_bytes = patches_.ScratchBytes() + simd::kPanelDepth * products_.panel_width * kFloatBytes;
    needs_.Accommodate(exact_->needs());
  }

  void Run(const Frame& frame) const override {
    sums_.Run(frame, [&](int64_t begin, int64_t end, std::byte* sums, std::byte* scratch) {
      for (int64_t band = begin; band < end; band++) AddBand(frame, band, reinterpret_cast<float*>(sums), scratch);
    });
    if (IsSpoiledByPadding(frame.At<float>(result_))) exact_->Run(frame);
  }

 private:
  void AddBand(const Frame& frame, int64_t index, float* sums, std::byte* scratch) const {
    const Patches::Band band = patches_.Load(frame.At<float>(images_), index, scratch);
    auto* packed = reinterpret_cast<float*>(scratch + patches_.ScratchBytes());
    const int64_t channels = geometry_.output_channels;
    const int64_t block = BlockDepth(band.pixels);
    for (int64_t pixel = 0; pixel < band.pixels; pixel += block) {
      const int64_t depth = std::min(block, band.pixels - pixel);
      for (int64_t panel = 0; panel < PanelCount(); panel++) {
        const Columns columns = ColumnsOf(panel);
        const float* upstream = frame.At<float>(upstream_) + (band.first_pixel + pixel) * channels + columns.first;
        if (packs_) products_.pack({upstream, depth, columns.count, channels, 1}, packed);
        products_.multiply({band.patch + columns.group * geometry_.GroupInputs(), patches_.element_offsets().data(),
                            &patches_.window_offsets()[pixel], packs_ ? packed : upstream,
                            packs_ ? products_.panel_width : channels, sums + columns.first, channels, window_size_,
                            columns.count, depth, true});
      }
    }
  }

  Slot images_;
  Slot upstream_;
  Slot result_;
  PartialSums sums_;
  bool packs_;
};

}  // namespace

bool CanUsePatches(Primitive primitive, const WindowGeometry& geometry) {
  if (primitive != Primitive::kConvInputGrad) return Patches::AreCompact(geometry);
  const auto is_strided = [](const WindowAxis& axis) { return axis.stride > 1; };
  return std::none_of(geometry.axes.begin(), geometry.axes.end(), is_strided) &&
         Patches::AreCompact(Transposed(geometry));
}

std::unique_ptr<Kernel> MakePatchConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                      std::unique_ptr<Kernel> exact) {
  if (spec.primitive == Primitive::kConvFilterGrad) {
    return std::make_unique<PatchFilterGrad>(spec, geometry, std::move(exact));
  }
  const bool is_transposed = spec.primitive == Primitive::kConvInputGrad;
  return std::make_unique<PatchConv>(spec, is_transposed ? Transposed(geometry) : geometry, std::move(exact));
}

}  // namespace haft
