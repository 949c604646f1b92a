// Gather and scatter. Every index is checked as it is used.

#include <cstring>

#include "kernels/families.h"
#include "kernels/step.h"

namespace haft {
namespace {

class Indices {
 public:
  Indices(const Tensor& tensor, int64_t batch, int64_t count)
      : slot_(tensor.slot), is_wide_(tensor.dtype == DType::kInt64) {
    RequireType(tensor, is_wide_ ? DType::kInt64 : DType::kInt32, {batch, count});
  }

  // As unsigned, so that one comparison rules out both ends.
  uint64_t At(const Frame& frame, int64_t i) const {
    return is_wide_ ? frame.At<int64_t>(slot_)[i] : int64_t{frame.At<int32_t>(slot_)[i]};
  }

 private:
  Slot slot_;
  bool is_wide_;
};

// Rows of one element are common, and a call to memcpy would cost several times the copy.
inline void CopyRow(std::byte* to, const std::byte* from, int64_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, bytes);
  }
}

class Gather : public Kernel {
 public:
  Gather(const KernelSpec& spec, const std::array<int64_t, 4>& sizes)
      : x_(spec.operands[0].slot),
        result_(spec.result.slot),
        outer_(sizes[1]),
        length_(sizes[2]),
        picks_(SizesOf<4>(spec.result)[2]),
        indices_(spec.operands[1], sizes[0], picks_) {
    RequireType(spec.result, spec.operands[0].dtype, {sizes[0], outer_, picks_, sizes[3]});
    rows_ = spec.result.count / sizes[3];
    row_bytes_ = sizes[3] * SizeOf(spec.result.dtype);
    needs_.nanos = Nanos(rows_, 2 + Nanos(row_bytes_, 2 * kNanosPerByte));
  }

  void Run(const Frame& frame) const override {
    ParallelFor(frame, rows_, needs_.nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      for (int64_t row = begin; row < end;) {
        const int64_t table = row / picks_;
        const std::byte* from = frame.At(x_) + table * length_ * row_bytes_;
        int64_t pick = table / outer_ * picks_ + row % picks_;
        for (const int64_t stop = std::min(end, (table + 1) * picks_); row < stop; row++) {
          CopyOrClear(frame.At(result_) + row * row_bytes_, from, indices_.At(frame, pick++));
        }
      }
    });
  }

 private:
  void CopyOrClear(std::byte* to, const std::byte* table, uint64_t index) const {
    if (index < static_cast<uint64_t>(length_)) {
      CopyRow(to, table + index * row_bytes_, row_bytes_);
    } else {
      std::memset(to, 0, row_bytes_);
    }
  }

  Slot x_;
  Slot result_;
  int64_t outer_;
  int64_t length_;
  int64_t picks_;
  Indices indices_;
  int64_t rows_ = 0;
  int64_t row_bytes_ = 0;
};

// Each thread owns a range of the result's rows and skips the updates of the others, so updates apply in order.
class Scatter : public Kernel {
 public:
  Scatter(const KernelSpec& spec, const std::array<int64_t, 3>& sizes)
      : base_(spec.operands[0].slot),
        updates_(spec.operands[2].slot),
        result_(spec.result.slot),
        length_(sizes[1]),
        inner_(sizes[2]),
        update_count_(SizesOf<3>(spec.operands[2])[1]),
        indices_(spec.operands[1], sizes[0], update_count_),
        rows_(sizes[0] * length_),
        row_bytes_(inner_ * SizeOf(spec.result.dtype)) {
    const DType dtype = spec.result.dtype;
    RequireType(spec.operands[0], dtype, spec.result.shape);
    RequireType(spec.operands[2], dtype, {sizes[0], update_count_, inner_});
    const bool replaces = spec.params[0] == static_cast<int64_t>(Primitive::kReplace);
    if (!replaces) combine_ = FindStep(ReductionOf(spec.params[0]), dtype);
    needs_.nanos = Nanos(rows_ * row_bytes_, 2 * kNanosPerByte) +
                   Nanos(sizes[0] * update_count_, 3 + Nanos(row_bytes_, 2 * kNanosPerByte));
  }

  void Run(const Frame& frame) const override {
    const int64_t parts = std::min<int64_t>(rows_, frame.threads);
    ParallelFor(frame, parts, needs_.nanos, [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      RunRows(frame, rows_ * begin / parts, rows_ * end / parts);
    });
  }

 private:
  void RunRows(const Frame& frame, int64_t begin, int64_t end) const {
    std::byte* result = frame.At(result_);
    if (result != frame.At(base_)) {
      std::memcpy(result + begin * row_bytes_, frame.At(base_) + begin * row_bytes_, (end - begin) * row_bytes_);
    }
    for (int64_t batch = begin / length_; batch * length_ < end; batch++) {
      for (int64_t update = batch * update_count_; update < (batch + 1) * update_count_; update++) {
        const uint64_t index = indices_.At(frame, update);
        if (index >= static_cast<uint64_t>(length_)) continue;
        const int64_t row = batch * length_ + static_cast<int64_t>(index);
        if (row >= begin && row < end) Apply(result + row * row_bytes_, frame.At(updates_) + update * row_bytes_);
      }
    }
  }

  void Apply(std::byte* row, const std::byte* update) const {
    if (combine_ == nullptr) {
      CopyRow(row, update, row_bytes_);
    } else {
      combine_(row, row, update, nullptr, inner_);
    }
  }

  Slot base_;
  Slot updates_;
  Slot result_;
  int64_t length_;
  int64_t inner_;
  int64_t update_count_;
  Indices indices_;
  int64_t rows_;
  int64_t row_bytes_;
  StepFunction combine_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernel> MakeGather(const KernelSpec& spec) {
  RequireCounts(spec, 2, 0);
  return std::make_unique<Gather>(spec, SizesOf<4>(spec.operands[0]));
}

std::unique_ptr<Kernel> MakeScatter(const KernelSpec& spec) {
  RequireCounts(spec, 3, 1);
  return std::make_unique<Scatter>(spec, SizesOf<3>(spec.result));
}

}  // namespace haft
