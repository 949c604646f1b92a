#include "graph/function.h"

#include "graph/graph.h"
#include "tensorflow/c/c_api_experimental.h"

namespace haft {

void Write(Writer& writer, const TF_Function* function) {
  Write(writer, NotNull(function, "The function")->remote);
}

TF_Function* ReadFunction(Reader& reply) {
  return new TF_Function{Remote(reply), reply.Text()};
}

}  // namespace haft

using namespace haft;

TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers, const TF_Operation* const* opers,
    int ninputs, const TF_Output* inputs, int noutputs, const TF_Output* outputs, const char* const* output_names,
    int ncontrol_outputs, const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* /*options*/, const char* description, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const bool takes_all = num_opers == -1;
    return Ask("function.fromGraph", GraphOf(graph).remote, name, append_hash, takes_all,
               Span(opers, takes_all ? 0 : num_opers), Span(inputs, ninputs), Span(outputs, noutputs),
               Span(output_names, output_names == nullptr ? 0 : noutputs), Span(control_outputs, ncontrol_outputs),
               Span(control_output_names, control_output_names == nullptr ? 0 : ncontrol_outputs),
               description == nullptr ? "" : description)
        .Read(ReadFunction);
  });
}

TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers,
                                const TF_Operation* const* opers, int ninputs, const TF_Output* inputs, int noutputs,
                                const TF_Output* outputs, const char* const* output_names,
                                const TF_FunctionOptions* options, const char* description, TF_Status* status) {
  return TF_GraphToFunctionWithControlOutputs(graph, name, append_hash, num_opers, opers, ninputs, inputs, noutputs,
                                              outputs, output_names, 0, nullptr, nullptr, options, description, status);
}

TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length, TF_Status* status) {
  return Guard(status, nullptr, [&] { return Ask("function.decode", BytesView(proto, length)).Read(ReadFunction); });
}

void TF_DeleteFunction(TF_Function* function) {
  delete function;
}

const char* TF_FunctionName(TF_Function* function) {
  return function == nullptr ? nullptr : function->name.c_str();
}

void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status) {
  Guard(status, [&] { FillBuffer(function_def, Ask("function.encode", function).Bytes()); });
}

char* TF_FunctionDebugString(TF_Function* function, size_t* length) {
  return function == nullptr ? nullptr : DebugString("function.print", function->remote, length);
}

void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* proto, size_t length,
                                  TF_Status* status) {
  Guard(status, [&] { Ask("function.setAttr", function, name, BytesView(proto, length)); });
}

void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* value, TF_Status* status) {
  Guard(status, [&] { FillBuffer(value, Ask("function.attr", function, name).Bytes()); });
}

void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status) {
  Guard(status, [&] {
    Ask("graph.addFunction", GraphOf(graph).remote, function, Span(&gradient, gradient == nullptr ? 0 : 1));
  });
}

void TF_GraphRemoveFunction(TF_Graph* graph, const char* name, TF_Status* status) {
  Guard(status, [&] { Ask("graph.removeFunction", GraphOf(graph).remote, name); });
}

int TF_GraphNumFunctions(TF_Graph* graph) {
  return Guard(nullptr, 0, [&] { return Ask("graph.functionCount", GraphOf(graph).remote).Int(); });
}

int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int max_functions, TF_Status* status) {
  return Guard(status, 0, [&] {
    Reply reply = Ask("graph.functions", GraphOf(graph).remote, Span(functions, max_functions).size());
    const auto copies = reply.List([&] { return ReadFunction(reply); });
    CopyOut(copies, functions, max_functions);
    return static_cast<int>(copies.size());
  });
}
