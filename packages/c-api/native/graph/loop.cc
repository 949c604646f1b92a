// Loops. Their condition and body are built as graphs of their own, which the host makes the functions of a While.

#include "graph/graph.h"

using namespace haft;

namespace {

// What a loop's parameters point to, with what they have no member for.
struct Loop {
  TF_Graph* parent;
  std::vector<TF_Output> initial_values;
  std::unique_ptr<TF_Graph> cond_graph{TF_NewGraph()};
  std::unique_ptr<TF_Graph> body_graph{TF_NewGraph()};
  std::vector<TF_Output> cond_inputs{};
  std::vector<TF_Output> body_inputs{};
  std::vector<TF_Output> body_outputs{};
};

// The loops being built, by the graphs of their conditions.
struct OpenLoops {
  std::mutex mutex;
  std::map<const TF_Graph*, std::unique_ptr<Loop>> loops;
};

OpenLoops& Open() {
  static OpenLoops& open = *new OpenLoops();
  return open;
}

std::unique_ptr<Loop> TakeLoop(const TF_WhileParams* params) {
  const std::lock_guard lock(Open().mutex);
  auto entry = Open().loops.extract(NotNull(params, "The loop")->cond_graph);
  if (entry.empty()) FailInvalid("The loop does not come from TF_NewWhile, or has already ended.");
  return std::move(entry.mapped());
}

std::vector<TF_Output> ReadOutputs(const TF_Graph& graph, Reader& reply) {
  return reply.List([&] { return graph.ReadOutput(reply); });
}

std::vector<TF_Output> AddLoopInputs(TF_Graph& graph, const char* prefix, const Loop& loop) {
  const auto read = [&](Reader& reply) { return ReadOutputs(graph, reply); };
  return graph.Grow(read, "graph.addLoopInputs", prefix, loop.parent->remote, loop.initial_values);
}

}  // namespace

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int ninputs, TF_Status* status) {
  Loop* loop = Guard(status, nullptr, [&] {
    const Span values(inputs, ninputs);
    if (ninputs == 0) FailInvalid("A loop needs at least one variable.");
    auto made = std::make_unique<Loop>(Loop{&GraphOf(graph), {values.begin(), values.end()}});
    made->cond_inputs = AddLoopInputs(*made->cond_graph, "cond_input", *made);
    made->body_inputs = AddLoopInputs(*made->body_graph, "body_input", *made);
    made->body_outputs.assign(ninputs, {nullptr, -1});
    const TF_Graph* key = made->cond_graph.get();
    const std::lock_guard lock(Open().mutex);
    return (Open().loops[key] = std::move(made)).get();
  });
  if (loop == nullptr) return {};
  return {ninputs,
          loop->cond_graph.get(),
          loop->cond_inputs.data(),
          {nullptr, -1},
          loop->body_graph.get(),
          loop->body_inputs.data(),
          loop->body_outputs.data(),
          nullptr};
}

void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs) {
  Guard(status, [&] {
    const std::unique_ptr<Loop> loop = TakeLoop(params);
    NotNull(outputs, "The array of outputs");
    const auto read = [&](Reader& reply) { CopyOut(ReadOutputs(*loop->parent, reply), outputs, params->ninputs); };
    loop->parent->Grow(read, "graph.addLoop", params->name, loop->initial_values, loop->cond_graph->remote,
                       loop->cond_inputs, Span(&params->cond_output, 1), loop->body_graph->remote, loop->body_inputs,
                       loop->body_outputs);
  });
}

void TF_AbortWhile(const TF_WhileParams* params) {
  Guard(nullptr, [&] { TakeLoop(params); });
}
