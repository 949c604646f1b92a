// A stream on one GPU, and all that its work needs. One thread uses it, with its context current.

#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/blas.h"
#include "runtime/dnn.h"
#include "runtime/gpu.h"
#include "runtime/sequence.h"
#include "runtime/transfers.h"

namespace haft::cuda {

class Stream {
 public:
  Stream(const std::string& driver_path, int ordinal);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void MakeCurrent() const { context_->MakeCurrent(); }
  void Synchronize() const;

  // Marks are numbered from 1, in order.
  int64_t AddMark();
  int64_t LastMarkReached();
  // Null if it is known to have been reached.
  std::shared_ptr<const Mark> FindMark(int64_t number) const;

  Address Allocate(size_t bytes) { return memory_.Allocate(bytes); }
  void Free(const std::vector<Address>& addresses);
  void Upload(Address to, const uint8_t* bytes, size_t count);
  // Bytes that are `settled` have been written already, so their copy need not wait for the stream.
  void Download(uint8_t* bytes, Address from, size_t count, bool settled);

  void OpenBlas(const std::string& path) { blas_ = std::make_unique<Blas>(path, stream_.get()); }
  void OpenDnn(const std::string& path);
  size_t LoadKernel(const std::string& image, const std::string& name);
  std::optional<size_t> PrepareConvolution(const ConvolutionProblem& problem);
  const Convolution& convolution(size_t id) const;

  Command LaunchCommand(std::vector<Pointer> pointers, size_t kernel, int blocks, int block_size,
                        const std::vector<int64_t>& sizes) const;
  Command CopyCommand(std::vector<Pointer> pointers) const;
  Command ProductCommand(std::vector<Pointer> pointers, const Product& product);
  Command ConvolutionCommand(std::vector<Pointer> pointers, size_t id) const;

  int64_t AddSequence(std::vector<size_t> base_lengths, std::vector<Command> commands);
  void RemoveSequence(int64_t id);
  Sequence& sequence(int64_t id);

 private:
  struct Kernel {
    Owned<ModuleHandle> module;
    KernelHandle function;
  };

  // Each member needs those above it until it is destroyed.
  std::shared_ptr<const Context> context_;
  const Driver& driver_;
  Owned<StreamHandle> stream_;
  Owned<StreamHandle> download_stream_;
  Memory memory_;
  Transfers transfers_;
  std::unique_ptr<Blas> blas_;
  std::unique_ptr<const Dnn> dnn_;
  std::vector<Kernel> kernels_;
  std::vector<std::unique_ptr<const Convolution>> convolutions_;
  std::unordered_map<int64_t, Sequence> sequences_;
  int64_t next_sequence_ = 0;
  // Those after the last that is known to have been reached.
  std::deque<std::shared_ptr<const Mark>> marks_;
  int64_t last_mark_reached_ = 0;
};

}  // namespace haft::cuda
