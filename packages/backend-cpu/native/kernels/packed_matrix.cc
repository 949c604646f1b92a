#include "kernels/packed_matrix.h"

#include <cmath>

#include "base/platform.h"
#include "kernels/reducer.h"

namespace haft {

PackedMatrix::PackedMatrix(int64_t depth, int64_t columns, int64_t most_depth)
    : products_(simd::FindProducts()),
      depth_(depth),
      block_depth_(std::min(depth, RoundUp(CeilDiv(depth, CeilDiv(depth, most_depth)), 16))),
      padded_columns_(RoundUp(columns, products_.lanes)),
      size_(RoundUp(CheckedProduct(depth, padded_columns_), kAlignment / kFloatBytes)) {}

int64_t PackedMatrix::MostColumns() const {
  return platform::SecondLevelCacheBytes() / 4 / (block_depth_ * kFloatBytes);
}

void PackedMatrix::Pack(simd::Panel part, int64_t first_row, int64_t first_column, float* packed) const {
  const int64_t end = first_row + part.depth;
  for (int64_t row = first_row; row < end; row += part.depth) {
    const int64_t k = row / block_depth_ * block_depth_;
    part.depth = std::min(end, k + block_depth_) - row;
    products_.pack_block(part, packed + OffsetOf(k, first_column), row - k, DepthAt(k));
    part.data += part.depth * part.depth_stride;
  }
}

void PackedMatrix::Announce(simd::PanelProduct& product, const float* packed, int64_t k, int64_t column,
                            int64_t columns) const {
  product.upcoming = packed + OffsetOf(k, column);
  product.upcoming_size = DepthAt(k) * columns;
}

KeptForm FindKeptForm(const Frame& frame, const Tensor& operand, const FormKey& key, int64_t size,
                      FunctionRef<KeptForm&> fill) {
  if (!operand.weight) return {};
  const auto [is_constant, index] = *operand.weight;
  return FindKeptForm(is_constant ? frame.constants[index] : *frame.inputs[index], key, size * kFloatBytes, fill);
}

bool AreFinite(const float* values, int64_t count) {
  static const Reducer sum = FindReducer(Primitive::kAdd, DType::kFloat32);
  float total = 0;
  sum.rows(&total, values, 1, count);
  return std::isfinite(total);
}

}  // namespace haft
