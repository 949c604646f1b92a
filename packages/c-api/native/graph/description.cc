// Putting a node together. Nothing is checked until it is finished.

#include "base/attrs.h"
#include "base/tensor.h"
#include "graph/graph.h"

namespace haft {

// What is given for one declared input.
struct Argument {
  bool is_list;
  std::vector<TF_Output> outputs;
};

static void Write(Writer& writer, const Argument& argument) {
  Write(writer, argument.is_list);
  Write(writer, argument.outputs);
}

}  // namespace haft

using namespace haft;

struct TF_OperationDescription {
  TF_Graph* graph = nullptr;
  std::string type;
  std::string name;
  std::string device;
  std::vector<Argument> arguments;
  std::vector<TF_Operation*> control_inputs;
  std::vector<TF_Operation*> colocated;
  Attrs attrs{Attrs::kKeepRepeats};
  TF_Status failure;
};

using Description = TF_OperationDescription;

static Attrs& AttrsOf(Description& desc) {
  return desc.attrs;
}

// For a step that has no status of its own.
template <typename Step>
static void Describe(Description* desc, Step step) {
  if (desc != nullptr && desc->failure.code == TF_OK) Guard(&desc->failure, step);
}

Description* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name) {
  auto* desc = new Description();
  Describe(desc, [&] {
    desc->graph = &GraphOf(graph);
    desc->type = NotNull(op_type, "The type of the node");
    desc->name = NotNull(name, "The name of the node");
  });
  return desc;
}

TF_Operation* TF_FinishOperation(Description* desc, TF_Status* status) {
  const std::unique_ptr<Description> owner(desc);
  return Guard(status, nullptr, [&] {
    Check(NotNull(desc, "The description")->failure);
    TF_Graph& graph = *desc->graph;
    return graph.Grow([&](Reader&) { return graph.nodes.back().get(); }, "graph.addNode", desc->type, desc->name,
                      desc->device, desc->arguments, desc->control_inputs, desc->colocated, desc->attrs);
  });
}

void TF_AddInput(Description* desc, TF_Output input) {
  Describe(desc, [&] { desc->arguments.push_back({false, {input}}); });
}

void TF_AddInputList(Description* desc, const TF_Output* inputs, int num_inputs) {
  Describe(desc, [&] {
    const Span list(inputs, num_inputs);
    desc->arguments.push_back({true, {list.begin(), list.end()}});
  });
}

void TF_AddControlInput(Description* desc, TF_Operation* input) {
  Describe(desc, [&] { desc->control_inputs.push_back(input); });
}

void TF_SetDevice(Description* desc, const char* device) {
  Describe(desc, [&] { desc->device = NotNull(device, "The device"); });
}

void TF_ColocateWith(Description* desc, TF_Operation* oper) {
  Describe(desc, [&] { desc->colocated.push_back(oper); });
}

void TF_SetAttrString(Description* desc, const char* name, const void* value, size_t length) {
  SetAttr(desc, name, TF_ATTR_STRING, BytesValue{value, length});
}

void TF_SetAttrInt(Description* desc, const char* name, int64_t value) {
  SetAttr(desc, name, TF_ATTR_INT, value);
}

void TF_SetAttrFloat(Description* desc, const char* name, float value) {
  SetAttr(desc, name, TF_ATTR_FLOAT, value);
}

void TF_SetAttrBool(Description* desc, const char* name, unsigned char value) {
  SetAttr(desc, name, TF_ATTR_BOOL, value);
}

void TF_SetAttrType(Description* desc, const char* name, TF_DataType value) {
  SetAttr(desc, name, TF_ATTR_TYPE, value);
}

void TF_SetAttrShape(Description* desc, const char* name, const int64_t* dims, int num_dims) {
  SetAttr(desc, name, TF_ATTR_SHAPE, ShapeView{dims, num_dims});
}

void TF_SetAttrTensor(Description* desc, const char* name, TF_Tensor* value, TF_Status* status) {
  SetAttr(desc, name, TF_ATTR_TENSOR, value, status);
}

void TF_SetAttrFuncName(Description* desc, const char* name, const char* function, size_t length) {
  SetAttr(desc, name, TF_ATTR_FUNC, FunctionName{{function, length}});
}

void TF_SetAttrPlaceholder(Description* desc, const char* name, const char* placeholder) {
  SetAttr(desc, name, TF_ATTR_PLACEHOLDER, placeholder);
}

void TF_SetAttrStringList(Description* desc, const char* name, const void* const* values, const size_t* lengths,
                          int count) {
  SetAttrList(desc, name, TF_ATTR_STRING, BytesList{values, lengths, count});
}

void TF_SetAttrIntList(Description* desc, const char* name, const int64_t* values, int count) {
  SetAttrList(desc, name, TF_ATTR_INT, ValueList<int64_t>{values, count});
}

void TF_SetAttrFloatList(Description* desc, const char* name, const float* values, int count) {
  SetAttrList(desc, name, TF_ATTR_FLOAT, ValueList<float>{values, count});
}

void TF_SetAttrBoolList(Description* desc, const char* name, const unsigned char* values, int count) {
  SetAttrList(desc, name, TF_ATTR_BOOL, ValueList<unsigned char>{values, count});
}

void TF_SetAttrTypeList(Description* desc, const char* name, const TF_DataType* values, int count) {
  SetAttrList(desc, name, TF_ATTR_TYPE, ValueList<TF_DataType>{values, count});
}

void TF_SetAttrShapeList(Description* desc, const char* name, const int64_t* const* dims, const int* num_dims,
                         int count) {
  SetAttrList(desc, name, TF_ATTR_SHAPE, ShapeList{dims, num_dims, count});
}

void TF_SetAttrTensorList(Description* desc, const char* name, TF_Tensor* const* values, int count, TF_Status* status) {
  SetAttrList(desc, name, TF_ATTR_TENSOR, ValueList<TF_Tensor*>{values, count}, status);
}

void TF_SetAttrValueProto(Description* desc, const char* name, const void* proto, size_t length, TF_Status* status) {
  Guard(status, [&] {
    CheckProto("AttrValue", {proto, length});
    NotNull(desc, "The description")->attrs.Set(name, kAttrValueProto, BytesValue{proto, length});
  });
}

void TF_SetAttrTensorShapeProto(Description* desc, const char* name, const void* proto, size_t length,
                                TF_Status* status) {
  Guard(status, [&] {
    CheckProto("TensorShapeProto", {proto, length});
    NotNull(desc, "The description")->attrs.Set(name, kShapeProto, BytesValue{proto, length});
  });
}

void TF_SetAttrTensorShapeProtoList(Description* desc, const char* name, const void* const* protos,
                                    const size_t* lengths, int count, TF_Status* status) {
  Guard(status, [&] {
    const Span values(protos, count);
    const Span sizes(lengths, count);
    for (int i = 0; i < count; i++) CheckProto("TensorShapeProto", {values[i], sizes[i]});
    NotNull(desc, "The description")->attrs.SetList(name, kShapeProto, BytesList{protos, lengths, count});
  });
}
