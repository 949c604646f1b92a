// View, pad and concat: they move elements of any size, and never look at them.

#include <algorithm>
#include <cstring>

#include "kernels/families.h"

namespace haft {
namespace {

constexpr int64_t kBlockElements = 4096;

// Threads take blocks of whole rows, where rows are short enough.
int64_t BlockLength(const Strided& layout) {
  const int64_t band = 16 * layout.RowLength();
  return band * 4 <= layout.count() ? RoundUp(kBlockElements, band) : kBlockElements;
}

double NanosToMove(const Strided& layout) {
  return Nanos(layout.count(), Nanos(layout.element_size(), 3 * kNanosPerByte));
}

Layout LayoutOf(const KernelSpec& spec) {
  return {spec.params[0], {spec.params.begin() + 1, spec.params.end()}};
}

}  // namespace

std::unique_ptr<Kernel> MakeStridedCopy(const Slot& from, const Strided& layout, const Slot& to) {
  const int64_t block = BlockLength(layout);
  const auto copy = [=](const Frame& frame, int64_t begin, int64_t end, std::byte* /*scratch*/) {
    const int64_t first = begin * block;
    const int64_t count = std::min(end * block, layout.count()) - first;
    layout.Read(frame.At(from), first, count, frame.At(to) + first * layout.element_size());
  };
  return ParallelKernel({NanosToMove(layout)}, CeilDiv(layout.count(), block), copy);
}

std::unique_ptr<Kernel> MakeView(const KernelSpec& spec) {
  RequireCounts(spec, 1, 1 + spec.result.shape.size());
  const Tensor& x = spec.operands[0];
  RequireType(spec.result, x.dtype, spec.result.shape);
  return MakeStridedCopy(x.slot, Strided(spec.result.shape, LayoutOf(spec), x.dtype, x.slot), spec.result.slot);
}

std::unique_ptr<Kernel> MakePad(const KernelSpec& spec) {
  Require(!spec.operands.empty(), "an operand to pad");
  const Tensor& x = spec.operands[0];
  const Tensor& result = spec.result;
  RequireCounts(spec, 2, 1 + x.shape.size());
  const Tensor& value = spec.operands[1];
  Require(x.dtype == result.dtype && value.dtype == result.dtype && value.count == 1,
          "a scalar of one dtype to pad with");

  auto fill = MakeStridedCopy(value.slot, Strided({result.count}, {0, {0}}, value.dtype, value.slot), result.slot);
  if (x.count == 0) return fill;
  const Strided layout(x.shape, LayoutOf(spec), x.dtype, result.slot);
  const Needs needs{fill->needs().nanos + NanosToMove(layout)};
  return KernelOf(needs, [fill = std::move(fill), layout, from = x.slot, to = result.slot](const Frame& frame) {
    fill->Run(frame);
    ParallelFor(frame, layout.count(), NanosToMove(layout), [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      layout.Write(frame.At(to), begin, end - begin, frame.At(from) + begin * layout.element_size());
    });
  });
}

std::unique_ptr<Kernel> MakeConcat(const KernelSpec& spec) {
  struct Part {
    Slot slot;
    int64_t columns;
    Strided place;
  };

  RequireCounts(spec, spec.operands.size(), 0);
  const Tensor& result = spec.result;
  const auto [rows, columns] = SizesOf<2>(result);
  std::vector<Part> parts;
  int64_t first_column = 0;
  for (const Tensor& operand : spec.operands) {
    const int64_t width = SizesOf<2>(operand)[1];
    RequireType(operand, result.dtype, {rows, width});
    Require(first_column + width <= columns, "parts that fit in their concatenation");
    if (width == 0) continue;
    parts.push_back(
        {operand.slot, width, Strided(operand.shape, {first_column, {columns, 1}}, result.dtype, result.slot)});
    first_column += width;
  }
  Require(first_column == columns, "parts that fill their concatenation");

  // Threads take rows, or parts if there is only one row.
  const bool is_one_row = rows == 1;
  const int64_t items = is_one_row ? static_cast<int64_t>(parts.size()) : rows;
  const auto copy = [parts, is_one_row, to = result.slot](const Frame& frame, int64_t begin, int64_t end, auto) {
    const auto copy_rows = [&](const Part& part, int64_t first_row, int64_t count) {
      const std::byte* from = frame.At(part.slot) + first_row * part.columns * part.place.element_size();
      part.place.Write(frame.At(to), first_row * part.columns, count * part.columns, from);
    };
    if (is_one_row) {
      for (int64_t i = begin; i < end; i++) copy_rows(parts[i], 0, 1);
    } else {
      for (const Part& part : parts) copy_rows(part, begin, end - begin);
    }
  };
  return ParallelKernel({Nanos(result.count * SizeOf(result.dtype), 3 * kNanosPerByte)}, items, copy);
}

}  // namespace haft
