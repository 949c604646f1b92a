// Commands that run together, on memory that is given for each run.
//
// A CUDA graph holds addresses. In a loop the allocator soon hands out the same ones again, so a sequence is captured
// the second time that it meets a set of addresses, and replayed from then on.

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "runtime/gpu.h"

namespace haft::cuda {

// Some bytes of the base at this index.
struct Pointer {
  size_t base;
  size_t offset;
  size_t bytes;
};

struct Command {
  std::vector<Pointer> pointers;
  // Puts the work on the stream, given the address of each pointer.
  std::function<void(const Address*)> issue;
};

class Sequence {
 public:
  Sequence(const Driver& driver, const Memory& memory, StreamHandle stream, std::vector<size_t> base_lengths,
           std::vector<Command> commands);

  void Run(const std::vector<Address>& bases);

 private:
  void Issue(const std::vector<Address>& bases);
  Owned<GraphExecHandle> Capture(const std::vector<Address>& bases);

  const Driver& driver_;
  const Memory& memory_;
  StreamHandle stream_;
  std::vector<size_t> base_lengths_;
  std::vector<Command> commands_;
  bool is_capturable_;
  // Null for addresses that have been met once.
  std::map<std::vector<Address>, Owned<GraphExecHandle>> graphs_;
  uint64_t epoch_ = 0;
  std::vector<Address> addresses_;
};

}  // namespace haft::cuda
