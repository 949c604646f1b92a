#pragma once

#include <memory>

#include "base/wire.h"
#include "channel/call.h"
#include "tensorflow/c/tf_tensor.h"

namespace haft {

using Deallocator = void (*)(void* data, size_t length, void* arg);

// The memory that tensors and handles share.
struct Storage {
  Storage(void* data, size_t length, Deallocator deallocator, void* arg)
      : data(data), length(length), deallocator(deallocator), arg(arg) {}
  Storage(const Storage&) = delete;
  ~Storage();

  void* const data;
  const size_t length;
  const Deallocator deallocator;
  void* const arg;
  // Whether the caller supplied the memory, and so can reach it without a tensor.
  bool is_foreign = false;
  // What a resource or variant stands for.
  Remote object;
};

}  // namespace haft

struct TF_Tensor {
  TF_DataType type;
  haft::Dims dims;
  std::shared_ptr<haft::Storage> storage;
};

namespace haft {

// Throws unless the dims are those of a tensor.
int64_t ElementCount(const Dims& dims);

// The bytes that a tensor's elements take, with each string counted as a TF_TString.
size_t ByteSize(TF_DataType type, const Dims& dims);

Dims ToDims(const int64_t* dims, int num_dims);

// Memory for exactly this type and shape.
TF_Tensor AllocateTensor(TF_DataType type, Dims dims);

// A tensor over the caller's memory, as it is. It calls the deallocator even if it fails.
TF_Tensor WrapMemory(TF_DataType type, const int64_t* dims, int num_dims, void* data, size_t length,
                     Deallocator deallocator, void* arg);

// A hash of the elements, which shows whether they have been written to.
size_t Fingerprint(const TF_Tensor& tensor);

void Write(Writer& writer, const TF_Tensor* tensor);
TF_Tensor ReadTensor(Reader& reader);

}  // namespace haft
