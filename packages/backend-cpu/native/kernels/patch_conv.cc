// Windows times the filter: `conv`, or `convInputGrad` over the transposed geometry.

#include "kernels/conv.h"
#include "kernels/epilogue.h"
#include "kernels/filter_view.h"
#include "kernels/packed_matrix.h"
#include "kernels/patches.h"
#include "kernels/tiling.h"

namespace haft {
namespace {

class PatchConv : public Kernel {
 public:
  PatchConv(const KernelSpec& spec, const WindowGeometry& geometry, std::unique_ptr<Kernel> fallback)
      : geometry_(geometry),
        is_transposed_(spec.primitive == Primitive::kConvInputGrad),
        images_(spec.operands[0].slot),
        filter_(spec.operands[1]),
        result_(spec.result.slot),
        patches_(geometry),
        layout_(geometry.Taps() * geometry.GroupInputs(), geometry.GroupOutputs()),
        tiling_(ChooseTiling()),
        epilogue_(spec, geometry.output_channels),
        fallback_(std::move(fallback)) {
    needs_.nanos = geometry.ConvNanos() + Nanos(spec.result.count, 4 * kNanosPerByte);
    needs_.held_bytes = patches_.HeldBytes();
    needs_.workspace_bytes = CheckedProduct(layout_.size(), geometry.groups * kFloatBytes);
    needs_.scratch_bytes = patches_.ScratchBytes();
    needs_.Accommodate(fallback_->needs());
    epilogue_.AddTo(needs_);
  }

  void Run(const Frame& frame) const override {
    const float* filter = frame.At<float>(filter_.slot);
    const FormKey key{kFilterForm,      geometry_.Taps(),      geometry_.GroupInputs(), geometry_.GroupOutputs(),
                      geometry_.groups, is_transposed_ ? 1 : 0};
    const KeptForm kept = FindKeptForm(frame, filter_, key, layout_.size() * geometry_.groups, [&](KeptForm& form) {
      form.is_finite = AreFinite(filter, filter_.count);
      PackFilter(frame, FloatsOf(form));
    });
    if (geometry_.SkipsPadding() && !(kept.storage ? kept.is_finite : AreFinite(filter, filter_.count))) {
      return fallback_->Run(frame);
    }
    float* packed = kept.storage ? FloatsOf(kept) : reinterpret_cast<float*>(frame.workspace);
    if (!kept.storage) PackFilter(frame, packed);

    const simd::Finish finish = epilogue_.FinishFor(frame);
    ParallelFor(frame, tiling_.count(), needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t index = begin; index < end; index++) RunBlock(frame, index, packed, finish, scratch);
    });
    if (!tiling_.HasWholeRows()) epilogue_.RunRest(frame);
  }

 private:
  // Each band is one of the tiling's matrices. A block takes the same columns of every group.
  Tiling ChooseTiling() const {
    const auto pixels = static_cast<int64_t>(patches_.window_offsets().size());
    const Tiling::Axis columns{geometry_.GroupOutputs(), layout_.products().panel_width, layout_.MostColumns(), 4};
    const bool is_filter_larger =
        geometry_.FilterSize() > geometry_.batch * geometry_.InputPixels() * geometry_.input_channels;
    return {patches_.band_count(), {pixels, pixels, pixels, 0}, columns, is_filter_larger};
  }

  void PackFilter(const Frame& frame, float* packed) const {
    const FilterView filter{frame.At<float>(filter_.slot), geometry_, is_transposed_};
    const int64_t taps = geometry_.Taps();
    const double nanos = Nanos(filter_.count, 8 * kNanosPerByte);
    ParallelFor(frame, geometry_.groups * taps, nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      for (int64_t index = begin; index < end; index++) {
        const auto [group, tap] = std::lldiv(index, taps);
        layout_.Pack(filter.Matrix(tap, group, 0, geometry_.GroupOutputs()), tap * geometry_.GroupInputs(), 0,
                     packed + group * layout_.size());
      }
    });
  }

  void RunBlock(const Frame& frame, int64_t index, const float* packed, const simd::Finish& finish,
                std::byte* scratch) const {
    const Tiling::Block block = tiling_[index];
    const Tiling::Block next = tiling_[std::min(index + 1, tiling_.count() - 1)];
    const Patches::Band band = patches_.Load(frame.At<float>(images_), block.matrix, scratch);
    simd::PanelProduct product{};
    product.row_offsets = patches_.window_offsets().data();
    product.has_dense_turns = geometry_.GroupInputs() % simd::kTurnDepth == 0;
    product.c_stride = geometry_.output_channels;
    product.rows = band.pixels;
    product.columns = block.columns;
    product.finish = &finish;
    layout_.Announce(product, packed, 0, next.first_column, next.columns);
    for (int64_t group = 0; group < geometry_.groups; group++) {
      product.a = band.patch + group * geometry_.GroupInputs();
      product.first_column = group * geometry_.GroupOutputs() + block.first_column;
      product.c = frame.At<float>(result_) + band.first_pixel * product.c_stride + product.first_column;
      layout_.Multiply(
          product, packed + group * layout_.size(), block.first_column,
          [&](simd::PanelProduct& part, int64_t k) { part.depth_offsets = &patches_.element_offsets()[k]; });
    }
    if (tiling_.HasWholeRows()) epilogue_.RunRest(frame, band.first_pixel, band.pixels, scratch);
  }

  WindowGeometry geometry_;
  bool is_transposed_;
  Slot images_;
  Tensor filter_;
  Slot result_;
  Patches patches_;
  PackedMatrix layout_;
  Tiling tiling_;
  Epilogue epilogue_;
  std::unique_ptr<Kernel> fallback_;
};

}  // namespace

bool CanUsePatches(Primitive primitive, const WindowGeometry& geometry) {
  const auto is_strided = [](const WindowAxis& axis) { return axis.stride > 1; };
  const bool has_stride = std::any_of(geometry.axes.begin(), geometry.axes.end(), is_strided);
  if (primitive == Primitive::kConvInputGrad && has_stride) return false;
  return Patches::AreCompact(ForwardGeometry(primitive, geometry));
}

std::unique_ptr<Kernel> MakePatchConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                      std::unique_ptr<Kernel> fallback) {
  return std::make_unique<PatchConv>(spec, ForwardGeometry(spec.primitive, geometry), std::move(fallback));
}

}  // namespace haft
