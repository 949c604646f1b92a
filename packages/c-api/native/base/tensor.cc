#include "base/tensor.h"

#include <cstdlib>
#include <new>

#include "tensorflow/c/c_api.h"

namespace haft {
namespace {

constexpr size_t kAlignment = 64;

bool IsOpaque(TF_DataType type) {
  return type == TF_RESOURCE || type == TF_VARIANT;
}

bool IsAligned(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % kAlignment == 0;
}

void FreeMemory(void* data, size_t /*length*/, void* /*arg*/) {
  std::free(data);
}

void FreeStrings(void* data, size_t length, void* /*arg*/) {
  for (TF_TString& string : Span(static_cast<TF_TString*>(data), length / sizeof(TF_TString))) {
    TF_TString_Dealloc(&string);
  }
  std::free(data);
}

std::shared_ptr<Storage> Allocate(TF_DataType type, size_t length, Deallocator deallocator = FreeMemory) {
  void* data = nullptr;
  if (posix_memalign(&data, kAlignment, length > 0 ? length : 1) != 0) throw std::bad_alloc();
  if (type == TF_STRING) std::memset(data, 0, length);
  return std::make_shared<Storage>(data, length, deallocator, nullptr);
}

void CheckRoom(TF_DataType type, const Dims& dims, size_t length) {
  const size_t needed = ByteSize(type, dims);
  if (length >= needed) return;
  FailInvalid("The tensor needs " + std::to_string(needed) + " bytes, but has " + std::to_string(length) + ".");
}

Span<TF_TString> StringsOf(const TF_Tensor& tensor) {
  return {static_cast<TF_TString*>(tensor.storage->data), ElementCount(tensor.dims)};
}

std::string_view BytesOf(const TF_TString& string) {
  return BytesView(TF_TString_GetDataPointer(&string), TF_TString_GetSize(&string));
}

std::string_view BytesOf(const TF_Tensor& tensor) {
  return BytesView(tensor.storage->data, ByteSize(tensor.type, tensor.dims));
}

}  // namespace

Storage::~Storage() {
  if (deallocator != nullptr) deallocator(data, length, arg);
}

int64_t ElementCount(const Dims& dims) {
  int64_t count = 1;
  for (const int64_t size : dims) {
    if (size < 0) FailInvalid("A tensor cannot have an axis of size " + std::to_string(size) + ".");
    if (__builtin_mul_overflow(count, size, &count)) FailInvalid("The shape has too many elements.");
  }
  return count;
}

size_t ByteSize(TF_DataType type, const Dims& dims) {
  const size_t element_size = type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type);
  if (element_size == 0 && !IsOpaque(type)) FailInvalid(std::to_string(type) + " is not a TF_DataType.");
  int64_t size = 0;
  if (__builtin_mul_overflow(ElementCount(dims), element_size, &size)) FailInvalid("The shape has too many elements.");
  return size;
}

Dims ToDims(const int64_t* dims, int num_dims) {
  if (num_dims > kMaxRank) FailInvalid("A tensor cannot have " + std::to_string(num_dims) + " axes.");
  const Span span(dims, num_dims);
  return {span.begin(), span.end()};
}

TF_Tensor AllocateTensor(TF_DataType type, Dims dims) {
  const size_t length = ByteSize(type, dims);
  return {type, std::move(dims), Allocate(type, length, type == TF_STRING ? FreeStrings : FreeMemory)};
}

TF_Tensor WrapMemory(TF_DataType type, const int64_t* dims, int num_dims, void* data, size_t length,
                     Deallocator deallocator, void* arg) {
  auto storage = std::make_shared<Storage>(data, length, deallocator, arg);
  storage->is_foreign = true;
  TF_Tensor tensor = {type, ToDims(dims, num_dims), std::move(storage)};
  CheckRoom(type, tensor.dims, data == nullptr ? 0 : length);
  return tensor;
}

size_t Fingerprint(const TF_Tensor& tensor) {
  const std::hash<std::string_view> hash;
  if (tensor.type != TF_STRING) return hash(BytesOf(tensor));
  constexpr size_t kOddMultiplier = 0x9e3779b97f4a7c15;
  size_t fingerprint = 0;
  for (const TF_TString& string : StringsOf(tensor)) fingerprint = fingerprint * kOddMultiplier + hash(BytesOf(string));
  return fingerprint;
}

void Write(Writer& writer, const TF_Tensor* tensor) {
  Write(writer, NotNull(tensor, "The tensor")->type);
  Write(writer, tensor->dims);
  if (IsOpaque(tensor->type)) return Write(writer, tensor->storage->object);
  if (tensor->type != TF_STRING) return Write(writer, BytesOf(*tensor));
  for (const TF_TString& string : StringsOf(*tensor)) Write(writer, BytesOf(string));
}

