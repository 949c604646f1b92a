#include "kernels/strided.h"

#include <algorithm>
#include <cstring>

#include "simd/strips.h"

namespace haft {
namespace {

using Axis = Strided::Axis;

// A row shorter than this costs more to start than to copy.
constexpr int64_t kShortRow = 8;
constexpr int64_t kBandRows = 256;
constexpr int64_t kSquareSide = 16;

template <class T>
void ReadByColumns(T* to, const T* from, Axis columns, Axis rows) {
  for (int64_t first = 0; first < rows.size; first += kBandRows) {
    const int64_t end = std::min(rows.size, first + kBandRows);
    for (int64_t j = 0; j < columns.size; j++) {
      for (int64_t i = first; i < end; i++) to[i * columns.size + j] = from[i * rows.stride + j * columns.stride];
    }
  }
}

// A transposition goes through a small square, so that both sides use a whole cache line whenever they touch one.
template <class T>
void ReadBySquares(T* to, const T* from, Axis columns, Axis rows) {
  T square[kSquareSide][kSquareSide];
  for (int64_t top = 0; top < rows.size; top += kSquareSide) {
    const int64_t height = std::min(kSquareSide, rows.size - top);
    for (int64_t left = 0; left < columns.size; left += kSquareSide) {
      const int64_t width = std::min(kSquareSide, columns.size - left);
      const T* in = from + top * rows.stride + left * columns.stride;
      T* out = to + top * columns.size + left;
      if (height < kSquareSide || width < kSquareSide || rows.stride != 1) {
        for (int64_t i = 0; i < height; i++) {
          for (int64_t j = 0; j < width; j++) out[i * columns.size + j] = in[i * rows.stride + j * columns.stride];
        }
        continue;
      }
      for (int64_t j = 0; j < kSquareSide; j++) std::memcpy(square[j], in + j * columns.stride, sizeof(square[j]));
      for (int64_t i = 0; i < kSquareSide; i++) {
        for (int64_t j = 0; j < kSquareSide; j++) out[i * columns.size + j] = square[j][i];
      }
    }
  }
}

template <class T>
void ReadMatrix(std::byte* dense, const std::byte* strided, Axis columns, Axis rows) {
  auto* to = reinterpret_cast<T*>(dense);
  const auto* from = reinterpret_cast<const T*>(strided);
  if (columns.size < kShortRow && rows.size > columns.size) return ReadByColumns(to, from, columns, rows);
  if (sizeof(T) == 4 && columns.stride == 0) {
    return simd::FindStrips().spread(to, from, rows.size, columns.size, rows.stride);
  }
  const bool is_transposed = rows.stride != 0 && std::abs(rows.stride) < std::abs(columns.stride);
  if (is_transposed && rows.size >= kShortRow) return ReadBySquares(to, from, columns, rows);
  for (int64_t i = 0; i < rows.size; i++, to += columns.size) {
    const T* row = from + i * rows.stride;
    if (columns.stride == 1) {
      std::memmove(to, row, columns.size * sizeof(T));
    } else if (columns.stride == 0) {
      std::fill_n(to, columns.size, T(*row));
    } else {
      for (int64_t j = 0; j < columns.size; j++) to[j] = row[j * columns.stride];
    }
  }
}

template <class T>
void WriteMatrix(std::byte* strided, const std::byte* dense, Axis columns, Axis rows) {
  const auto* from = reinterpret_cast<const T*>(dense);
  for (int64_t i = 0; i < rows.size; i++, from += columns.size) {
    T* row = reinterpret_cast<T*>(strided) + i * rows.stride;
    if (columns.stride == 1 && columns.size >= kShortRow) {
      std::memmove(row, from, columns.size * sizeof(T));
    } else {
      for (int64_t j = 0; j < columns.size; j++) row[j * columns.stride] = from[j];
    }
  }
}

}  // namespace

Strided::Strided(const Shape& shape, const Layout& layout, DType dtype, const Slot& slot)
    : offset_(layout.offset), count_(ElementCount(shape)), element_size_(SizeOf(dtype)) {
  Require(layout.strides.size() == shape.size(), "a stride for each axis");
  int64_t lowest = offset_;
  int64_t highest = offset_;
  // At most 56 axes are longer than 1, so these sums cannot overflow.
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i] == 1) continue;
    const int64_t stride = layout.strides[i];
    (stride < 0 ? lowest : highest) += CheckedProduct(shape[i] - 1, stride);
    if (!axes_.empty() && stride == axes_.back().size * axes_.back().stride) {
      axes_.back().size *= shape[i];
    } else {
      axes_.push_back({shape[i], stride});
    }
  }
  Require(lowest >= 0 && highest < slot.bytes / element_size_, "layouts that stay inside their slots");
  if (axes_.empty()) axes_.push_back({1, 0});
  VisitSize(element_size_, [&](auto tag) {
    read_ = ReadMatrix<TypeOf<decltype(tag)>>;
    write_ = WriteMatrix<TypeOf<decltype(tag)>>;
  });
}

int64_t Strided::OffsetOf(int64_t position) const {
  int64_t offset = offset_;
  for (size_t i = 0; i + 1 < axes_.size(); i++) {
    offset += position % axes_[i].size * axes_[i].stride;
    position /= axes_[i].size;
  }
  return offset + position * axes_.back().stride;
}

// Splits a range into parts of rows and runs of whole rows, and gives the byte offsets of each on both sides.
template <class Visitor>
void Strided::ForEachMatrix(int64_t begin, int64_t count, Visitor visit) const {
  const Axis inner = axes_[0];
  const Axis outer = axes_.size() > 1 ? axes_[1] : Axis{1, 0};
  for (int64_t done = 0; done < count;) {
    const int64_t position = begin + done;
    const int64_t column = position % inner.size;
    const int64_t columns = std::min(inner.size - column, count - done);
    int64_t rows = 1;
    if (columns == inner.size) rows = std::min((count - done) / columns, outer.size - position / columns % outer.size);
    visit(OffsetOf(position) * element_size_, done * element_size_, Axis{columns, inner.stride},
          Axis{rows, outer.stride});
    done += rows * columns;
  }
}

void Strided::Read(const std::byte* strided, int64_t begin, int64_t count, std::byte* dense) const {
  ForEachMatrix(begin, count, [&](int64_t strided_at, int64_t dense_at, Axis columns, Axis rows) {
    read_(dense + dense_at, strided + strided_at, columns, rows);
  });
}

void Strided::Write(std::byte* strided, int64_t begin, int64_t count, const std::byte* dense) const {
  ForEachMatrix(begin, count, [&](int64_t strided_at, int64_t dense_at, Axis columns, Axis rows) {
    write_(strided + strided_at, dense + dense_at, columns, rows);
  });
}

const std::byte* Strided::View(const std::byte* strided, int64_t begin, int64_t count, std::byte* buffer) const {
  const Axis inner = axes_[0];
  if (inner.stride == 1 && begin % inner.size + count <= inner.size) return strided + OffsetOf(begin) * element_size_;
  Read(strided, begin, count, buffer);
  return buffer;
}

}  // namespace haft
