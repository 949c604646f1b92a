// The layout in which products read their second operand fastest, and how a weight is kept in it.
//
// The rows are cut into blocks of equal depth, and each block into panels. The layout does not depend on the other
// operand's size, so one packed weight serves every batch size, and sums round the same whether it is kept or not.

#pragma once

#include <algorithm>
#include <vector>

#include "kernels/kernel.h"
#include "runtime/kept_forms.h"
#include "simd/products.h"

namespace haft {

constexpr int64_t kFloatBytes = sizeof(float);

class PackedMatrix {
 public:
  // Deeper blocks pass over the result less often, and shallower ones leave more of the cache to the other operand.
  static constexpr int64_t kMostDepth = 512;

  PackedMatrix(int64_t depth, int64_t columns, int64_t most_depth = kMostDepth);

  const simd::Products& products() const { return products_; }
  int64_t depth() const { return depth_; }
  int64_t block_depth() const { return block_depth_; }
  int64_t DepthAt(int64_t k) const { return std::min(block_depth_, depth_ - k); }
  // In floats, and a whole number of cache lines.
  int64_t size() const { return size_; }
  // So many columns of a block stay in the second-level cache, beside the next ones and the other operand.
  int64_t MostColumns() const;

  // Where a panel starts, in the block that starts at row `k`.
  int64_t OffsetOf(int64_t k, int64_t column) const { return k * padded_columns_ + column * DepthAt(k); }

  // Packs a part of the matrix, which starts at any row and at the first column of a panel.
  void Pack(simd::Panel part, int64_t first_row, int64_t first_column, float* packed) const;

  // Sets a product to fetch what it will read of `packed` if it goes on to these columns.
  void Announce(simd::PanelProduct& product, const float* packed, int64_t k, int64_t column, int64_t columns) const;

  // Multiplies by `packed` from `column` on, block by block. `aim(product, k)` points it at the other operand's
  // part of each. The product's own `finish` and `upcoming` go with the last block.
  template <class Aim>
  void Multiply(const simd::PanelProduct& whole, const float* packed, int64_t column, const Aim& aim) const {
    for (int64_t k = 0; k < depth_; k += block_depth_) {
      simd::PanelProduct product = PartOf(whole, k);
      product.b = packed + OffsetOf(k, column);
      product.b_stride = simd::kPacked;
      product.is_b_cold = whole.is_b_cold && k == 0;
      if (k + block_depth_ < depth_) Announce(product, packed, k + block_depth_, column, whole.columns);
      aim(product, k);
      products_.multiply(product);
    }
  }

  // The part of a product that takes the block at row `k`, but for its operands.
  simd::PanelProduct PartOf(simd::PanelProduct product, int64_t k) const {
    product.depth = DepthAt(k);
    product.adds_to_c = k > 0;
    if (k + block_depth_ < depth_) product.finish = nullptr;
    return product;
  }

 private:
  simd::Products products_;
  int64_t depth_;
  int64_t block_depth_;
  int64_t padded_columns_;
  int64_t size_;
};

// A table of offsets for a PanelProduct.
inline std::vector<int64_t> Multiples(int64_t count, int64_t stride) {
  std::vector<int64_t> multiples(count);
  for (int64_t i = 0; i < count; i++) multiples[i] = i * stride;
  return multiples;
}

// The first part of a FormKey.
enum FormKind : int64_t { kMatrixForm, kFilterForm, kWinogradForm };

// The kept form of an operand, if it is a weight and has one by now. `fill(form)` writes `size` floats.
KeptForm FindKeptForm(const Frame& frame, const Tensor& operand, const FormKey& key, int64_t size,
                      FunctionRef<KeptForm&> fill);

inline float* FloatsOf(const KeptForm& form) {
  return reinterpret_cast<float*>(form.storage.data());
}

// Whether none of the floats is an infinity or NaN. It may also say no if they are so large that their sum overflows.
bool AreFinite(const float* values, int64_t count);

}  // namespace haft
