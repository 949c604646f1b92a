// The unified API. Its eager side is the eager API, and its tracers live in the host.

#include "eager/op.h"
#include "graph/function.h"

namespace haft {

struct Tracer {
  Remote remote;
  // The graphdef engine wants every node named, before its attributes are set.
  bool needs_names;
};

}  // namespace haft

using namespace haft;

namespace {

struct TracedTensor : TF_AbstractTensor {
  explicit TracedTensor(Reader& reply) : TF_AbstractTensor{true}, remote(reply) { remote.MarkSmall(); }

  Remote remote;
};

std::atomic<bool> traces_to_mlir = false;

}  // namespace

// It has one of the two.
struct TF_ExecutionContext {
  std::unique_ptr<TFE_Context> eager;
  std::shared_ptr<Tracer> tracer;
};

struct TF_AbstractOp {
  std::unique_ptr<TFE_Op> eager;

  std::shared_ptr<Tracer> tracer;
  TFE_OpAttrs traced;
  std::string node_name;
  bool is_named = false;
  bool has_executed = false;
};

struct TF_AbstractFunction {
  std::unique_ptr<TF_Function> function;
};

struct TF_OutputList {
  std::vector<TF_AbstractTensor*> tensors;
  // Negative until the list is given a size.
  int expected_count = -1;
};

namespace {

const Tracer& TracerOf(const TF_ExecutionContext* context) {
  if (NotNull(context, "The context")->tracer == nullptr) FailInvalid("This needs a tracer, not an eager context.");
  return *context->tracer;
}

TFE_TensorHandle* EagerHandleOf(TF_AbstractTensor* tensor) {
  if (NotNull(tensor, "The tensor")->is_traced) FailInvalid("A traced tensor has no value, and no eager handle.");
  return static_cast<TFE_TensorHandle*>(tensor);
}

// Fails with `code` for an eager tensor.
std::vector<int64_t> TracedIds(Span<TF_AbstractTensor* const> tensors, TF_Code code) {
  std::vector<int64_t> ids;
  for (TF_AbstractTensor* tensor : tensors) {
    if (!NotNull(tensor, "A tensor")->is_traced) Fail(code, "A trace cannot use an eager tensor: add a parameter.");
    ids.push_back(static_cast<TracedTensor*>(tensor)->remote.id());
  }
  return ids;
}

TFE_Op& TypedEagerOp(const TF_AbstractOp& op) {
  if (op.eager->name().empty()) Fail(TF_FAILED_PRECONDITION, "The op has no type yet.");
  return *op.eager;
}

std::vector<TF_AbstractTensor*> ExecuteEagerly(TFE_Op& op, Span<TF_AbstractTensor* const> inputs, int room) {
  for (TF_AbstractTensor* input : inputs) op.AddInput(EagerHandleOf(input));
  std::vector<TFE_TensorHandle*> outputs(room);
  outputs.resize(op.Execute(Span(outputs.data(), room)));
  return {outputs.begin(), outputs.end()};
}

std::vector<TF_AbstractTensor*> Trace(TF_AbstractOp& op, Span<TF_AbstractTensor* const> inputs, int room) {
  const std::vector<int64_t> ids = TracedIds(inputs, TF_INVALID_ARGUMENT);
  if (op.has_executed) FailInvalid("The op has already added its node. Make another.");
  if (op.tracer->needs_names && !op.is_named) FailInvalid("An op needs a type and a name before it is traced.");
  Reply reply = Ask("tracer.execute", op.tracer->remote, op.traced, op.node_name, ids, room);
  op.has_executed = true;
  return reply.List([&]() -> TF_AbstractTensor* { return new TracedTensor(reply); });
}

}  // namespace

TF_ExecutionContext* TF_NewEagerExecutionContext(TFE_ContextOptions* options, TF_Status* status) {
  TFE_Context* context = TFE_NewContext(options, status);
  return context == nullptr ? nullptr : new TF_ExecutionContext{std::unique_ptr<TFE_Context>(context), nullptr};
}

void TF_DeleteExecutionContext(TF_ExecutionContext* context) {
  delete context;
}

TFE_Context* TF_ExecutionContextGetTFEContext(TF_ExecutionContext* context, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    if (NotNull(context, "The context")->eager == nullptr) FailInvalid("A tracer has no eager context.");
    return context->eager.get();
  });
}

void TF_ExecutionContextRegisterFunction(TF_ExecutionContext* context, TF_AbstractFunction* function,
                                         TF_Status* status) {
  if (context != nullptr && context->tracer != nullptr) {
    return TF_SetStatus(status, TF_UNIMPLEMENTED, "A tracer cannot register functions: an eager context can.");
  }
  TFE_ContextAddFunction(context == nullptr ? nullptr : context->eager.get(),
                         function == nullptr ? nullptr : function->function.get(), status);
}

TF_AbstractTensor* TF_CreateAbstractTensorFromEagerTensor(TFE_TensorHandle* handle, TF_Status* status) {
  return Guard(status, nullptr, [&] { return &HandleOf(handle); });
}

TFE_TensorHandle* TF_AbstractTensorGetEagerTensor(TF_AbstractTensor* tensor, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    TFE_TensorHandle* handle = EagerHandleOf(tensor);
    if (handle->device->is_custom) FailInvalid("A tensor on " + handle->device->name + " is not an eager one.");
    return handle;
  });
}

void TF_DeleteAbstractTensor(TF_AbstractTensor* tensor) {
  if (tensor != nullptr && tensor->is_traced) {
    delete static_cast<TracedTensor*>(tensor);
  } else {
    TFE_DeleteTensorHandle(static_cast<TFE_TensorHandle*>(tensor));
  }
}

