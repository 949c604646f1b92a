#include "runtime/stream.h"

#include <algorithm>
#include <utility>

namespace haft::cuda {
namespace {

constexpr int kMaxBlockSize = 1024;

// In floating point, as a product of three sizes may overflow an integer.
bool HoldsMatrices(const Pointer& pointer, const Product& product, double rows, double columns) {
  return static_cast<double>(pointer.bytes) == rows * columns * product.batch * static_cast<double>(product.type.size);
}

}  // namespace

Stream::Stream(const std::string& driver_path, int ordinal)
    : context_(std::make_shared<Context>(driver_path, ordinal)),
      driver_(context_->driver),
      stream_(context_->CreateStream()),
      download_stream_(context_->CreateStream()),
      memory_(driver_),
      transfers_(driver_) {}

Stream::~Stream() {
  context_->MakeCurrentOrWarn();
  driver_.cuStreamSynchronize.OrWarn(stream_.get());
}

void Stream::Synchronize() const {
  driver_.cuStreamSynchronize(stream_.get());
}

int64_t Stream::AddMark() {
  marks_.push_back(std::make_shared<Mark>(context_, stream_.get()));
  return last_mark_reached_ + static_cast<int64_t>(marks_.size());
}

int64_t Stream::LastMarkReached() {
  while (!marks_.empty() && marks_.front()->IsReached()) {
    marks_.pop_front();
    last_mark_reached_++;
  }
  return last_mark_reached_;
}

std::shared_ptr<const Mark> Stream::FindMark(int64_t number) const {
  if (number <= last_mark_reached_) return nullptr;
  const auto index = static_cast<size_t>(number - last_mark_reached_ - 1);
  Require(index < marks_.size(), "a mark that has been made");
  return marks_[index];
}

void Stream::Free(const std::vector<Address>& addresses) {
  Synchronize();
  for (const Address address : addresses) memory_.Free(address);
}

void Stream::Upload(Address to, const uint8_t* bytes, size_t count) {
  memory_.RequireInside(to, count);
  transfers_.Upload(to, bytes, count, stream_.get());
}

void Stream::Download(uint8_t* bytes, Address from, size_t count, bool settled) {
  memory_.RequireInside(from, count);
  transfers_.Download(bytes, from, count, (settled ? download_stream_ : stream_).get());
}

void Stream::OpenDnn(const std::string& path) {
  Require(!dnn_, "to open cuDNN once");
  dnn_ = std::make_unique<Dnn>(path, stream_.get());
}

size_t Stream::LoadKernel(const std::string& image, const std::string& name) {
  Kernel kernel{Make<ModuleHandle>(driver_.cuModuleLoadData, driver_.cuModuleUnload, image.c_str()), nullptr};
  driver_.cuModuleGetFunction(&kernel.function, kernel.module.get(), name.c_str());
  kernels_.push_back(std::move(kernel));
  return kernels_.size() - 1;
}

std::optional<size_t> Stream::PrepareConvolution(const ConvolutionProblem& problem) {
  Require(dnn_ != nullptr, "cuDNN to be open");
  auto prepared = Convolution::Prepare(*dnn_, problem);
  if (!prepared) return std::nullopt;
  convolutions_.push_back(std::move(prepared));
  return convolutions_.size() - 1;
}

const Convolution& Stream::convolution(size_t id) const {
  Require(id < convolutions_.size(), "a convolution that has been prepared");
  return *convolutions_[id];
}

Command Stream::LaunchCommand(std::vector<Pointer> pointers, size_t kernel, int blocks, int block_size,
                              const std::vector<int64_t>& sizes) const {
  Require(kernel < kernels_.size(), "a kernel that has been loaded");
  Require(blocks > 0 && block_size > 0 && block_size <= kMaxBlockSize, "a grid that a GPU can launch");
  // The driver copies as many bytes of each word as its parameter has, which on these processors are the low ones.
  std::vector<Address> words(pointers.size());
  words.insert(words.end(), sizes.begin(), sizes.end());
  auto issue = [this, function = kernels_[kernel].function, blocks, block_size, count = pointers.size(), words,
                parameters = std::vector<void*>(words.size())](const Address* at) mutable {
    std::copy_n(at, count, words.begin());
    for (size_t index = 0; index < words.size(); index++) parameters[index] = &words[index];
    driver_.cuLaunchKernel(function, blocks, 1, 1, block_size, 1, 1, 0, stream_.get(), parameters.data(), nullptr);
  };
  return {std::move(pointers), std::move(issue)};
}

Command Stream::CopyCommand(std::vector<Pointer> pointers) const {
  Require(pointers.size() == 2 && pointers[0].bytes == pointers[1].bytes, "a copy between two values of one size");
  const auto issue = [this, bytes = pointers[0].bytes](const Address* at) {
    if (at[0] != at[1]) driver_.cuMemcpyDtoDAsync(at[1], at[0], bytes, stream_.get());
  };
  return {std::move(pointers), issue};
}

Command Stream::ProductCommand(std::vector<Pointer> pointers, const Product& product) {
  Require(blas_ != nullptr, "cuBLAS to be open");
  Require(pointers.size() == 4 && std::min({product.batch, product.m, product.n, product.k}) > 0 &&
              HoldsMatrices(pointers[0], product, product.m, product.k) &&
              HoldsMatrices(pointers[1], product, product.k, product.n) &&
              HoldsMatrices(pointers[2], product, product.m, product.n),
          "a product's matrices to fill their values");
  blas_->Prepare();
  const auto issue = [this, product, workspace_bytes = pointers[3].bytes](const Address* at) {
    blas_->Multiply(product, at[0], at[1], at[2], at[3], workspace_bytes);
  };
  return {std::move(pointers), issue};
}

Command Stream::ConvolutionCommand(std::vector<Pointer> pointers, size_t id) const {
  const Convolution& prepared = convolution(id);
  const auto& lengths = prepared.byte_lengths();
  const auto fills = [](const Pointer& pointer, size_t bytes) { return pointer.bytes == bytes; };
  Require(std::equal(pointers.begin(), pointers.end(), lengths.begin(), lengths.end(), fills),
          "a convolution's tensors to fill their values");
  return {std::move(pointers), [&prepared](const Address* at) { prepared.Run(at[0], at[1], at[2], at[3]); }};
}

int64_t Stream::AddSequence(std::vector<size_t> base_lengths, std::vector<Command> commands) {
  Sequence added(driver_, memory_, stream_.get(), std::move(base_lengths), std::move(commands));
  sequences_.emplace(next_sequence_, std::move(added));
  return next_sequence_++;
}

void Stream::RemoveSequence(int64_t id) {
  Require(sequences_.erase(id) == 1, "a sequence that has not been removed");
}

Sequence& Stream::sequence(int64_t id) {
  const auto found = sequences_.find(id);
  Require(found != sequences_.end(), "a sequence that has not been removed");
  return found->second;
}

}  // namespace haft::cuda
