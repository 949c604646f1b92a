#include "kernels/tiling.h"

#include <algorithm>
#include <limits>

#include "base/sizes.h"
#include "runtime/compute_thread.h"

namespace haft {

int64_t Tiling::Cuts::Units() const {
  return CeilDiv(axis.size, axis.unit);
}

// The longer parts are spread evenly, so that any run of parts is about as much work as any other.
int64_t Tiling::Cuts::Start(int64_t part) const {
  const int64_t units = Units();
  return std::min(axis.size, (units / parts * part + CeilDiv(units % parts * part, parts)) * axis.unit);
}

int64_t Tiling::Cuts::Longest() const {
  return Start(1);
}

Tiling::Tiling(int64_t matrices, const Axis& rows, const Axis& columns, bool is_by_columns)
    : matrices_(matrices), rows_{rows, 1}, columns_{columns, 1}, is_by_columns_(is_by_columns) {
  for (Cuts* cuts : {&rows_, &columns_}) {
    cuts->parts = CeilDiv(cuts->Units(), std::max<int64_t>(cuts->axis.most / cuts->axis.unit, 1));
  }
  const int64_t threads = TeamSize();
  // Threads never run at quite the same speed, so one of them waits for a part of the last block.
  const double wait = threads > 1 ? 0.3 : 0;
  const auto cost = [](const Cuts& cuts) {
    const double mean = static_cast<double>(cuts.axis.size) / static_cast<double>(cuts.parts);
    return (mean + static_cast<double>(cuts.Longest())) / 2 + static_cast<double>(cuts.axis.overhead);
  };

  const Cuts coarse_rows = rows_;
  const Cuts coarse_columns = columns_;
  const int64_t enough = std::max(8 * threads, count() + count() / 2);
  const int64_t tries = 4 * threads;
  double least_time = std::numeric_limits<double>::infinity();
  for (Cuts r = coarse_rows; r.parts <= std::min(r.Units(), coarse_rows.parts + tries); r.parts++) {
    for (Cuts c = coarse_columns; c.parts <= std::min(c.Units(), coarse_columns.parts + tries); c.parts++) {
      const int64_t blocks = matrices * r.parts * c.parts;
      if (blocks > enough) break;
      const double time = (static_cast<double>(CeilDiv(blocks, threads)) + wait) * cost(r) * cost(c);
      if (time >= least_time) continue;
      least_time = time;
      rows_ = r;
      columns_ = c;
    }
  }
}

Tiling::Block Tiling::operator[](int64_t index) const {
  const int64_t bands = matrices_ * rows_.parts;
  const int64_t band = is_by_columns_ ? index % bands : index / columns_.parts;
  const int64_t column = is_by_columns_ ? index / bands : index % columns_.parts;
  const int64_t first_row = rows_.Start(band % rows_.parts);
  const int64_t first_column = columns_.Start(column);
  return {band / rows_.parts, first_row, rows_.Start(band % rows_.parts + 1) - first_row, first_column,
          columns_.Start(column + 1) - first_column};
}

}  // namespace haft