void TF_SetTracingImplementation(const char* name, TF_Status* status) {
  Guard(status, [&] {
    const std::string engine = NotNull(name, "The name");
    if (engine != "graphdef" && engine != "mlir")
      FailInvalid("The engines are graphdef and mlir, not '" + engine + "'.");
    traces_to_mlir = engine == "mlir";
  });
}

TF_ExecutionContext* TF_CreateFunction(const char* name, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const bool is_mlir = traces_to_mlir;
    Remote remote(Ask("tracer.new", is_mlir, name));
    return new TF_ExecutionContext{nullptr, std::make_shared<Tracer>(Tracer{std::move(remote), !is_mlir})};
  });
}

TF_AbstractTensor* TF_AddFunctionParameter(TF_ExecutionContext* tracer, TF_DataType type, TF_Shape shape,
                                           TF_Status* status) {
  return Guard(status, nullptr, [&] {
    Reply reply = Ask("tracer.addParameter", TracerOf(tracer).remote, type, ShapeView{shape.dim_sizes, shape.num_dims});
    return new TracedTensor(reply);
  });
}

TF_AbstractFunction* TF_FinalizeFunction(TF_ExecutionContext* tracer, TF_OutputList* outputs, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const Remote& remote = TracerOf(tracer).remote;
    const std::unique_ptr<TF_ExecutionContext> owner(tracer);
    const auto& tensors = NotNull(outputs, "The list")->tensors;
    const std::vector<int64_t> ids = TracedIds(Span(tensors.data(), tensors.size()), TF_UNIMPLEMENTED);
    return new TF_AbstractFunction{
        std::unique_ptr<TF_Function>(Ask("tracer.finalize", remote, ids).Read(ReadFunction))};
  });
}

void TF_DeleteAbstractFunction(TF_AbstractFunction* function) {
  delete function;
}

TF_AbstractOp* TF_NewAbstractOp(TF_ExecutionContext* context) {
  if (context == nullptr) return nullptr;
  auto* op = new TF_AbstractOp();
  op->tracer = context->tracer;
  if (context->eager != nullptr) op->eager = std::make_unique<TFE_Op>(context->eager.get());
  return op;
}

void TF_DeleteAbstractOp(TF_AbstractOp* op) {
  delete op;
}

void TF_AbstractOpSetOpType(TF_AbstractOp* op, const char* op_type, TF_Status* status) {
  Guard(status, [&] {
    if (NotNull(op, "The op")->eager != nullptr) return op->eager->Reset(op_type, nullptr);
    if (op->is_named && !op->has_executed) Fail(TF_FAILED_PRECONDITION, "The type of an op comes before its name.");
    *op = {nullptr, op->tracer, {NotNull(op_type, "The type")}, "", false, false};
  });
}

void TF_AbstractOpSetOpName(TF_AbstractOp* op, const char* name, TF_Status* status) {
  Guard(status, [&] {
    if (NotNull(op, "The op")->eager != nullptr) FailInvalid("Only an op in a trace takes a name.");
    if (op->traced.op_name.empty()) Fail(TF_FAILED_PRECONDITION, "The type of an op comes before its name.");
    if (op->is_named) Fail(TF_FAILED_PRECONDITION, "The op is already named '" + op->node_name + "'.");
    op->node_name = NotNull(name, "The name");
    op->is_named = true;
  });
}

void TF_AbstractOpSetAttrType(TF_AbstractOp* op, const char* name, TF_DataType value, TF_Status* status) {
  Guard(status, [&] {
    if (NotNull(op, "The op")->eager != nullptr) return TypedEagerOp(*op).attrs.values.Set(name, TF_ATTR_TYPE, value);
    if (op->tracer->needs_names ? !op->is_named : op->traced.op_name.empty()) {
      Fail(TF_FAILED_PRECONDITION, "The type and the name of an op come before its attributes.");
    }
    op->traced.values.Set(name, TF_ATTR_TYPE, value);
  });
}

void TF_ExecuteOperation(TF_AbstractOp* op, int num_inputs, TF_AbstractTensor* const* inputs, TF_OutputList* outputs,
                         TF_Status* status) {
  Guard(status, [&] {
    const int room = NotNull(outputs, "The list")->expected_count;
    if (room < 0) FailInvalid("The list of outputs has no size yet: call TF_OutputListSetNumOutputs.");
    const Span arguments(inputs, num_inputs);
    const auto results = NotNull(op, "The op")->eager != nullptr ? ExecuteEagerly(TypedEagerOp(*op), arguments, room)
                                                                 : Trace(*op, arguments, room);
    CopyOut(results, outputs->tensors.data(), room);
  });
}

TF_OutputList* TF_NewOutputList() {
  return new TF_OutputList();
}

void TF_DeleteOutputList(TF_OutputList* list) {
  delete list;
}

void TF_OutputListSetNumOutputs(TF_OutputList* list, int size, TF_Status* status) {
  try {
    if (size < 0) FailInvalid("A list cannot have " + std::to_string(size) + " outputs.");
    NotNull(list, "The list")->tensors.assign(size, nullptr);
    list->expected_count = size;
  } catch (...) {
    ReportFailure(status);
  }
}

void TF_OutputListPushBack(TF_OutputList* list, TF_AbstractTensor* tensor, TF_Status* status) {
  if (list == nullptr) return TF_SetStatus(status, TF_INVALID_ARGUMENT, "The list is null.");
  list->tensors.push_back(tensor);
}

int TF_OutputListNumOutputs(TF_OutputList* list) {
  return list == nullptr ? 0 : static_cast<int>(list->tensors.size());
}

TF_AbstractTensor* TF_OutputListGet(TF_OutputList* list, int index) {
  return list != nullptr && index >= 0 && index < TF_OutputListNumOutputs(list) ? list->tensors[index] : nullptr;
}
