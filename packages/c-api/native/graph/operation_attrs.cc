// Reading a node's attributes.

#include "base/attrs.h"
#include "base/tensor.h"
#include "graph/graph.h"

using namespace haft;

namespace {

constexpr bool kSingle = false;
constexpr bool kList = true;

// A single value comes as a list of one.
template <typename T, typename Read>
void GetValues(TF_Operation* oper, const char* name, int kind, bool is_list, T* values, int room, TF_Status* status,
               Read read) {
  Guard(status, [&] {
    const Span target(values, room);
    Reply reply = Ask("node.attr", oper, name, kind, is_list);
    const int64_t count = reply.Integer();
    for (int i = 0; i < count && i < room; i++) target[i] = static_cast<T>(read(reply));
  });
}

int64_t ReadInteger(Reader& reply) {
  return reply.Integer();
}

float ReadFloat(Reader& reply) {
  return reply.Float();
}

TF_Tensor* ReadNewTensor(Reader& reply) {
  return new TF_Tensor(ReadTensor(reply));
}

TF_Buffer* ReadNewBuffer(Reader& reply) {
  const std::string_view bytes = reply.Bytes();
  return TF_NewBufferFromString(bytes.data(), bytes.size());
}

// The one value of an attribute that is not a list.
std::string GetBytes(TF_Operation* oper, const char* name, int kind) {
  Reply reply = Ask("node.attr", oper, name, kind, kSingle);
  reply.Integer();
  return reply.Text();
}

std::vector<std::string> AttrNames(TF_Operation* oper) {
  Reply reply = Ask("node.attrNames", oper);
  return reply.List([&] { return reply.Text(); });
}

std::string AttrName(TF_Operation* oper, int index) {
  const std::vector<std::string> names = AttrNames(oper);
  if (index < 0 || static_cast<size_t>(index) >= names.size()) {
    Fail(TF_OUT_OF_RANGE,
         "There is no attribute " + std::to_string(index) + " of " + std::to_string(names.size()) + ".");
  }
  return names[index];
}

// Copies elements to the unused part of a caller's storage, and says where.
template <typename T>
T* Store(const T* elements, size_t count, Span<T> storage, size_t& used) {
  if (count > storage.size() - used) FailInvalid("The storage is too small: it needs the attribute's total_size.");
  T* start = storage.begin() + used;
  for (size_t i = 0; i < count; i++) start[i] = elements[i];
  used += count;
  return start;
}

}  // namespace

int TF_OperationGetNumAttrs(TF_Operation* oper) {
  return Guard(nullptr, 0, [&] { return static_cast<int>(AttrNames(oper).size()); });
}

int TF_OperationGetAttrNameLength(TF_Operation* oper, int index) {
  return Guard(nullptr, -1, [&] { return static_cast<int>(AttrName(oper, index).size()); });
}

void TF_OperationGetAttrName(TF_Operation* oper, int index, char* name, TF_Status* status) {
  Guard(status, [&] { AttrName(oper, index).copy(NotNull(name, "The name"), std::string::npos); });
}

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name, TF_Status* status) {
  return Guard(status, TF_AttrMetadata(), [&] {
    Reply reply = Ask("node.attrMetadata", oper, name);
    const int64_t list_size = reply.Integer();
    return TF_AttrMetadata{list_size >= 0, list_size, static_cast<TF_AttrType>(reply.Integer()), reply.Integer()};
  });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t max_length,
                               TF_Status* status) {
  Guard(status, [&] {
    const std::string bytes = GetBytes(oper, name, TF_ATTR_STRING);
    if (max_length > 0) bytes.copy(static_cast<char*>(NotNull(value, "The value")), max_length);
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value, TF_Status* status) {
  GetValues(oper, name, TF_ATTR_INT, kSingle, value, 1, status, ReadInteger);
}

void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value, TF_Status* status) {
  GetValues(oper, name, TF_ATTR_FLOAT, kSingle, value, 1, status, ReadFloat);
}

void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value, TF_Status* status) {
  GetValues(oper, name, TF_ATTR_BOOL, kSingle, value, 1, status, ReadInteger);
}

void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value, TF_Status* status) {
  GetValues(oper, name, TF_ATTR_TYPE, kSingle, value, 1, status, ReadInteger);
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value, TF_Status* status) {
  if (value != nullptr) *value = nullptr;
  GetValues(oper, name, TF_ATTR_TENSOR, kSingle, value, 1, status, ReadNewTensor);
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int num_dims, TF_Status* status) {
  Guard(status, [&] {
    Reply reply = Ask("node.attr", oper, name, TF_ATTR_SHAPE, kSingle);
    reply.Integer();
    Dims sizes;
    if (reply.Shape(sizes) && num_dims > 0) CopyOut(sizes, dims, num_dims);
  });
}

void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int max_values,
                                TF_Status* status) {
  GetValues(oper, name, TF_ATTR_INT, kList, values, max_values, status, ReadInteger);
}

void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int max_values,
                                  TF_Status* status) {
  GetValues(oper, name, TF_ATTR_FLOAT, kList, values, max_values, status, ReadFloat);
}

void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values, int max_values,
                                 TF_Status* status) {
  GetValues(oper, name, TF_ATTR_BOOL, kList, values, max_values, status, ReadInteger);
}

void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values, int max_values,
                                 TF_Status* status) {
  GetValues(oper, name, TF_ATTR_TYPE, kList, values, max_values, status, ReadInteger);
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values, int max_values,
                                   TF_Status* status) {
  GetValues(oper, name, TF_ATTR_TENSOR, kList, values, max_values, status, ReadNewTensor);
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values, size_t* lengths, int max_values,
                                   void* storage, size_t storage_size, TF_Status* status) {
  int count = 0;
  size_t used = 0;
  GetValues(oper, name, TF_ATTR_STRING, kList, values, max_values, status, [&](Reader& reply) {
    const std::string_view bytes = reply.Bytes();
    Span(lengths, max_values)[count++] = bytes.size();
    return Store(bytes.data(), bytes.size(), Span(static_cast<char*>(storage), storage_size), used);
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims, int* num_dims, int max_values,
                                  int64_t* storage, int storage_size, TF_Status* status) {
  int count = 0;
  size_t used = 0;
  GetValues(oper, name, TF_ATTR_SHAPE, kList, dims, max_values, status, [&](Reader& reply) {
    Dims sizes;
    const bool is_known = reply.Shape(sizes);
    Span(num_dims, max_values)[count++] = is_known ? static_cast<int>(sizes.size()) : -1;
    return Store(sizes.data(), sizes.size(), Span(storage, storage_size), used);
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* value, TF_Status* status) {
  Guard(status, [&] { FillBuffer(value, GetBytes(oper, name, kShapeProto)); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name, TF_Buffer** values, int max_values,
                                             TF_Status* status) {
  GetValues(oper, name, kShapeProto, kList, values, max_values, status, ReadNewBuffer);
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value, TF_Status* status) {
  Guard(status, [&] { FillBuffer(value, Ask("node.attrProto", oper, name).Bytes()); });
}
