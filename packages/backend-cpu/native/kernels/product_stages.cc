// The stages that are products of small float32 matrices, as in attention.
//
// Under a causal or a padding mask, a block of attention weights ends in columns of zeros, and so does its gradient.
// Those are left out of a product, unless the other operand has a NaN or an infinity for them to meet.

#include <cstring>

#include "kernels/packed_matrix.h"
#include "kernels/stages.h"
#include "kernels/strided.h"
#include "simd/inspect.h"
#include "simd/products.h"

namespace haft {
namespace {

// One matrix for each group of rows.
struct Matrices {
  Matrices(const RowsSpec::View& view, int64_t groups)
      : slot(view.slot), layout(view.shape, view.layout, DType::kFloat32, view.slot) {
    const size_t rank = view.shape.size();
    Require(rank >= 2, "matrices in a product");
    rows = view.shape[rank - 2];
    columns = view.shape[rank - 1];
    row_stride = view.layout.strides[rank - 2];
    column_stride = view.layout.strides[rank - 1];
    Require(rows > 1 && columns > 1 && layout.count() / rows / columns == groups, "a matrix for each group of rows");
    Require(row_stride == 1 || column_stride == 1, "matrices with a stride of 1");
  }

  float* At(const Frame& frame, int64_t group, int64_t row) const {
    return frame.At<float>(slot) + layout.OffsetOf(group * rows * columns) + row * row_stride;
  }

  Slot slot;
  Strided layout;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

class ProductStage : public Stage {
 protected:
  ProductStage(const RowsSpec::Stage& spec, const RowPlan& plan)
      : group_rows_(plan.group_rows),
        a_(spec.views[0], plan.rows / group_rows_),
        b_(spec.views[1], plan.rows / group_rows_),
        result_(spec.views[2], plan.rows / group_rows_),
        block_offsets_(Multiples(plan.block_rows, a_.row_stride)),
        column_offsets_(Multiples(a_.columns, a_.column_stride)) {
    Require(a_.rows == group_rows_ && result_.columns == b_.columns, "a product whose shapes agree");
    needs_.nanos = Nanos(a_.layout.count(), Nanos(b_.columns, kNanosPerProduct));
  }

  int64_t PackedSize(int64_t depth) const { return depth * RoundUp(b_.columns, products_.panel_width); }

  void Pack(const float* b, int64_t depth, float* packed) const {
    products_.pack_block({b, depth, b_.columns, b_.row_stride, b_.column_stride}, packed, 0, depth);
  }

  // Takes a product with all the columns of `b`, in panels of `packed_depth` rows.
  void Multiply(const simd::PanelProduct& whole, int64_t packed_depth) const {
    const int64_t width = products_.panel_width;
    simd::PanelProduct part = whole;
    part.has_dense_turns = whole.depth > 1 && whole.depth_offsets[1] - whole.depth_offsets[0] == 1;
    for (int64_t k = 0; k < whole.depth; k += simd::kPanelDepth) {
      part.depth = std::min(simd::kPanelDepth, whole.depth - k);
      part.depth_offsets = whole.depth_offsets + k;
      part.adds_to_c = whole.adds_to_c || k > 0;
      for (int64_t column = 0; column < whole.columns; column += width) {
        part.columns = std::min(width, whole.columns - column);
        part.b = whole.b + column * packed_depth + k * RoundUp(part.columns, products_.lanes);
        part.c = whole.c + column;
        products_.multiply(part);
      }
    }
  }

  // How many columns of a block of `a` come before those that hold only zeros. At least 1.
  int64_t UsedColumns(const float* a, int64_t rows) const {
    if (a_.column_stride != 1) return a_.columns;
    return std::max<int64_t>(1, inspect_.used_columns(a, rows, a_.columns, a_.row_stride));
  }

  bool IsFinite(const float* b, int64_t depth) const {
    if (b_.column_stride == 1) return inspect_.is_finite(b, depth, b_.columns, b_.row_stride);
    return inspect_.is_finite(b, b_.columns, depth, b_.column_stride);
  }

  void CopyOut(const float* dense, int64_t rows, float* result) const {
    const int64_t columns = result_.columns;
    for (int64_t i = 0; i < rows; i++, dense += columns, result += result_.row_stride) {
      if (result_.column_stride == 1) {
        std::copy_n(dense, columns, result);
      } else {
        for (int64_t j = 0; j < columns; j++) result[j * result_.column_stride] = dense[j];
      }
    }
  }

