// A result that many items add to, such as a filter's gradient.
//
// The items are split into slabs, each with its own copy of the result, and the copies are added up at the end.
// The split depends only on the shapes, so the answer does not depend on the thread count.

#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/kernel.h"
#include "kernels/reducer.h"

namespace haft {

class PartialSums {
 public:
  PartialSums(const Tensor& result, int64_t items, double nanos)
      : result_(result),
        bytes_(result.count * SizeOf(result.dtype)),
        items_(items),
        nanos_(nanos),
        reducer_(FindReducer(Primitive::kAdd, result.dtype)) {
    // Clearing and adding the copies must stay small beside the work itself.
    const double affordable = nanos / std::max(kParallelNanos, Nanos(bytes_, 2));
    const int64_t most = std::min({items, kMostSlabs, std::max<int64_t>(kMostBytes / bytes_, 2)});
    while (slabs_ * 2 <= most && static_cast<double>(slabs_ * 2) <= affordable) slabs_ *= 2;
  }

  int64_t WorkspaceBytes() const { return slabs_ == 1 ? 0 : slabs_ * Stride(); }

  // `add(begin, end, sums, scratch)` adds a range of items to `sums`.
  template <class Add>
  void Run(const Frame& frame, const Add& add) const {
    std::byte* result = frame.At(result_.slot);
    std::byte* copies = slabs_ == 1 ? result : frame.workspace;
    ParallelFor(frame, slabs_, nanos_, [&](int64_t begin, int64_t end, std::byte* scratch) {
      for (int64_t slab = begin; slab < end; slab++) {
        std::byte* sums = copies + slab * Stride();
        std::memset(sums, 0, bytes_);
        add(items_ * slab / slabs_, items_ * (slab + 1) / slabs_, sums, scratch);
      }
    });
    if (slabs_ == 1) return;
    const int64_t size = SizeOf(result_.dtype);
    ParallelFor(frame, result_.count, Nanos(slabs_ * bytes_, kNanosPerByte), [&](int64_t begin, int64_t end, auto) {
      reducer_.columns(result + begin * size, copies + begin * size, end - begin, slabs_, Stride() / size);
    });
  }

 private:
  static constexpr int64_t kMostSlabs = 32;
  static constexpr int64_t kMostBytes = 32 * kMiB;

  int64_t Stride() const { return RoundUp(bytes_, kAlignment); }

  Tensor result_;
  int64_t bytes_;
  int64_t items_;
  double nanos_;
  Reducer reducer_;
  int64_t slabs_ = 1;
};

}  // namespace haft
