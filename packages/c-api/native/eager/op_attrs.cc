#include "eager/op.h"

namespace haft {

// In this namespace, where the templates that write values look for it.
static void Write(Writer& writer, const TFE_Op* function) {
  Write(writer, OpOf(function).attrs);
}

}  // namespace haft

using namespace haft;

static Attrs& AttrsOf(TFE_Op& op) {
  return op.attrs.values;
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_or_function, const char* name,
                                  unsigned char* is_list, TF_Status* status) {
  return Guard(status, TF_ATTR_INT, [&] {
    Reply reply = Ask("op.attrKind", NotNull(context, "The context")->remote, op_or_function, name);
    *NotNull(is_list, "is_list") = reply.Int();
    return static_cast<TF_AttrType>(reply.Integer());
  });
}

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list, TF_Status* status) {
  const char* op_name = TFE_OpGetName(op, status);
  return op_name == nullptr ? TF_ATTR_INT : TFE_OpNameGetAttrType(op->context, op_name, name, is_list, status);
}

const TFE_OpAttrs* TFE_OpGetAttrs(const TFE_Op* op) {
  return op == nullptr ? nullptr : &op->attrs;
}

void TFE_OpAddAttrs(TFE_Op* op, const TFE_OpAttrs* attrs) {
  if (op != nullptr && attrs != nullptr) op->attrs.values.SetAll(attrs->values);
}

void TFE_OpAttrsSerialize(const TFE_OpAttrs* attrs, TF_Buffer* proto, TF_Status* status) {
  Guard(status, [&] { FillBuffer(proto, Ask("op.serializeAttrs", *NotNull(attrs, "The attributes")).Bytes()); });
}

void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* name, const void* proto, size_t length, TF_Status* status) {
  Guard(status, [&] {
    CheckProto("AttrValue", {proto, length});
    OpOf(op).attrs.values.Set(name, kAttrValueProto, BytesValue{proto, length});
  });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  SetAttr(op, name, TF_ATTR_STRING, BytesValue{value, length});
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) {
  SetAttr(op, name, TF_ATTR_INT, value);
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) {
  SetAttr(op, name, TF_ATTR_FLOAT, value);
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) {
  SetAttr(op, name, TF_ATTR_BOOL, value);
}

void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) {
  SetAttr(op, name, TF_ATTR_TYPE, value);
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims, TF_Status* status) {
  SetAttr(op, name, TF_ATTR_SHAPE, ShapeView{dims, num_dims}, status);
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  SetAttr(op, name, TF_ATTR_TENSOR, value, status);
}

void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* value) {
  SetAttr(op, name, TF_ATTR_FUNC, value);
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function, size_t length) {
  SetAttr(op, name, TF_ATTR_FUNC, FunctionName{{function, length}});
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values, const size_t* lengths,
                             int count) {
  SetAttrList(op, name, TF_ATTR_STRING, BytesList{values, lengths, count});
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  SetAttrList(op, name, TF_ATTR_INT, ValueList<int64_t>{values, count});
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  SetAttrList(op, name, TF_ATTR_FLOAT, ValueList<float>{values, count});
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  SetAttrList(op, name, TF_ATTR_BOOL, ValueList<unsigned char>{values, count});
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  SetAttrList(op, name, TF_ATTR_TYPE, ValueList<TF_DataType>{values, count});
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims, int count,
                            TF_Status* status) {
  SetAttrList(op, name, TF_ATTR_SHAPE, ShapeList{dims, num_dims, count}, status);
}

void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** values, int count) {
  SetAttrList(op, name, TF_ATTR_FUNC, ValueList<const TFE_Op*>{values, count});
}