  simd::Products products_ = simd::FindProducts();
  simd::Inspect inspect_ = simd::FindInspect();
  int64_t group_rows_;
  Matrices a_;
  Matrices b_;
  Matrices result_;
  std::vector<int64_t> block_offsets_;
  std::vector<int64_t> column_offsets_;
};

// result = a b. Each item packs its `b` once.
class RowProduct : public ProductStage {
 public:
  RowProduct(const RowsSpec::Stage& spec, const RowPlan& plan) : ProductStage(spec, plan) {
    Require(b_.rows == a_.columns && result_.rows == a_.rows, "a product whose shapes agree");
    const int64_t dense_size = result_.column_stride == 1 ? 0 : plan.block_rows * result_.columns;
    needs_.scratch_bytes = kAlignment + (PackedSize(b_.rows) + dense_size) * kFloatBytes;
  }

  void Run(const Frame& frame, const RowBlock& block, std::byte* scratch) const override {
    auto& finiteness = *reinterpret_cast<Finiteness*>(scratch);
    auto* packed = reinterpret_cast<float*>(scratch + kAlignment);
    const int64_t group = block.begin / group_rows_;
    const int64_t first = block.begin % group_rows_;
    if (block.starts_item) {
      Pack(b_.At(frame, group, 0), b_.rows, packed);
      finiteness = Finiteness::kUnknown;
    }
    const float* a = a_.At(frame, group, first);
    const int64_t used = UsedColumns(a, block.rows());
    if (used < b_.rows && finiteness == Finiteness::kUnknown) {
      finiteness = IsFinite(b_.At(frame, group, 0), b_.rows) ? Finiteness::kFinite : Finiteness::kNotFinite;
    }
    const int64_t depth = finiteness == Finiteness::kFinite ? used : b_.rows;
    float* result = result_.At(frame, group, first);
    const bool is_direct = result_.column_stride == 1;
    float* out = is_direct ? result : packed + PackedSize(b_.rows);
    Multiply({a, block_offsets_.data(), column_offsets_.data(), packed, simd::kPacked, out,
              is_direct ? result_.row_stride : b_.columns, block.rows(), b_.columns, depth, false},
             b_.rows);
    if (!is_direct) CopyOut(out, block.rows(), result);
  }

 private:
  enum class Finiteness : uint8_t { kUnknown, kFinite, kNotFinite };
};

// result = aᵀ b, summed over the blocks of an item, which is a whole group.
class SummedProduct : public ProductStage {
 public:
  SummedProduct(const RowsSpec::Stage& spec, const RowPlan& plan)
      : ProductStage(spec, plan), packed_size_(PackedSize(plan.block_rows)) {
    Require(b_.rows == a_.rows && result_.rows == a_.columns, "a product whose shapes agree");
    needs_.scratch_bytes = (packed_size_ + result_.rows * result_.columns) * kFloatBytes;
  }

  void Run(const Frame& frame, const RowBlock& block, std::byte* scratch) const override {
    auto* packed = reinterpret_cast<float*>(scratch);
    float* sums = packed + packed_size_;
    if (block.starts_item) std::memset(sums, 0, result_.rows * result_.columns * kFloatBytes);
    const int64_t group = block.begin / group_rows_;
    const float* a = a_.At(frame, group, block.begin % group_rows_);
    const float* b = b_.At(frame, group, block.begin % group_rows_);
    Pack(b, block.rows(), packed);
    int64_t used = UsedColumns(a, block.rows());
    if (used < a_.columns && !IsFinite(b, block.rows())) used = a_.columns;
    Multiply({a, column_offsets_.data(), block_offsets_.data(), packed, simd::kPacked, sums, b_.columns, used,
              b_.columns, block.rows(), true},
             block.rows());
    if (block.ends_item) CopyOut(sums, result_.rows, result_.At(frame, group, 0));
  }

 private:
  int64_t packed_size_;
};

}  // namespace

std::unique_ptr<Stage> MakeRowProduct(const RowsSpec::Stage& spec, const RowPlan& plan) {
  return std::make_unique<RowProduct>(spec, plan);
}

std::unique_ptr<Stage> MakeSummedProduct(const RowsSpec::Stage& spec, const RowPlan& plan) {
  return std::make_unique<SummedProduct>(spec, plan);
}

}  // namespace haft
