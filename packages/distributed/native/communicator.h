// Collectives over all ranks, in place. Each blocks its thread, and sleeps rather than spins while a rank is late.
// All but Halt must be called from the thread that made the communicator. They throw if MPI fails.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "open_mpi.h"
#include "reductions.h"

namespace haft::mpi {

struct Bytes {
  uint8_t* data;
  size_t size;
};

class Communicator {
 public:
  // Returns once every rank has got here.
  explicit Communicator(const std::string& library);

  int rank() const { return rank_; }
  int size() const { return size_; }

  void AllReduce(Bytes bytes, const Reduction& reduction);
  void Broadcast(Bytes bytes, int root);
  // `bytes` has an equal part for each rank, of which this rank's is filled in.
  void AllGather(Bytes bytes);
  void Finalize();

  // Keeps the other thread out of MPI for good, so that the process can exit in the middle of a collective.
  void Halt() { in_library_.lock(); }

 private:
  template <typename Function, typename... Arguments>
  void Call(Function function, Arguments... arguments) {
    const std::lock_guard lock(in_library_);
    mpi_.Check(function(arguments...));
  }

  void Wait(Handle request, size_t bytes);

  const OpenMpi mpi_;
  std::mutex in_library_;
  std::map<UserFunction, Handle> ops_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace haft::mpi
