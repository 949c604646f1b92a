// A product is computed in tiles of sums that stay in registers while a panel of `b` streams from the cache.

#include "simd/products.h"

#include <algorithm>
#include <array>

#include "base/sizes.h"
#include "simd/packing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/products.cc"
#include <hwy/foreach_target.h>  // Recompiles this file per instruction set; must precede highway.h.
#include <hwy/highway.h>

#include "simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace haft::simd::HWY_NAMESPACE {

namespace {

// Enough to fetch the next block of `b` during a product of 48 rows.
constexpr int64_t kPrefetchesPerTurn = CeilDiv(kPanelWidth, 2 * kLineFloats);
// So many rows of `a` stay in cache while all panels pass by.
constexpr int64_t kGroupRows = 8 * kTileRows;

constexpr int64_t kShallowDepth = 64;

// Walks through memory that will be needed next, slowly enough to arrive at its end together with the product.
struct Lookahead {
  const char* next;
  int64_t step;
};

// One panel of a product.
struct Columns {
  const float* b;
  int64_t b_stride;
  int64_t first;
  int64_t count;
};

HWY_NOINLINE void StoreIncompleteTile(const PanelProduct& product, const float* sums, int64_t first_row, int64_t rows,
                                      const Columns& columns) {
  float* starts[kTileRows];
  for (int64_t i = 0; i < kTileRows; i++) {
    starts[i] = product.c + (first_row + std::min(i, rows - 1)) * product.c_stride + columns.first;
  }
  ForEachChannelVector(columns.count, [&](auto d, int64_t column) HAFT_IN_PLACE {
    using V = hn::Vec<decltype(d)>;
    const auto out = [&](int i) HAFT_IN_PLACE { return starts[i] + column; };
    Tile<decltype(d), kTileRows, 1> tile;
    tile.Clear();
    tile.Update([&](V, int i, int64_t) HAFT_IN_PLACE {
      const V sum = hn::LoadU(d, sums + std::min<int64_t>(i, rows - 1) * kPanelWidth + column);
      return product.adds_to_c ? hn::Add(sum, hn::LoadU(d, out(i))) : sum;
    });
    if (product.finish != nullptr) tile.Apply(*product.finish, out, product.first_column + columns.first + column);
    tile.Store(out);
  });
}

template <int kRows, int kVectors>
HWY_INLINE void AddOuterProduct(Tile<Floats, kRows, kVectors>& tile, const float* const (&a)[kRows], int64_t offset,
                                const float* b) {
  const Floats d;
  FloatVector row[kVectors];
#pragma GCC unroll 4
  for (int j = 0; j < kVectors; j++) row[j] = hn::LoadU(d, b + j * kLanes);
#pragma GCC unroll 8
  for (int i = 0; i < kRows; i++) {
    const FloatVector scale = hn::Set(d, a[i][offset]);
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; j++) AddProductTo(tile.sums[i][j], scale, row[j]);
  }
}

// For a panel with no gaps between its rows. Returns the depth that it took, which is a whole number of turns.
template <bool kHasDenseTurns, int kRows, int kVectors>
HWY_INLINE int64_t AddTurns(Tile<Floats, kRows, kVectors>& tile, const float* const (&a)[kRows],
                            const PanelProduct& product, const float* b, Lookahead& lookahead) {
  constexpr int64_t kStride = kVectors * kLanes;
  const int64_t depth = product.depth & -kTurnDepth;
  const int64_t* offsets = product.depth_offsets;
  auto [ahead, step] = lookahead;
  for (const int64_t* end = offsets + depth; offsets != end; offsets += kTurnDepth, b += kTurnDepth * kStride) {
    const int64_t first = *offsets;
#pragma GCC unroll 4
    for (int64_t k = 0; k < kTurnDepth; k++) {
      AddOuterProduct(tile, a, kHasDenseTurns ? first + k : offsets[k], b + k * kStride);
      // A panel this wide is too large for the first-level cache.
      if constexpr (kStride > 2 * kLineFloats) PrefetchFloats<kStride>(b + (k + 2 * kTurnDepth) * kStride);
      if (k >= kPrefetchesPerTurn) continue;
      __builtin_prefetch(ahead, 0, 2);
      ahead += step;
    }
  }
  lookahead.next = ahead;
  return depth;
}

