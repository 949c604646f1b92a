// Moves elements between dense order and a layout.

#pragma once

#include <cstddef>
#include <vector>

#include "runtime/plan.h"

namespace haft {

class Strided {
 public:
  struct Axis {
    int64_t size;
    int64_t stride;
  };

  // `shape` has elements. Throws unless all of them lie within `slot`.
  Strided(const Shape& shape, const Layout& layout, DType dtype, const Slot& slot);

  const std::vector<Axis>& axes() const { return axes_; }
  int64_t count() const { return count_; }
  int64_t element_size() const { return element_size_; }
  int64_t RowLength() const { return axes_[0].size; }
  bool IsDense() const { return axes_.size() == 1 && (axes_[0].stride == 1 || count_ == 1); }
  // After how many elements it starts over, by broadcasting along its leading axis. Otherwise `count()`.
  int64_t Period() const { return axes_.back().stride == 0 ? count_ / axes_.back().size : count_; }
  // Where the first element is, in bytes.
  int64_t Start() const { return offset_ * element_size_; }
  // Where the element at `position` of the dense order is, in elements.
  int64_t OffsetOf(int64_t position) const;

  // These take the `count` elements from position `begin` of the dense order.
  void Read(const std::byte* strided, int64_t begin, int64_t count, std::byte* dense) const;
  void Write(std::byte* strided, int64_t begin, int64_t count, const std::byte* dense) const;
  // Returns the elements where they lie if they are contiguous, and otherwise reads them into `buffer`.
  const std::byte* View(const std::byte* strided, int64_t begin, int64_t count, std::byte* buffer) const;

 private:
  // Copies a matrix, whose columns and rows have the strides of the two innermost axes on the strided side.
  using CopyFunction = void (*)(std::byte* to, const std::byte* from, Axis columns, Axis rows);

  template <class Visitor>
  void ForEachMatrix(int64_t begin, int64_t count, Visitor visit) const;

  // Innermost first, with neighbours merged where they walk as one. Never empty.
  std::vector<Axis> axes_;
  int64_t offset_;
  int64_t count_;
  int64_t element_size_;
  CopyFunction read_;
  CopyFunction write_;
};

}  // namespace haft
