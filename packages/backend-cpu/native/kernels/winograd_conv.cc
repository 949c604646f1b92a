// Winograd's convolution: `conv`, or `convInputGrad` over the transposed geometry. A block transforms the patches of
// its tiles, multiplies each of the 16 points by the filter's, and transforms the sums back.

#include <atomic>

#include "base/platform.h"
#include "kernels/conv.h"
#include "kernels/epilogue.h"
#include "kernels/filter_view.h"
#include "kernels/tiling.h"
#include "kernels/winograd_tiles.h"

namespace haft {
namespace {

constexpr int64_t kPoints = simd::kWinogradPoints;
constexpr int64_t kTaps = 9;
// With fewer, too little is saved to repay the transforms and the larger filter.
constexpr int64_t kLeastChannels = 24;
constexpr int64_t kLeastTiles = 32;
// The filter is transformed in pieces of this many rows and columns.
constexpr int64_t kPieceDepth = 16;
constexpr int64_t kPieceColumns = 64;
constexpr int64_t kPieceSize = SpreadStride(kPieceDepth * kPieceColumns);

class WinogradConv : public Kernel {
 public:
  WinogradConv(const KernelSpec& spec, const WindowGeometry& geometry, std::unique_ptr<Kernel> fallback)
      : geometry_(geometry),
        is_transposed_(spec.primitive == Primitive::kConvInputGrad),
        images_(spec.operands[0].slot),
        filter_(spec.operands[1]),
        result_(spec.result.slot),
        tiles_(geometry),
        loops_(simd::FindWinogradLoops()),
        layout_(geometry.input_channels, geometry.output_channels),
        tiling_(ChooseTiling()),
        filter_stride_(SpreadStride(layout_.size())),
        patch_stride_(SpreadStride(tiling_.MostRows() * geometry.input_channels)),
        sum_stride_(SpreadStride(tiling_.MostRows() * tiling_.MostColumns())),
        row_offsets_(Multiples(tiling_.MostRows(), geometry.input_channels)),
        depth_offsets_(Multiples(layout_.block_depth(), 1)),
        epilogue_(spec, geometry.output_channels),
        fallback_(std::move(fallback)) {
    needs_.nanos = geometry.ConvNanos() / 2;
    needs_.workspace_bytes = (kPoints * filter_stride_ + geometry.input_channels) * kFloatBytes;
    needs_.scratch_bytes = std::max(kPoints * (patch_stride_ + sum_stride_), kTaps * kPieceSize) * kFloatBytes;
    needs_.Accommodate(fallback_->needs());
    epilogue_.AddTo(needs_);
  }

  void Run(const Frame& frame) const override {
    const FormKey key{kWinogradForm, geometry_.input_channels, geometry_.output_channels, is_transposed_ ? 1 : 0};
    const KeptForm kept = FindKeptForm(frame, filter_, key, kPoints * filter_stride_,
                                       [&](KeptForm& form) { TransformFilter(frame, FloatsOf(form)); });
    float* filter = kept.storage ? FloatsOf(kept) : reinterpret_cast<float*>(frame.workspace);
    if (!kept.storage) TransformFilter(frame, filter);
    std::fill_n(Zeros(frame), geometry_.input_channels, 0.0F);

    const simd::Finish finish = epilogue_.FinishFor(frame);
    std::atomic<bool> is_finite = true;
    ParallelFor(frame, tiling_.count(), needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t index = begin; index < end && is_finite; index++) {
        if (!RunBlock(frame, index, filter, finish, reinterpret_cast<float*>(scratch))) is_finite = false;
      }
    });
    if (is_finite) {
      epilogue_.RunRest(frame);
    } else {
      fallback_->Run(frame);
    }
  }

 private:
  // Blocks are small enough to share the cache with the filter, unless it is so large that fetching it costs more.
  Tiling ChooseTiling() const {
    const int64_t filter_bytes = kPoints * layout_.size() * kFloatBytes;
    const int64_t most_tiles = filter_bytes <= platform::SecondLevelCacheBytes() / 2 ? 24 : 54;
    const int64_t most_columns = std::min<int64_t>(layout_.MostColumns(), 256);
    const Tiling::Axis rows{tiles_.count(), simd::kTileRows, most_tiles, 8};
    const Tiling::Axis columns{geometry_.output_channels, layout_.products().panel_width, most_columns, 12};
    return {1, rows, columns, geometry_.output_channels > tiles_.count()};
  }

  float* Zeros(const Frame& frame) const {
    return reinterpret_cast<float*>(frame.workspace) + kPoints * filter_stride_;
  }

