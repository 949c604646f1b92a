// One primitive or region, bound to its shapes and slots.
//
// Making a kernel checks everything that its loops rely on, and throws if anything is amiss. Running it then stays in
// bounds whatever the operands hold, allocates nothing, and throws only if it is a `check`. Factorisations are the
// exception: they allocate, and throw if that fails.

#pragma once

#include <algorithm>
#include <memory>

#include "runtime/frame.h"
#include "runtime/plan.h"

namespace haft {

struct Needs {
  // A rough time on one thread, for the part that could be spread over more.
  double nanos = 0;
  int64_t workspace_bytes = 0;
  int64_t scratch_bytes = 0;
  // What the kernel itself keeps, if that is much.
  int64_t held_bytes = 0;
  // oneDNN starts a team on whatever thread calls it, so that must be the compute thread.
  bool calls_onednn = false;

  // Makes room to run `other` too, before, after or instead.
  void Accommodate(const Needs& other) {
    workspace_bytes = std::max(workspace_bytes, other.workspace_bytes);
    scratch_bytes = std::max(scratch_bytes, other.scratch_bytes);
    held_bytes += other.held_bytes;
    calls_onednn = calls_onednn || other.calls_onednn;
  }
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void Run(const Frame& frame) const = 0;
  const Needs& needs() const { return needs_; }

 protected:
  Needs needs_;
};

// Rates for the estimates: moving a byte, a vectorised float32 multiply-add, and one step of a scalar loop.
constexpr double kNanosPerByte = 0.04;
constexpr double kNanosPerProduct = 0.025;
constexpr double kNanosPerScalar = 0.7;

constexpr double Nanos(int64_t count, double each) {
  return static_cast<double>(count) * each;
}

std::unique_ptr<Kernel> MakeKernel(const KernelSpec& spec);

}  // namespace haft