// Every instruction saved here counts, most of all on a core that runs a second thread.
template <int kRows, int kVectors>
HWY_INLINE void AddOuterProducts(Tile<Floats, kRows, kVectors>& tile, const float* const (&a)[kRows],
                                 const PanelProduct& product, const Columns& columns, Lookahead& lookahead) {
  int64_t done = 0;
  if (columns.b_stride == kVectors * kLanes) {
    done = product.has_dense_turns ? AddTurns<true>(tile, a, product, columns.b, lookahead)
                                   : AddTurns<false>(tile, a, product, columns.b, lookahead);
  }
  const int64_t b_stride = columns.b_stride;
  const float* b = columns.b + done * b_stride;
  const int64_t* end = product.depth_offsets + product.depth;
#pragma GCC unroll 1
  for (const int64_t* offset = product.depth_offsets + done; offset != end; offset++, b += b_stride) {
    AddOuterProduct(tile, a, *offset, b);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void PrefetchTile(const float* tile, int64_t stride) {
#pragma GCC unroll 8
  for (int i = 0; i < kRows; i++) PrefetchFloats<kVectors * kLanes>(tile + i * stride);
}

// Takes the rows from `begin` up to `end`. Only tiles of four rows may be left incomplete.
template <int kRows, int kVectors>
HWY_NOINLINE void MultiplyTiles(const PanelProduct& product, const Columns& columns, int64_t begin, int64_t end,
                                Lookahead& lookahead) {
  const Floats d;
  const Finish* finish = product.finish;
  // A shallow tile is over before its own part of a large result could arrive, so it fetches that of a later one.
  const int64_t ahead = product.depth <= kShallowDepth && finish != nullptr ? kGroupRows / 2 * product.c_stride : 0;
  for (int64_t first = begin; first < end; first += kRows) {
    const int64_t rows = kRows > 4 ? kRows : std::min<int64_t>(kRows, end - first);
    float* const c = product.c + first * product.c_stride + columns.first;
    const auto out = [c, &product](int i) HAFT_IN_PLACE { return c + i * product.c_stride; };
    PrefetchTile<kRows, kVectors>(c + ahead, product.c_stride);
    if (finish != nullptr && finish->elements != nullptr) {
      PrefetchTile<kRows, kVectors>(finish->elements + (c - finish->result) + ahead, product.c_stride);
    }
    const float* a[kRows];
#pragma GCC unroll 8
    for (int i = 0; i < kRows; i++) a[i] = product.a + product.row_offsets[first + std::min<int64_t>(i, rows - 1)];

    Tile<Floats, kRows, kVectors> tile;
    tile.Clear();
    AddOuterProducts(tile, a, product, columns, lookahead);

    if (rows < kRows || columns.count < kVectors * kLanes) {
      HWY_ALIGN float sums[kRows * kPanelWidth];
      tile.Store([&](int i) HAFT_IN_PLACE { return sums + i * kPanelWidth; });
      StoreIncompleteTile(product, sums, first, rows, columns);
      continue;
    }
    if (product.adds_to_c) {
      tile.Update([&](FloatVector x, int i, int64_t j) HAFT_IN_PLACE { return hn::Add(x, hn::LoadU(d, out(i) + j)); });
    }
    if (finish != nullptr) tile.Apply(*finish, out, product.first_column + columns.first);
    tile.Store(out);
  }
}

// A tile of fewer than four rows has too few sums to keep the processor busy, so the last ones are evened out. By the
// remainder of the rows, this many go in a tile of five, and this many in tiles of four.
constexpr std::array<int64_t, kTileRows> kRowsInFives = {0, 5, 0, 5, 0, 5};
constexpr std::array<int64_t, kTileRows> kRowsInFours = {0, 8, 8, 4, 4, 0};

template <int kVectors>
HWY_INLINE void MultiplyPanel(const PanelProduct& product, const Columns& columns, int64_t begin, int64_t end,
                              Lookahead& lookahead) {
  if constexpr (kVectors > 1) {
    if (columns.count <= (kVectors - 1) * kLanes) {
      return MultiplyPanel<kVectors - 1>(product, columns, begin, end, lookahead);
    }
  }
  const int64_t remainder = (end - begin) % kTileRows;
  int64_t fours = end - kRowsInFours[remainder];
  int64_t fives = fours - kRowsInFives[remainder];
  if (fives < begin) fives = fours = begin;
  if (begin < fives) MultiplyTiles<6, kVectors>(product, columns, begin, fives, lookahead);
  if (fives < fours) MultiplyTiles<5, kVectors>(product, columns, fives, fours, lookahead);
  if (fours < end) MultiplyTiles<4, kVectors>(product, columns, fours, end, lookahead);
}

// Spreads the fetching of `size` floats over the time that so many rows and columns of a product take.
Lookahead LookaheadOf(const PanelProduct& product, const float* data, int64_t size, int64_t rows, int64_t columns) {
  const int64_t tiles = CeilDiv(rows, kTileRows) * CeilDiv(columns, kPanelWidth);
  const int64_t prefetches = tiles * (product.depth / kTurnDepth) * kPrefetchesPerTurn;
  if (size == 0 || prefetches == 0) return {reinterpret_cast<const char*>(&product), 0};
  return {reinterpret_cast<const char*>(data),
          std::min(kAlignment, CeilDiv(size * int64_t{sizeof(float)}, prefetches))};
}

Columns ColumnsAt(const PanelProduct& product, int64_t first) {
  const int64_t count = std::min(kPanelWidth, product.columns - first);
  if (product.b_stride == kPacked) return {product.b + first * product.depth, PackedWidth(count), first, count};
  return {product.b + first, product.b_stride, first, count};
}

int64_t GroupEnd(const PanelProduct& product, int64_t row) {
  return product.rows - row < kGroupRows + 2 * kTileRows ? product.rows : row + kGroupRows;
}

// Takes the first group of rows, and fetches each panel during the one before. Returns where that group ends.
int64_t MultiplyByColdPanels(const PanelProduct& product) {
  const int64_t end = GroupEnd(product, 0);
  const int64_t size = kPanelWidth * product.depth;
  Lookahead lookahead = LookaheadOf(product, product.b, size, end, kPanelWidth);
  for (int64_t first = 0; first < product.columns; first += kPanelWidth) {
    const Columns columns = ColumnsAt(product, first);
    const bool is_last = first + kPanelWidth >= product.columns;
    lookahead.next = reinterpret_cast<const char*>(is_last && product.upcoming ? product.upcoming : columns.b + size);
    MultiplyPanel<kPanelVectors>(product, columns, 0, end, lookahead);
  }
  return end;
}

void Multiply(const PanelProduct& product) {
  int64_t row = product.is_b_cold ? MultiplyByColdPanels(product) : 0;
  Lookahead lookahead =
      LookaheadOf(product, product.upcoming, product.upcoming_size, product.rows - row, product.columns);
  for (; row < product.rows; row = GroupEnd(product, row)) {
    for (int64_t first = 0; first < product.columns; first += kPanelWidth) {
      MultiplyPanel<kPanelVectors>(product, ColumnsAt(product, first), row, GroupEnd(product, row), lookahead);
    }
  }
}

}  // namespace

Products ProductsOf() {
  return {kLanes, kPanelWidth, Multiply, FindBlockPacker()};
}

}  // namespace haft::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace haft::simd {

HWY_EXPORT(ProductsOf);

Products FindProducts() {
  return HWY_DYNAMIC_DISPATCH(ProductsOf)();
}

}  // namespace haft::simd
#endif
