// A node's names and edges.

#include "graph/graph.h"

using namespace haft;

namespace {

template <typename T>
const T* ElementAt(const std::vector<T>& elements, int index) {
  return index >= 0 && static_cast<size_t>(index) < elements.size() ? &elements[index] : nullptr;
}

const TF_Operation::Result* ResultAt(TF_Output output) {
  return output.oper == nullptr ? nullptr : ElementAt(output.oper->outputs, output.index);
}

// Writes as many as fit, and says how many there are.
template <typename T>
int List(const TF_Operation& oper, const std::vector<T>& elements, T* target, int room) {
  const std::lock_guard lock(oper.graph->mutex);
  if (target != nullptr && room > 0) CopyOut(elements, target, room);
  return static_cast<int>(elements.size());
}

int ListLength(TF_Operation* oper, bool is_output, const char* arg_name, TF_Status* status) {
  return Guard(status, -1, [&] { return Ask("node.length", oper, is_output, arg_name).Int(); });
}

}  // namespace

const char* TF_OperationName(TF_Operation* oper) {
  return oper == nullptr ? nullptr : oper->name.c_str();
}

const char* TF_OperationOpType(TF_Operation* oper) {
  return oper == nullptr ? nullptr : oper->type.c_str();
}

const char* TF_OperationDevice(TF_Operation* oper) {
  return oper == nullptr ? nullptr : oper->device.c_str();
}

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status) {
  Guard(status, [&] { FillBuffer(node_def, Ask("node.encode", oper).Bytes()); });
}

int TF_OperationNumInputs(TF_Operation* oper) {
  return oper == nullptr ? 0 : static_cast<int>(oper->inputs.size());
}

TF_Output TF_OperationInput(TF_Input input) {
  const TF_Output* source = input.oper == nullptr ? nullptr : ElementAt(input.oper->inputs, input.index);
  return source == nullptr ? TF_Output{nullptr, -1} : *source;
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int max_inputs) {
  if (oper != nullptr) List(*oper, oper->inputs, inputs, max_inputs);
}

TF_DataType TF_OperationInputType(TF_Input input) {
  return TF_OperationOutputType(TF_OperationInput(input));
}

int TF_OperationInputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return ListLength(oper, false, arg_name, status);
}

int TF_OperationNumOutputs(TF_Operation* oper) {
  return oper == nullptr ? 0 : static_cast<int>(oper->outputs.size());
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  const TF_Operation::Result* result = ResultAt(output);
  return static_cast<TF_DataType>(result == nullptr ? 0 : result->type);
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  return ListLength(oper, true, arg_name, status);
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int max_consumers) {
  const TF_Operation::Result* result = ResultAt(output);
  return result == nullptr ? 0 : List(*output.oper, result->consumers, consumers, max_consumers);
}

int TF_OperationNumControlInputs(TF_Operation* oper) {
  return TF_OperationGetControlInputs(oper, nullptr, 0);
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int max_inputs) {
  return oper == nullptr ? 0 : List(*oper, oper->control_inputs, inputs, max_inputs);
}

int TF_OperationNumControlOutputs(TF_Operation* oper) {
  return TF_OperationGetControlOutputs(oper, nullptr, 0);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int max_outputs) {
  return oper == nullptr ? 0 : List(*oper, oper->control_outputs, outputs, max_outputs);
}
