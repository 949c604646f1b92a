// The part of Open MPI's binary interface that Haft calls, which is the same in versions 4 and 5 (libmpi.so.40).
// Its handles are pointers, and the predefined ones are the addresses of exported objects.

#pragma once

#include <cstdint>
#include <string>

namespace haft::mpi {

using Handle = void*;
using UserFunction = void (*)(void* in, void* in_out, int* count, Handle* datatype);

constexpr int kThreadFunneled = 1;
constexpr uintptr_t kInPlace = 1;

struct OpenMpi {
  // Throws if the library does not load, or is another MPI's. It is never closed.
  explicit OpenMpi(const std::string& path);

  // Throws with Open MPI's own words unless `status` is success.
  void Check(int status) const;

  // The unsigned integer of 1, 2, 4 or 8 bytes.
  Handle WordOfSize(size_t bytes) const;

  Handle world;
  Handle errors_return;
  Handle uint8;
  Handle uint16;
  Handle uint32;
  Handle uint64;

  int (*init_thread)(int* argc, char*** argv, int required, int* provided);
  int (*finalize)();
  int (*comm_rank)(Handle comm, int* rank);
  int (*comm_size)(Handle comm, int* size);
  int (*comm_set_errhandler)(Handle comm, Handle handler);
  int (*error_string)(int status, char* text, int* length);
  int (*op_create)(UserFunction function, int commutes, Handle* op);
  int (*iallreduce)(const void* in, void* out, int count, Handle type, Handle op, Handle comm, Handle* request);
  int (*ibcast)(void* data, int count, Handle type, int root, Handle comm, Handle* request);
  int (*iallgather)(const void* in, int in_count, Handle in_type, void* out, int out_count, Handle out_type,
                    Handle comm, Handle* request);
  int (*test)(Handle* request, int* is_done, void* status);
};

}  // namespace haft::mpi
