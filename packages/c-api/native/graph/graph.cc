#include "graph/graph.h"

#include "base/tensor.h"
#include "tensorflow/c/c_api_experimental.h"

namespace haft {
namespace {

// Returns false for an unknown rank.
bool ShapeOf(const TF_Graph* graph, TF_Output output, Dims& dims) {
  return Ask("graph.shape", GraphOf(graph).remote, output).Shape(dims);
}

}  // namespace

TF_Graph& GraphOf(const TF_Graph* graph) {
  return *NotNull(const_cast<TF_Graph*>(graph), "The graph");
}

void Write(Writer& writer, const TF_Operation* oper) {
  Write(writer, NotNull(oper, "A node")->graph->remote);
  Write(writer, oper->position);
}

void Write(Writer& writer, TF_Output output) {
  Write(writer, output.oper);
  Write(writer, output.index);
}

char* DebugString(std::string_view command, const Remote& object, size_t* length) {
  TF_Buffer text = {};
  Guard(nullptr, [&] { FillBuffer(&text, Ask(command, object).Bytes()); });
  if (length != nullptr) *length = text.length;
  return static_cast<char*>(const_cast<void*>(text.data));
}

}  // namespace haft

using namespace haft;

TF_Operation* TF_Graph::ReadOperation(Reader& reply) const {
  const int64_t position = reply.Integer();
  return position < 0 ? nullptr : nodes.at(position).get();
}

TF_Output TF_Graph::ReadOutput(Reader& reply) const {
  return {ReadOperation(reply), reply.Int()};
}

void TF_Graph::Mirror(Reader& reply) {
  const size_t first = nodes.size();
  for (int64_t left = reply.Integer(); left > 0; left--) {
    auto node = std::make_unique<TF_Operation>();
    node->graph = this;
    node->position = static_cast<int>(nodes.size());
    node->name = reply.Text();
    node->type = reply.Text();
    node->device = reply.Text();
    node->outputs = reply.List([&] { return TF_Operation::Result{reply.Int(), {}}; });
    nodes_by_name[node->name] = node.get();
    nodes.push_back(std::move(node));
  }
  // Edges come second, because a loop has some that lead back.
  for (size_t position = first; position < nodes.size(); position++) {
    TF_Operation* node = nodes[position].get();
    node->inputs = reply.List([&] { return ReadOutput(reply); });
    node->control_inputs = reply.List([&] { return ReadOperation(reply); });
    int index = 0;
    for (const TF_Output& input : node->inputs)
      input.oper->outputs.at(input.index).consumers.push_back({node, index++});
    for (TF_Operation* input : node->control_inputs) input->control_outputs.push_back(node);
  }
}

TF_Graph* TF_NewGraph() {
  auto* graph = new TF_Graph();
  // If the host has ended, every use of the graph says so.
  Guard(nullptr, [&] { graph->remote = Remote(Ask("graph.new")); });
  return graph;
}

void TF_DeleteGraph(TF_Graph* graph) {
  if (graph != nullptr && --graph->references == 0) delete graph;
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  if (graph == nullptr || name == nullptr) return nullptr;
  const std::lock_guard lock(graph->mutex);
  const auto found = graph->nodes_by_name.find(name);
  return found == graph->nodes_by_name.end() ? nullptr : found->second;
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  if (graph == nullptr || position == nullptr) return nullptr;
  const std::lock_guard lock(graph->mutex);
  return *position < graph->nodes.size() ? graph->nodes[(*position)++].get() : nullptr;
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  Dims dims;
  return Guard(status, -1, [&] { return ShapeOf(graph, output, dims) ? static_cast<int>(dims.size()) : -1; });
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims, TF_Status* status) {
  Guard(status, [&] {
    Dims sizes;
    const int rank = ShapeOf(graph, output, sizes) ? static_cast<int>(sizes.size()) : -1;
    if (rank != num_dims)
      FailInvalid("The rank is " + std::to_string(rank) + ", not " + std::to_string(num_dims) + ".");
    if (rank > 0) CopyOut(sizes, dims, rank);
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims, TF_Status* status) {
  Guard(status, [&] { Ask("graph.setShape", GraphOf(graph).remote, output, ShapeView{dims, num_dims}); });
}

unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result, TF_Status* status) {
  return Guard(status, false, [&] {
    *NotNull(result, "The result") = nullptr;
    Reply reply = Ask("graph.evaluate", GraphOf(graph).remote, output);
    if (reply.Integer() != 0) *result = new TF_Tensor(ReadTensor(reply));
    return *result != nullptr;
  });
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  Guard(status, [&] { FillBuffer(graph_def, Ask("graph.encode", GraphOf(graph).remote).Bytes()); });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_type, TF_Buffer* op_def, TF_Status* status) {
  Guard(status, [&] { FillBuffer(op_def, Ask("graph.opDef", GraphOf(graph).remote, op_type).Bytes()); });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  Guard(status, [&] { FillBuffer(version_def, Ask("graph.versions", GraphOf(graph).remote).Bytes()); });
}

const char* TF_GraphDebugString(TF_Graph* graph, size_t* length) {
  return graph == nullptr ? nullptr : DebugString("graph.print", graph->remote, length);
}

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny, TF_Output* x, int nx,
                               TF_Output* dx, TF_Status* status, TF_Output* dy) {
  Guard(status, [&] {
    const Span results(dy, nx);
    const auto read = [&](Reader& reply) {
      for (TF_Output& result : results) result = graph->ReadOutput(reply);
    };
    GraphOf(graph).Grow(read, "graph.addGradients", prefix == nullptr ? "" : prefix, Span(y, ny), Span(x, nx),
                        Span(dx, dx == nullptr ? 0 : ny));
  });
}

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                     TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}
