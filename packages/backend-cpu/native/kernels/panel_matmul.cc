// Float32 matrix products in blocks of rows. `b` is packed one panel at a time. `a` is read where it lies, unless it is
// spread out in memory and many panels will read it.

#include <cstring>
#include <optional>

#include "kernels/matmul.h"
#include "kernels/region.h"
#include "runtime/compute_thread.h"
#include "simd/products.h"

namespace haft {
namespace {

// With a panel's depth, this many rows of `a` stay in the second-level cache.
constexpr int64_t kBlockRows = 32 * simd::kTileRows;
constexpr int64_t kBlocksPerThread = 2;
constexpr int64_t kFloatBytes = sizeof(float);

class PanelMatmul : public Kernel {
 public:
  PanelMatmul(const KernelSpec& spec, const MatmulShape& shape)
      : shape_(shape),
        a_(spec.operands[0].slot),
        b_(spec.operands[1].slot),
        result_(spec.result.slot),
        products_(simd::FindProducts()),
        block_rows_(RoundUp(CeilDiv(shape.m, CeilDiv(shape.m, kBlockRows)), simd::kTileRows)),
        block_depth_(CeilDiv(shape.k, CeilDiv(shape.k, simd::kPanelDepth))),
        row_blocks_(CeilDiv(shape.m, block_rows_)) {
    // Columns are split only when the rows alone would leave threads idle.
    const int64_t splits = CeilDiv(kBlocksPerThread * TeamSize(), shape.batch * row_blocks_);
    block_columns_ = RoundUp(CeilDiv(shape.n, splits), products_.panel_width);
    column_blocks_ = CeilDiv(shape.n, block_columns_);
    needs_.nanos = shape.NanosAt(kNanosPerProduct) + Nanos(shape.batch * shape.n * (shape.m + shape.k), 0.15);
    const bool is_spread = shape.transpose_a ? shape.m >= 64 : shape.k >= 512;
    packs_a_ = is_spread && block_columns_ >= (shape.transpose_a ? 64 : 256);
    ListOffsets();
    needs_.scratch_bytes = (PanelSize() + (packs_a_ ? block_rows_ * PackedRowStride() : 0)) * kFloatBytes;
    if (spec.region) needs_.Accommodate(epilogue_.emplace(*spec.region).needs());
  }

  void Run(const Frame& frame) const override {
    const int64_t blocks = shape_.batch * row_blocks_ * column_blocks_;
    ParallelFor(frame, blocks, needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t block = begin; block < end; block++) RunBlock(frame, block, scratch);
    });
    if (epilogue_ && column_blocks_ > 1) epilogue_->Run(frame);
  }

 private:
  int64_t PanelSize() const { return block_depth_ * products_.panel_width; }
  // An odd number of cache lines, so that rows do not compete for the same sets of the cache.
  int64_t PackedRowStride() const { return (CeilDiv(block_depth_, 16) | 1) * 16; }

  // Packed, a transposed `a` has each tile's rows interleaved, and any other has its rows closer together.
  void ListOffsets() {
    const bool is_interleaved = packs_a_ && shape_.transpose_a;
    const int64_t row_stride = packs_a_ ? PackedRowStride() : shape_.ARowStride();
    for (int64_t i = 0; i < block_rows_; i++) {
      const int64_t in_tile = i % simd::kTileRows;
      row_offsets_.push_back(is_interleaved ? (i - in_tile) * row_stride + in_tile : i * row_stride);
    }
    const int64_t depth_stride = is_interleaved ? simd::kTileRows : shape_.ADepthStride();
    for (int64_t k = 0; k < block_depth_; k++) depth_offsets_.push_back(k * depth_stride);
  }

  const float* PackRows(const float* a, int64_t rows, int64_t depth, float* packed) const {
    const int64_t stride = PackedRowStride();
    if (!shape_.transpose_a) {
      for (int64_t i = 0; i < rows; i++) std::copy_n(a + i * shape_.k, depth, packed + i * stride);
      return packed;
    }
    for (int64_t k = 0; k < depth; k++) {
      const float* from = a + k * shape_.m;
      float* to = packed + k * simd::kTileRows;
      int64_t i = 0;
      for (; i + simd::kTileRows <= rows; i += simd::kTileRows) {
        std::memcpy(to + i * stride, from + i, simd::kTileRows * kFloatBytes);
      }
      if (i < rows) std::copy_n(from + i, rows - i, to + i * stride);
    }
    return packed;
  }

  void RunBlock(const Frame& frame, int64_t block, std::byte* scratch) const {
    const int64_t matrix = block / column_blocks_ / row_blocks_;
    const int64_t first_row = block / column_blocks_ % row_blocks_ * block_rows_;
    const int64_t rows = std::min(block_rows_, shape_.m - first_row);
    const int64_t first_column = block % column_blocks_ * block_columns_;
    const int64_t end_column = std::min(shape_.n, first_column + block_columns_);
    const int64_t first = (matrix * shape_.m + first_row) * shape_.n;
    const float* a = frame.At<float>(a_) + matrix * shape_.m * shape_.k + first_row * shape_.ARowStride();
    const float* b = frame.At<float>(b_) + matrix * shape_.k * shape_.n;
    auto* packed = reinterpret_cast<float*>(scratch);

    for (int64_t k = 0; k < shape_.k; k += block_depth_) {
      const int64_t depth = std::min(block_depth_, shape_.k - k);
      const float* left = a + k * shape_.ADepthStride();
      if (packs_a_) left = PackRows(left, rows, depth, packed + PanelSize());
      for (int64_t column = first_column; column < end_column; column += products_.panel_width) {
        const int64_t columns = std::min(products_.panel_width, end_column - column);
        const float* panel = b + k * shape_.BDepthStride() + column * shape_.BColumnStride();
        products_.pack({panel, depth, columns, shape_.BDepthStride(), shape_.BColumnStride()}, packed);
        products_.multiply({left, row_offsets_.data(), depth_offsets_.data(), packed, products_.panel_width,
                            frame.At<float>(result_) + first + column, shape_.n, rows, columns, depth, k > 0});
      }
    }
    if (epilogue_ && column_blocks_ == 1) epilogue_->RunRange(frame, first, first + rows * shape_.n, scratch);
  }

  MatmulShape shape_;
  Slot a_;
  Slot b_;
  Slot result_;
  simd::Products products_;
  int64_t block_rows_;
  int64_t block_depth_;
  int64_t block_columns_ = 0;
  int64_t row_blocks_;
  int64_t column_blocks_ = 0;
  bool packs_a_ = false;
  std::vector<int64_t> row_offsets_;
  std::vector<int64_t> depth_offsets_;
  std::optional<Region> epilogue_;
};

}  // namespace

std::unique_ptr<Kernel> MakePanelMatmul(const KernelSpec& spec, const MatmulShape& shape) {
  return std::make_unique<PanelMatmul>(spec, shape);
}

}  // namespace haft
