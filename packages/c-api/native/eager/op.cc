// Putting an op together, and running it.

#include "eager/op.h"

#include <cstdio>

#include "eager/custom_device.h"

namespace haft {
namespace {

const std::shared_ptr<const DeviceRequest>& NoRequest() {
  static const auto& request =
      *new std::shared_ptr<const DeviceRequest>(new DeviceRequest{"", HostDevice(), false, "", 0});
  return request;
}

std::shared_ptr<const DeviceRequest> ParseRequest(TFE_Context& context, const char* device) {
  return device == nullptr || *device == '\0' ? NoRequest() : context.ParseDevice(device);
}

// The declared input that is fed next, or null if attributes are no longer inferred.
const InputSchema* NextInput(TFE_Op& op) {
  if (op.inferring_by == nullptr || op.next_input >= op.inferring_by->inputs.size()) return nullptr;
  return &op.inferring_by->inputs[op.next_input++];
}

void AddInputList(TFE_Op& op, Span<TFE_TensorHandle*> list) {
  std::vector<TF_DataType> types;
  for (TFE_TensorHandle* input : list) types.push_back(HandleOf(input).type);
  if (const InputSchema* declared = NextInput(op)) {
    if (!declared->is_list())
      FailInvalid(op.name() + ": input " + std::to_string(op.next_input - 1) + " is not a list.");
    Attrs& attrs = op.attrs.values;
    if (!declared->type_list_attr.empty()) attrs.SetList(declared->type_list_attr.c_str(), TF_ATTR_TYPE, types);
    if (!declared->count_attr.empty()) attrs.Set(declared->count_attr.c_str(), TF_ATTR_INT, types.size());
    if (!declared->type_attr.empty() && !types.empty()) attrs.Set(declared->type_attr.c_str(), TF_ATTR_TYPE, types[0]);
  }
  for (TFE_TensorHandle* input : list) op.inputs.push_back(Ref(input));
}

// An op on a resource runs where that is, whatever it asks for.
DevicePtr PhysicalPlacement(const TFE_Op& op) {
  for (const HandlePtr& input : op.inputs) {
    if (input->type == TF_RESOURCE && input->device->type == "CPU") return input->device;
  }
  if (op.request->cpu != nullptr) return op.request->cpu;
  if (op.context->allows_soft_placement) return HostDevice();
  FailInvalid(op.name() + ": there is no device " + op.request->canonical + ". This context has " +
              std::to_string(op.context->options.config.cpu_count) + " of type CPU.");
}

// CPUs share their memory, so nothing is copied. But a program may have asked to be told where something would be.
void CheckCopiesAllowed(const TFE_Op& op, const Device& device) {
  for (const HandlePtr& input : op.inputs) {
    if (input->device->id == device.id || FindSchema(op.name().c_str()) == nullptr) continue;
    const TFE_ContextDevicePlacementPolicy policy = op.context->ThreadPolicy();
    if (policy == TFE_DEVICE_PLACEMENT_SILENT) return;
    if (policy == TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32 && input->type == TF_INT32) continue;
    const std::string problem = op.name() + " runs on " + device.name + ", but has an input on " + input->device->name;
    if (policy != TFE_DEVICE_PLACEMENT_WARN) FailInvalid(problem + ". Copy that, or change the placement policy.");
    std::fprintf(stderr, "haft: %s.\n", problem.c_str());
  }
}

int ExecuteInHost(const TFE_Op& op, const DevicePtr& device, Span<TFE_TensorHandle*> outputs) {
  std::vector<int64_t> inputs;
  inputs.reserve(op.inputs.size());
  for (const HandlePtr& input : op.inputs) inputs.push_back(input->value->Upload());
  // The host knows an op that it has seen before by these bytes, and need not read them again.
  Encoded description;
  Write(description, op.attrs);
  Write(description, device->id);
  Reply reply = Ask("op.execute", op.context->remote, op.executor->remote, HashBytes(description.bytes()),
                    description.bytes(), inputs, outputs.size(), TFE_CancellationManagerIsCancelled(op.cancellation));
  const auto values = reply.List([&] { return std::make_shared<Value>(reply); });
  if (values.size() > outputs.size()) Fail(TF_INTERNAL, op.name() + " gave more outputs than there is room for.");
  for (size_t i = 0; i < values.size(); i++) outputs[i] = new TFE_TensorHandle(device, values[i]);
  return static_cast<int>(values.size());
}

int ArgumentLength(TFE_Op* op, bool is_output, const char* name, TF_Status* status) {
  return Guard(status, -1,
               [&] { return Ask("op.length", OpOf(op).context->remote, op->attrs, is_output, name).Int(); });
}

}  // namespace

TFE_Op& OpOf(const TFE_Op* op) {
  return *NotNull(const_cast<TFE_Op*>(op), "The op");
}

void Write(Writer& writer, const TFE_OpAttrs& attrs) {
  Write(writer, std::string_view(attrs.op_name));
  Write(writer, attrs.values);
}

}  // namespace haft

