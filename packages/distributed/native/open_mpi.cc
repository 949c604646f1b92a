#include "open_mpi.h"

#include <dlfcn.h>

#include <array>
#include <stdexcept>

namespace haft::mpi {
namespace {

constexpr size_t kMaxErrorString = 256;

template <typename Pointer>
void Find(void* library, const char* name, Pointer& target) {
  void* address = dlsym(library, name);
  if (address == nullptr) throw std::runtime_error(std::string("it is not Open MPI 4 or 5, as it has no ") + name);
  target = reinterpret_cast<Pointer>(address);
}

}  // namespace

OpenMpi::OpenMpi(const std::string& path) {
  // Open MPI's plug-ins expect its symbols to be global.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  Find(library, "ompi_mpi_comm_world", world);
  Find(library, "ompi_mpi_errors_return", errors_return);
  Find(library, "ompi_mpi_uint8_t", uint8);
  Find(library, "ompi_mpi_uint16_t", uint16);
  Find(library, "ompi_mpi_uint32_t", uint32);
  Find(library, "ompi_mpi_uint64_t", uint64);
  Find(library, "MPI_Init_thread", init_thread);
  Find(library, "MPI_Finalize", finalize);
  Find(library, "MPI_Comm_rank", comm_rank);
  Find(library, "MPI_Comm_size", comm_size);
  Find(library, "MPI_Comm_set_errhandler", comm_set_errhandler);
  Find(library, "MPI_Error_string", error_string);
  Find(library, "MPI_Op_create", op_create);
  Find(library, "MPI_Iallreduce", iallreduce);
  Find(library, "MPI_Ibcast", ibcast);
  Find(library, "MPI_Iallgather", iallgather);
  Find(library, "MPI_Test", test);
}

void OpenMpi::Check(int status) const {
  if (status == 0) return;
  std::array<char, kMaxErrorString + 1> text{};
  int length = 0;
  error_string(status, text.data(), &length);
  throw std::runtime_error(text.data());
}

Handle OpenMpi::WordOfSize(size_t bytes) const {
  if (bytes == 1) return uint8;
  if (bytes == 2) return uint16;
  return bytes == 4 ? uint32 : uint64;
}

}  // namespace haft::mpi
