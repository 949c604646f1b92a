// Float32 matrix products, block by block. `b` is a weight that is kept packed, or else each block packs its own part.
// `a` is read where it lies, unless it is transposed and many panels will read it.

#include <cstring>

#include "kernels/epilogue.h"
#include "kernels/matmul.h"
#include "kernels/packed_matrix.h"
#include "kernels/tiling.h"

namespace haft {
namespace {

// With a block's depth, this many rows of `a` stay in the second-level cache.
constexpr int64_t kCachedRows = 32 * simd::kTileRows;

// Rows of `a` that are read in one go are fetched this far ahead, unless there is a new part of `b` to fetch.
constexpr int64_t kRowsAhead = 9 * simd::kTileRows;

// With more rows, the wait for `b` at the start is too small a part to matter.
constexpr int64_t kMostColdRows = 512;

// Copies the columns of `from` in tiles, each with room for `packed_depth` rows.
void Interleave(const simd::Panel from, float* packed, int64_t packed_depth) {
  constexpr int64_t kTile = simd::kTileRows;
  constexpr int64_t kTogether = 8;
  for (int64_t first = 0; first < from.depth; first += kTogether) {
    const int64_t depth = std::min(kTogether, from.depth - first);
    for (int64_t column = 0; column < from.columns; column += kTile) {
      const float* in = from.data + first * from.depth_stride + column;
      float* out = packed + column * packed_depth + first * kTile;
      for (int64_t k = 0; k < depth; k++, in += from.depth_stride, out += kTile) {
        if (column % (2 * kTile) == 0) __builtin_prefetch(in + kTogether * from.depth_stride, 0, 2);
        if (column + kTile <= from.columns) {
          std::memcpy(out, in, kTile * kFloatBytes);
        } else {
          std::copy_n(in, from.columns - column, out);
        }
      }
    }
  }
}

class PanelMatmul : public Kernel {
 public:
  PanelMatmul(const KernelSpec& spec, const MatmulShape& shape)
      : shape_(shape),
        a_(spec.operands[0].slot),
        b_(spec.operands[1]),
        result_(spec.result.slot),
        layout_(shape.k, shape.n, PackedMatrix::kMostDepth / (shape.transpose_a ? 2 : 1)),
        packs_a_(shape.transpose_a && shape.m >= 64 && shape.n >= 64),
        packs_b_(PacksB()),
        kept_tiling_(TilingFor(false)),
        tiling_(TilingFor(packs_b_)),
        epilogue_(spec, shape.n) {
    const int64_t most_rows = std::max(tiling_.MostRows(), kept_tiling_.MostRows());
    ListOffsets(most_rows);
    const int64_t a_size = packs_a_ ? RoundUp(most_rows, simd::kTileRows) * layout_.block_depth() : 0;
    const int64_t b_size = RoundUp(tiling_.MostColumns(), layout_.products().lanes) * layout_.block_depth();
    packed_a_start_ = packs_b_ ? b_size : 0;
    needs_.scratch_bytes = (packed_a_start_ + a_size) * kFloatBytes;
    needs_.nanos = shape.NanosAt(kNanosPerProduct) + Nanos(shape.batch * shape.n * (shape.m + shape.k), 0.15);
    epilogue_.AddTo(needs_);
  }

  void Run(const Frame& frame) const override {
    const KeptForm kept = FindKeptB(frame);
    const Tiling& tiling = kept.storage ? kept_tiling_ : tiling_;
    const simd::Finish finish = epilogue_.FinishFor(frame);
    ParallelFor(frame, tiling.count(), needs_.nanos, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t index = begin; index < end; index++) {
        const Tiling::Block block = tiling[index];
        simd::PanelProduct product = ProductOf(frame, block, finish);
        if (kept.storage) {
          product.is_b_cold = shape_.m <= kMostColdRows;
          const Tiling::Block next = tiling[std::min(index + 1, tiling.count() - 1)];
          if (product.upcoming == nullptr || next.first_column != block.first_column || next.matrix != block.matrix) {
            layout_.Announce(product, FloatsOf(kept) + next.matrix * layout_.size(), 0, next.first_column,
                             next.columns);
          }
          layout_.Multiply(product, FloatsOf(kept) + block.matrix * layout_.size(), block.first_column,
                           [&](simd::PanelProduct& part, int64_t k) { AimAtA(part, k, scratch); });
        } else {
          MultiplyByPlainB(product, PlainB(frame, block.matrix, block.first_column, block.columns), scratch);
        }
        if (tiling.HasWholeRows())
          epilogue_.RunRest(frame, block.matrix * shape_.m + block.first_row, block.rows, scratch);
      }
    });
    if (!tiling.HasWholeRows()) epilogue_.RunRest(frame);
  }

 private:
  // A matrix that is no wider than a panel is as good as packed.
  bool PacksB() const {
    const simd::Products& products = layout_.products();
    return shape_.transpose_b || shape_.n % products.lanes != 0 || shape_.n > products.panel_width;
  }

