// Cuts the result of a product into blocks, for threads to take. The cuts depend on the thread count and the cache, so
// no sum may depend on them.

#pragma once

#include <cstdint>

namespace haft {

class Tiling {
 public:
  struct Axis {
    int64_t size;
    // Cuts fall on multiples of this.
    int64_t unit;
    // No block is longer, unless one unit is.
    int64_t most;
    // What a block costs beyond its own length, such as for fetching the other operand again.
    int64_t overhead;
  };

  struct Block {
    int64_t matrix;
    int64_t first_row;
    int64_t rows;
    int64_t first_column;
    int64_t columns;
  };

  // With `is_by_columns`, neighbouring blocks, which one thread will take, share their columns and not their rows.
  Tiling(int64_t matrices, const Axis& rows, const Axis& columns, bool is_by_columns);

  int64_t count() const { return matrices_ * rows_.parts * columns_.parts; }
  bool HasWholeRows() const { return columns_.parts == 1; }
  int64_t MostRows() const { return rows_.Longest(); }
  int64_t MostColumns() const { return columns_.Longest(); }
  Block operator[](int64_t index) const;

 private:
  struct Cuts {
    Axis axis;
    int64_t parts;

    int64_t Units() const;
    int64_t Start(int64_t part) const;
    int64_t Longest() const;
  };

  int64_t matrices_;
  Cuts rows_;
  Cuts columns_;
  bool is_by_columns_;
};

}  // namespace haft