using namespace haft;

void TFE_Op::Reset(const char* op_name, const char* device) {
  const OpSchema* schema = FindSchema(op_name);
  if (schema == nullptr) Ask("context.requireFunction", context->remote, op_name);
  request = ParseRequest(*context, device);
  attrs = {op_name};
  inputs.clear();
  executor = context->ThreadExecutor();
  cancellation = nullptr;
  inferring_by = schema;
  next_input = 0;
}

void TFE_Op::AddInput(TFE_TensorHandle* input) {
  inputs.push_back(Ref(input));
  const InputSchema* declared = NextInput(*this);
  if (declared == nullptr || declared->is_list()) {
    inferring_by = nullptr;
  } else if (!declared->type_attr.empty()) {
    attrs.values.Set(declared->type_attr.c_str(), TF_ATTR_TYPE, input->type);
  }
}

int TFE_Op::Execute(Span<TFE_TensorHandle*> outputs) {
  DevicePtr device = CustomPlacement(*this);
  int count = 0;
  if (device != nullptr) {
    // As in TensorFlow, the op keeps its inputs then.
    count = ExecuteOn(*device, *this, outputs);
  } else {
    const std::string& target = request->canonical.empty() ? HostDevice()->name : request->canonical;
    for (HandlePtr& input : inputs) {
      if (input->device->is_custom) input = CopyOffAll(Ref(input.get()), target);
    }
    device = PhysicalPlacement(*this);
    CheckCopiesAllowed(*this, *device);
    auto chosen = context->ParseDevice(device->name);
    count = ExecuteInHost(*this, device, outputs);
    request = std::move(chosen);
    inputs.clear();
    inferring_by = nullptr;
  }
  if (context->logs_placement) std::fprintf(stderr, "haft: %s ran on %s\n", name().c_str(), device->name.c_str());
  return count;
}

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    auto op = std::make_unique<TFE_Op>(NotNull(context, "The context"));
    op->Reset(op_or_function, nullptr);
    return op.release();
  });
}

void TFE_OpReset(TFE_Op* op, const char* op_or_function, const char* device, TF_Status* status) {
  Guard(status, [&] { OpOf(op).Reset(op_or_function, device); });
}

void TFE_DeleteOp(TFE_Op* op) {
  delete op;
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** outputs, int* num_outputs, TF_Status* status) {
  Guard(status, [&] {
    // Programs pass no array to an op without outputs, whatever the room that they claim.
    const int room = *NotNull(num_outputs, "The number of outputs");
    *num_outputs = OpOf(op).Execute(Span(outputs, outputs == nullptr ? 0 : room));
  });
}

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return Guard(status, nullptr, [&] { return OpOf(op).name().c_str(); });
}

TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return Guard(status, nullptr, [&] { return OpOf(op).context; });
}

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  Guard(status, [&] { op->request = ParseRequest(*OpOf(op).context, device); });
}

const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return Guard(status, nullptr, [&] { return OpOf(op).request->canonical.c_str(); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  Guard(status, [&] { OpOf(op).AddInput(input); });
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int num_inputs, TF_Status* status) {
  Guard(status, [&] { AddInputList(OpOf(op), Span(inputs, num_inputs)); });
}

int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status) {
  return Guard(status, -1, [&] { return static_cast<int>(OpOf(op).inputs.size()); });
}

TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    CheckIndex(index, OpOf(op).inputs.size(), "inputs");
    return op->inputs[index].get();
  });
}

int TFE_OpGetInputLength(TFE_Op* op, const char* input_name, TF_Status* status) {
  return ArgumentLength(op, false, input_name, status);
}

int TFE_OpGetOutputLength(TFE_Op* op, const char* output_name, TF_Status* status) {
  return ArgumentLength(op, true, output_name, status);
}

void TFE_OpSetCancellationManager(TFE_Op* op, TFE_CancellationManager* manager, TF_Status* status) {
  Guard(status, [&] { OpOf(op).cancellation = manager; });
}
