// The transposed windows times the output's gradient. The two tables of offsets of a convolution just swap roles.

#include "kernels/conv.h"
#include "kernels/packed_matrix.h"
#include "kernels/partial_sums.h"
#include "kernels/patches.h"

namespace haft {
namespace {

class PatchFilterGrad : public Kernel {
 public:
  PatchFilterGrad(const KernelSpec& spec, const WindowGeometry& geometry, std::unique_ptr<Kernel> fallback)
      : geometry_(geometry),
        images_(spec.operands[0].slot),
        upstream_(spec.operands[1].slot),
        result_(spec.result),
        patches_(geometry),
        products_(simd::FindProducts()),
        window_size_(geometry.Taps() * geometry.GroupInputs()),
        nanos_(geometry.ConvNanos() + Nanos(spec.operands[1].count, 4 * kNanosPerByte)),
        sums_(spec.result, patches_.band_count(), nanos_),
        // A packed panel repays its copy only if several tiles of rows read it.
        packs_(window_size_ > 4 * simd::kTileRows || geometry.GroupOutputs() % products_.lanes != 0),
        fallback_(std::move(fallback)) {
    needs_.nanos = nanos_;
    needs_.held_bytes = patches_.HeldBytes();
    needs_.workspace_bytes = sums_.WorkspaceBytes();
    needs_.scratch_bytes = patches_.ScratchBytes() + simd::kPanelDepth * kBlockColumns * kFloatBytes;
    needs_.Accommodate(fallback_->needs());
  }

  void Run(const Frame& frame) const override {
    sums_.Run(frame, [&](int64_t begin, int64_t end, std::byte* sums, std::byte* scratch) {
      for (int64_t band = begin; band < end; band++) AddBand(frame, band, reinterpret_cast<float*>(sums), scratch);
    });
    if (geometry_.SkipsPadding() && !AreFinite(frame.At<float>(result_.slot), result_.count)) fallback_->Run(frame);
  }

 private:
  static constexpr int64_t kBlockColumns = 64;

  void AddBand(const Frame& frame, int64_t index, float* sums, std::byte* scratch) const {
    const Patches::Band band = patches_.Load(frame.At<float>(images_), index, scratch);
    auto* packed = reinterpret_cast<float*>(scratch + patches_.ScratchBytes());
    const int64_t channels = geometry_.output_channels;
    const int64_t outputs = geometry_.GroupOutputs();
    const int64_t block = CeilDiv(band.pixels, CeilDiv(band.pixels, simd::kPanelDepth));
    for (int64_t pixel = 0; pixel < band.pixels; pixel += block) {
      const int64_t depth = std::min(block, band.pixels - pixel);
      for (int64_t group = 0; group < geometry_.groups; group++) {
        for (int64_t first = group * outputs; first < (group + 1) * outputs; first += kBlockColumns) {
          const int64_t columns = std::min(kBlockColumns, (group + 1) * outputs - first);
          const float* upstream = frame.At<float>(upstream_) + (band.first_pixel + pixel) * channels + first;
          if (packs_) products_.pack_block({upstream, depth, columns, channels, 1}, packed, 0, depth);
          products_.multiply({band.patch + group * geometry_.GroupInputs(), patches_.element_offsets().data(),
                              &patches_.window_offsets()[pixel], packs_ ? packed : upstream,
                              packs_ ? simd::kPacked : channels, sums + first, channels, window_size_, columns, depth,
                              true});
        }
      }
    }
  }

  WindowGeometry geometry_;
  Slot images_;
  Slot upstream_;
  Tensor result_;
  Patches patches_;
  simd::Products products_;
  int64_t window_size_;
  double nanos_;
  PartialSums sums_;
  bool packs_;
  std::unique_ptr<Kernel> fallback_;
};

}  // namespace

std::unique_ptr<Kernel> MakePatchFilterGrad(const KernelSpec& spec, const WindowGeometry& geometry,
                                            std::unique_ptr<Kernel> fallback) {
  return std::make_unique<PatchFilterGrad>(spec, geometry, std::move(fallback));
}

}  // namespace haft