  void TransformFilter(const Frame& frame, float* transformed) const {
    const FilterView filter{frame.At<float>(filter_.slot), geometry_, is_transposed_};
    const int64_t columns = geometry_.output_channels;
    const double nanos = Nanos(filter_.count, 16 * kNanosPerByte);
    const int64_t pieces = CeilDiv(layout_.depth(), kPieceDepth);
    ParallelFor(frame, pieces, nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t row = begin * kPieceDepth; row < end * kPieceDepth; row += kPieceDepth) {
        for (int64_t column = 0; column < columns; column += kPieceColumns) {
          TransformPiece(filter, row, column, transformed, reinterpret_cast<float*>(scratch));
        }
      }
    });
  }

  // Packs each tap first, since the transform treats all elements alike and so keeps their layout.
  void TransformPiece(const FilterView& filter, int64_t row, int64_t first_column, float* transformed,
                      float* taps) const {
    const simd::Products& products = layout_.products();
    const int64_t depth = std::min(kPieceDepth, layout_.depth() - row);
    const int64_t columns = std::min(kPieceColumns, geometry_.output_channels - first_column);
    for (int64_t tap = 0; tap < kTaps; tap++) {
      const simd::Panel piece = filter.Matrix(tap, 0, first_column, columns).Rows(row, depth);
      products.pack_block(piece, taps + tap * kPieceSize, 0, depth);
    }
    const int64_t k = row / layout_.block_depth() * layout_.block_depth();
    for (int64_t column = 0; column < columns; column += products.panel_width) {
      const int64_t width = std::min(products.panel_width, RoundUp(columns - column, products.lanes));
      float* points = transformed + layout_.OffsetOf(k, first_column + column) + (row - k) * width;
      loops_.from_filter(taps + column * depth, kPieceSize, {points, filter_stride_}, depth * width);
    }
  }

  // Returns whether all sums were finite.
  bool RunBlock(const Frame& frame, int64_t index, const float* filter, const simd::Finish& finish,
                float* patches) const {
    const Tiling::Block block = tiling_[index];
    const int64_t channels = geometry_.input_channels;
    tiles_.ForEach(block.first_row, block.rows, [&](int64_t i, const WinogradTiles::Place& place) {
      const auto pixels = tiles_.Patch(frame.At<float>(images_), place, Zeros(frame));
      loops_.from_patch(pixels, {patches + i * channels, patch_stride_}, channels);
    });

    float* sums = patches + kPoints * patch_stride_;
    MultiplyPoints(index, patches, filter, sums);

    bool is_finite = true;
    tiles_.ForEach(block.first_row, block.rows, [&](int64_t i, const WinogradTiles::Place& place) {
      const auto outputs = tiles_.Outputs(frame.At<float>(result_) + block.first_column, place);
      is_finite &= loops_.to_outputs({sums + i * block.columns, sum_stride_}, outputs, block.columns, finish,
                                     block.first_column);
    });
    return is_finite;
  }

  void MultiplyPoints(int64_t index, const float* patches, const float* filter, float* sums) const {
    const Tiling::Block block = tiling_[index];
    simd::PanelProduct product{};
    product.row_offsets = row_offsets_.data();
    product.depth_offsets = depth_offsets_.data();
    product.has_dense_turns = true;
    product.c_stride = block.columns;
    product.rows = block.rows;
    product.columns = block.columns;
    for (int64_t point = 0; point < kPoints; point++) {
      const Tiling::Block next = point + 1 < kPoints ? block : tiling_[std::min(index + 1, tiling_.count() - 1)];
      layout_.Announce(product, filter + (point + 1) % kPoints * filter_stride_, 0, next.first_column, next.columns);
      product.a = patches + point * patch_stride_;
      product.c = sums + point * sum_stride_;
      layout_.Multiply(product, filter + point * filter_stride_, block.first_column,
                       [](simd::PanelProduct& part, int64_t k) { part.a += k; });
    }
  }

  WindowGeometry geometry_;
  bool is_transposed_;
  Slot images_;
  Tensor filter_;
  Slot result_;
  WinogradTiles tiles_;
  simd::WinogradLoops loops_;
  PackedMatrix layout_;
  Tiling tiling_;
  // In floats, from one point to the next.
  int64_t filter_stride_;
  int64_t patch_stride_;
  int64_t sum_stride_;
  std::vector<int64_t> row_offsets_;
  std::vector<int64_t> depth_offsets_;
  Epilogue epilogue_;
  std::unique_ptr<Kernel> fallback_;
};

}  // namespace

bool SuitsWinograd(const WindowGeometry& geometry) {
  const auto& [depth, height, width] = geometry.axes;
  const auto fits = [](const WindowAxis& axis) { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
  const bool is_flat = depth.input == 1 && depth.output == 1 && depth.taps == 1 && depth.pad == 0;
  if (!is_flat || !fits(height) || !fits(width) || geometry.groups > 1) return false;
  return std::min(geometry.input_channels, geometry.output_channels) >= kLeastChannels &&
         WinogradTiles(geometry).count() >= kLeastTiles;
}

std::unique_ptr<Kernel> MakeWinogradConv(const KernelSpec& spec, const WindowGeometry& geometry,
                                         std::unique_ptr<Kernel> fallback) {
  return std::make_unique<WinogradConv>(spec, ForwardGeometry(spec.primitive, geometry), std::move(fallback));
}

}  // namespace haft
