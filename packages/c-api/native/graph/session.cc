#include "base/config.h"
#include "base/tensor.h"
#include "graph/graph.h"

using namespace haft;

struct TF_SessionOptions {
  std::string target;
  Config config;
};

struct TF_Session {
  TF_Session(TF_Graph& graph, const Config& config, Remote remote)
      : graph(&graph), config(config), remote(std::move(remote)) {
    graph.references++;
  }
  TF_Session(const TF_Session&) = delete;
  ~TF_Session() { TF_DeleteGraph(graph); }

  TF_Graph* const graph;
  const Config config;
  const Remote remote;
};

namespace {

const Config& ConfigOf(const TF_SessionOptions* options) {
  if (!NotNull(options, "The options")->target.empty()) {
    Fail(TF_NOT_FOUND, "Sessions run on this machine, so the target must be empty, not '" + options->target + "'.");
  }
  return options->config;
}

const Remote& RemoteOf(const TF_Session* session) {
  return NotNull(session, "The session")->remote;
}

}  // namespace

TF_SessionOptions* TF_NewSessionOptions() {
  return new TF_SessionOptions();
}

void TF_DeleteSessionOptions(TF_SessionOptions* options) {
  delete options;
}

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  if (options != nullptr) options->target = target == nullptr ? "" : target;
}

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status) {
  Guard(status, [&] { NotNull(options, "The options")->config = ReadConfig(proto, length); });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const Config& config = ConfigOf(options);
    Remote remote(Ask("session.new", GraphOf(graph).remote, config.cpu_count, config.allows_soft_placement));
    return new TF_Session(*graph, config, std::move(remote));
  });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options, const TF_Buffer* /*run_options*/,
                                         const char* folder, const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return Guard(status, nullptr, [&] {
    const Config& config = ConfigOf(options);
    const auto read = [&](Reader& reply) {
      Remote remote(reply);
      if (meta_graph_def != nullptr) FillBuffer(meta_graph_def, reply.Bytes());
      return new TF_Session(*graph, config, std::move(remote));
    };
    return GraphOf(graph).Grow(read, "session.load", AbsolutePath(folder), Span(tags, num_tags),
                               meta_graph_def != nullptr);
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  Guard(status, [&] { Ask("session.close", RemoteOf(session)); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  Guard(status, [&] { delete session; });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int ninputs, const TF_Output* outputs, TF_Tensor** output_values,
                   int noutputs, const TF_Operation* const* targets, int ntargets, TF_Buffer* run_metadata,
                   TF_Status* status) {
  Guard(status, [&] {
    const Span results(output_values, noutputs);
    for (TF_Tensor*& result : results) result = nullptr;
    if (run_metadata != nullptr && run_metadata->data != nullptr) FailInvalid("The buffer run_metadata must be empty.");
    Reply reply =
        Ask("session.run", RemoteOf(session), run_options == nullptr ? "" : BytesView(run_options),
            Span(inputs, ninputs), Span(outputs, noutputs), Span(targets, ntargets), Span(input_values, ninputs));
    auto tensors = reply.List([&] { return std::make_unique<TF_Tensor>(ReadTensor(reply)); });
    for (size_t i = 0; i < results.size(); i++) results[i] = tensors.at(i).release();
  });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return Guard(status, nullptr, [&] { return ListDevices(NotNull(session, "The session")->config); });
}