  // Blocks that pack their own part of `b` are tall, so that little of it is packed twice, and wide, as the cache need
  // not hold the next part too.
  Tiling TilingFor(bool packs) const {
    const int64_t most_rows = packs && !packs_a_ ? 6 * kCachedRows : kCachedRows;
    const int64_t most_columns = layout_.MostColumns() * (packs ? 2 : 1);
    const Tiling::Axis rows{shape_.m, simd::kTileRows, most_rows, packs ? 12 : 3};
    const Tiling::Axis columns{shape_.n, layout_.products().panel_width, most_columns, packs_a_ ? 12 : 4};
    // Threads divide whichever is larger: `b`, or the rows of `a` and the result, which neighbouring kernels divide
    // too.
    const bool is_b_larger = shape_.k * shape_.n > shape_.m * (shape_.k + shape_.n);
    return {shape_.batch, rows, columns, shape_.batch == 1 && is_b_larger};
  }

  // Packed, a transposed `a` has each tile's rows interleaved.
  void ListOffsets(int64_t rows) {
    for (int64_t i = 0; i < rows; i++) {
      const int64_t in_tile = i % simd::kTileRows;
      row_offsets_.push_back(packs_a_ ? (i - in_tile) * layout_.block_depth() + in_tile : i * shape_.ARowStride());
    }
    depth_offsets_ = Multiples(layout_.block_depth(), packs_a_ ? simd::kTileRows : shape_.ADepthStride());
  }

  simd::Panel PlainB(const Frame& frame, int64_t matrix, int64_t first_column, int64_t columns) const {
    const float* b = frame.At<float>(b_.slot) + matrix * shape_.k * shape_.n + first_column * shape_.BColumnStride();
    return {b, shape_.k, columns, shape_.BDepthStride(), shape_.BColumnStride()};
  }

  KeptForm FindKeptB(const Frame& frame) const {
    if (!packs_b_) return {};
    const FormKey key{kMatrixForm, shape_.batch, shape_.k, shape_.n, shape_.transpose_b ? 1 : 0, layout_.block_depth()};
    return FindKeptForm(frame, b_, key, shape_.batch * layout_.size(), [&](KeptForm& form) {
      const int64_t blocks = CeilDiv(shape_.k, layout_.block_depth());
      const double nanos = Nanos(b_.count, 8 * kNanosPerByte);
      ParallelFor(frame, shape_.batch * blocks, nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
        for (int64_t index = begin; index < end; index++) {
          const int64_t k = index % blocks * layout_.block_depth();
          const simd::Panel rows = PlainB(frame, index / blocks, 0, shape_.n).Rows(k, layout_.DepthAt(k));
          layout_.Pack(rows, k, 0, FloatsOf(form) + index / blocks * layout_.size());
        }
      });
    });
  }

  // All but `b` and the depth.
  simd::PanelProduct ProductOf(const Frame& frame, const Tiling::Block& block, const simd::Finish& finish) const {
    simd::PanelProduct product{};
    product.a = frame.At<float>(a_) + block.matrix * shape_.m * shape_.k + block.first_row * shape_.ARowStride();
    product.row_offsets = row_offsets_.data();
    product.depth_offsets = depth_offsets_.data();
    product.has_dense_turns = !shape_.transpose_a;
    product.c = frame.At<float>(result_) + (block.matrix * shape_.m + block.first_row) * shape_.n + block.first_column;
    product.c_stride = shape_.n;
    product.rows = block.rows;
    product.columns = block.columns;
    product.finish = &finish;
    product.first_column = block.first_column;
    if (!shape_.transpose_a && shape_.k == layout_.block_depth()) {
      product.upcoming = product.a + kRowsAhead * shape_.k;
      product.upcoming_size = block.rows * shape_.k;
    }
    return product;
  }

  void MultiplyByPlainB(const simd::PanelProduct& whole, const simd::Panel& b, std::byte* scratch) const {
    auto* packed = reinterpret_cast<float*>(scratch);
    for (int64_t k = 0; k < shape_.k; k += layout_.block_depth()) {
      simd::PanelProduct product = layout_.PartOf(whole, k);
      const simd::Panel rows = b.Rows(k, product.depth);
      if (packs_b_) layout_.products().pack_block(rows, packed, 0, rows.depth);
      product.b = packs_b_ ? packed : rows.data;
      product.b_stride = packs_b_ ? simd::kPacked : rows.depth_stride;
      AimAtA(product, k, scratch);
      layout_.products().multiply(product);
    }
  }

  void AimAtA(simd::PanelProduct& product, int64_t first_k, std::byte* scratch) const {
    product.a += first_k * shape_.ADepthStride();
    if (!packs_a_) return;
    float* packed = reinterpret_cast<float*>(scratch) + packed_a_start_;
    Interleave({product.a, product.depth, product.rows, shape_.m, 1}, packed, layout_.block_depth());
    product.a = packed;
  }

  MatmulShape shape_;
  Slot a_;
  Tensor b_;
  Slot result_;
  PackedMatrix layout_;
  bool packs_a_;
  bool packs_b_;
  Tiling kept_tiling_;
  Tiling tiling_;
  Epilogue epilogue_;
  // In floats of scratch memory.
  int64_t packed_a_start_ = 0;
  std::vector<int64_t> row_offsets_;
  std::vector<int64_t> depth_offsets_;
};

}  // namespace

std::unique_ptr<Kernel> MakePanelMatmul(const KernelSpec& spec, const MatmulShape& shape) {
  return std::make_unique<PanelMatmul>(spec, shape);
}

}  // namespace haft