TF_Tensor ReadTensor(Reader& reader) {
  const auto type = static_cast<TF_DataType>(reader.Integer());
  Dims dims;
  reader.Shape(dims);
  TF_Tensor tensor = AllocateTensor(type, std::move(dims));
  if (IsOpaque(type)) {
    tensor.storage->object = Remote(reader);
  } else if (type == TF_STRING) {
    for (TF_TString& string : StringsOf(tensor)) {
      const std::string_view bytes = reader.Bytes();
      TF_TString_Copy(&string, bytes.data(), bytes.size());
    }
  } else {
    reader.Bytes().copy(static_cast<char*>(tensor.storage->data), tensor.storage->length);
  }
  return tensor;
}

}  // namespace haft

using namespace haft;

size_t TF_DataTypeSize(TF_DataType type) {
  // By the types' numbers.
  static constexpr unsigned char kSizes[] = {0, 4, 8,  4, 1, 2, 1, 0, 8, 8, 1, 1, 1, 4, 2, 2,
                                             2, 2, 16, 2, 0, 0, 4, 8, 1, 1, 1, 1, 1, 1, 1};
  return static_cast<size_t>(type) < sizeof kSizes ? kSizes[type] : 0;
}

TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data, size_t length,
                        Deallocator deallocator, void* deallocator_arg) {
  return Guard(nullptr, nullptr, [&] {
    TF_Tensor tensor = WrapMemory(type, dims, num_dims, data, length, deallocator, deallocator_arg);
    if (TF_DataTypeSize(type) > 0 && !IsAligned(data)) {
      auto copy = Allocate(type, length);
      std::memcpy(copy->data, data, length);
      tensor.storage = std::move(copy);
    }
    return new TF_Tensor(std::move(tensor));
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length) {
  return Guard(nullptr, nullptr, [&] {
    Dims sizes = ToDims(dims, num_dims);
    CheckRoom(type, sizes, length);
    return new TF_Tensor{type, std::move(sizes), Allocate(type, length)};
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) {
  delete tensor;
}

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  return tensor != nullptr && tensor->storage.use_count() == 1 && !tensor->storage->is_foreign ? tensor : nullptr;
}

TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return tensor == nullptr ? TF_DataType() : tensor->type;
}

int TF_NumDims(const TF_Tensor* tensor) {
  return tensor == nullptr ? -1 : static_cast<int>(tensor->dims.size());
}

int64_t TF_Dim(const TF_Tensor* tensor, int axis) {
  return tensor != nullptr && axis >= 0 && axis < TF_NumDims(tensor) ? tensor->dims[axis] : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) {
  return tensor == nullptr ? 0 : ElementCount(tensor->dims);
}

size_t TF_TensorByteSize(const TF_Tensor* tensor) {
  return tensor == nullptr ? 0 : tensor->storage->length;
}

void* TF_TensorData(const TF_Tensor* tensor) {
  return tensor == nullptr ? nullptr : tensor->storage->data;
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  Guard(nullptr, [&] {
    Dims sizes = ToDims(dims, num_dims);
    NotNull(tensor, "The tensor");
    CheckRoom(tensor->type, sizes, tensor->storage->length);
    tensor->dims = std::move(sizes);
  });
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to, const int64_t* dims, int num_dims,
                          TF_Status* status) {
  Guard(status, [&] {
    if (TF_DataTypeSize(NotNull(from, "The tensor")->type) == 0 || TF_DataTypeSize(type) == 0) {
      FailInvalid("Only types whose elements have a fixed size can be bitcast.");
    }
    Dims sizes = ToDims(dims, num_dims);
    const size_t before = ByteSize(from->type, from->dims);
    const size_t after = ByteSize(type, sizes);
    if (before != after) {
      FailInvalid("A bitcast cannot turn " + std::to_string(before) + " bytes into " + std::to_string(after) + ".");
    }
    *NotNull(to, "The target") = {type, std::move(sizes), from->storage};
  });
}

size_t TF_TensorDefaultAlignment() {
  return kAlignment;
}

bool TF_TensorIsAligned(const TF_Tensor* tensor) {
  return tensor != nullptr && (tensor->type == TF_STRING || IsAligned(tensor->storage->data));
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  Guard(status, [&] {
    NotNull(to, "The target");
    TF_Tensor tensor = Ask("proto.tensor", BytesView(from)).Read(ReadTensor);
    *to = std::move(tensor);
  });
}
