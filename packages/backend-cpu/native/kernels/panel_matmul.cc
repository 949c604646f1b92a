// Float32 matrix products in blocks of rows. `a` is read where it lies, and `b` is packed one panel at a time.

#include <optional>

#include "kernels/matmul.h"
#include "kernels/region.h"
#include "simd/products.h"

namespace haft {
namespace {

// With a panel's depth, this many rows of `a` stay in the second-level cache.
constexpr int64_t kBlockRows = 32 * simd::kTileRows;
constexpr int64_t kLeastBlocks = 8;

std::vector<int64_t> Multiples(int64_t count, int64_t stride) {
  std::vector<int64_t> multiples(count);
  for (int64_t i = 0; i < count; i++) multiples[i] = i * stride;
  return multiples;
}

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
        row_blocks_(CeilDiv(shape.m, block_rows_)),
        row_offsets_(Multiples(block_rows_, shape.ARowStride())),
        depth_offsets_(Multiples(block_depth_, shape.ADepthStride())) {
    // Columns are split only when the rows alone would leave threads idle.
    const int64_t splits = CeilDiv(kLeastBlocks, shape.batch * row_blocks_);
    block_columns_ = RoundUp(CeilDiv(shape.n, splits), products_.panel_width);
    column_blocks_ = CeilDiv(shape.n, block_columns_);
    needs_.nanos = shape.NanosAt(kNanosPerProduct) + Nanos(shape.batch * shape.n * (shape.m + shape.k), 0.15);
    needs_.scratch_bytes = block_depth_ * products_.panel_width * int64_t{sizeof(float)};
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
      for (int64_t column = first_column; column < end_column; column += products_.panel_width) {
        const int64_t columns = std::min(products_.panel_width, end_column - column);
        const float* panel = b + k * shape_.BDepthStride() + column * shape_.BColumnStride();
        products_.pack({panel, depth, columns, shape_.BDepthStride(), shape_.BColumnStride()}, packed);
        products_.multiply({a + k * shape_.ADepthStride(), row_offsets_.data(), depth_offsets_.data(), packed,
                            products_.panel_width, frame.At<float>(result_) + first + column, shape_.n, rows, columns,
                            depth, k > 0});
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
  std::vector<int64_t> row_offsets_;
  std::vector<int64_t> depth_offsets_;
  std::optional<Region> epilogue_;
};

}  // namespace

std::unique_ptr<Kernel> MakePanelMatmul(const KernelSpec& spec, const MatmulShape& shape) {
  return std::make_unique<PanelMatmul>(spec, shape);
}

}  // namespace haft
