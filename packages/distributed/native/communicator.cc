#include "communicator.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <stdexcept>
#include <thread>

namespace haft::mpi {
namespace {

using Clock = std::chrono::steady_clock;

// MPI counts in ints, and allocates scratch memory as large as a message.
constexpr size_t kPieceBytes = size_t{4} << 20;

constexpr std::chrono::microseconds kEagerTime{100};
constexpr std::chrono::nanoseconds kEagerTimePerByte{1};
constexpr std::chrono::milliseconds kLongestNap{2};
// A nap is this fraction of the wait so far, which bounds the delay that it adds.
constexpr int kWaitsPerNap = 16;

void* InPlace() {
  return reinterpret_cast<void*>(kInPlace);  // NOLINT(performance-no-int-to-ptr): Open MPI defines it so.
}

}  // namespace

Communicator::Communicator(const std::string& library) : mpi_(library) {
  int provided = 0;
  Call(mpi_.init_thread, nullptr, nullptr, kThreadFunneled, &provided);
  Call(mpi_.comm_set_errhandler, mpi_.world, mpi_.errors_return);
  Call(mpi_.comm_rank, mpi_.world, &rank_);
  Call(mpi_.comm_size, mpi_.world, &size_);
}

// MPI's own waits spin, on a core that the late rank may need. Yet bytes move only while they are polled for, so this
// polls eagerly for as long as the transfer should take, and then naps between polls.
void Communicator::Wait(Handle request, size_t bytes) {
  const auto start = Clock::now();
  const auto eager_time = kEagerTime + kEagerTimePerByte * static_cast<int64_t>(bytes);
  while (true) {
    int is_done = 0;
    Call(mpi_.test, &request, &is_done, nullptr);
    if (is_done != 0) return;
    const auto overdue = Clock::now() - start - eager_time;
    if (overdue.count() > 0)
      std::this_thread::sleep_for(std::min<Clock::duration>(overdue / kWaitsPerNap, kLongestNap));
  }
}

void Communicator::AllReduce(Bytes bytes, const Reduction& reduction) {
  const size_t width = reduction.element_bytes;
  if (bytes.size % width != 0 || reinterpret_cast<uintptr_t>(bytes.data) % width != 0) {
    throw std::invalid_argument("the buffer does not hold whole, aligned elements");
  }
  Handle& op = ops_[reduction.combine];
  if (op == nullptr) Call(mpi_.op_create, reduction.combine, 1, &op);

  for (size_t offset = 0; offset < bytes.size; offset += kPieceBytes) {
    uint8_t* piece = bytes.data + offset;
    const size_t length = std::min(kPieceBytes, bytes.size - offset);
    const int count = static_cast<int>(length / width);
    Handle request = nullptr;
    Call(mpi_.iallreduce, InPlace(), piece, count, mpi_.WordOfSize(width), op, mpi_.world, &request);
    Wait(request, length);
    if (reduction.divide != nullptr) reduction.divide(piece, count, size_);
  }
}

void Communicator::Broadcast(Bytes bytes, int root) {
  if (root < 0 || root >= size_) throw std::invalid_argument("there is no rank " + std::to_string(root));
  for (size_t offset = 0; offset < bytes.size; offset += kPieceBytes) {
    const size_t length = std::min(kPieceBytes, bytes.size - offset);
    Handle request = nullptr;
    Call(mpi_.ibcast, bytes.data + offset, static_cast<int>(length), mpi_.uint8, root, mpi_.world, &request);
    Wait(request, length);
  }
}

void Communicator::AllGather(Bytes bytes) {
  if (bytes.size % size_ != 0) throw std::invalid_argument("the buffer does not have an equal part for each rank");
  const size_t part = bytes.size / size_;
  if (part > INT_MAX) {
    for (int root = 0; root < size_; ++root) Broadcast({bytes.data + root * part, part}, root);
  } else if (part > 0) {
    Handle request = nullptr;
    const int count = static_cast<int>(part);
    Call(mpi_.iallgather, InPlace(), count, mpi_.uint8, bytes.data, count, mpi_.uint8, mpi_.world, &request);
    Wait(request, bytes.size);
  }
}

void Communicator::Finalize() {
  Call(mpi_.finalize);
}

}  // namespace haft::mpi
