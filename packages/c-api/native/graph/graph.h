// The host holds each graph. The library mirrors its structure, so that walking it costs no calls.

#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "channel/call.h"
#include "tensorflow/c/c_api.h"

struct TF_Operation {
  struct Result {
    // A TF_DataType, or for a reference to a variable, 100 more, which that enum cannot hold.
    int type;
    // It grows with the graph, under the graph's mutex.
    std::vector<TF_Input> consumers;
  };

  TF_Graph* graph = nullptr;
  int position = 0;
  std::string name;
  std::string type;
  std::string device;
  std::vector<Result> outputs;
  std::vector<TF_Output> inputs;
  std::vector<TF_Operation*> control_inputs;
  // It too grows with the graph.
  std::vector<TF_Operation*> control_outputs;
};

struct TF_Graph {
  // Runs a command that adds nodes, and mirrors them. `read` gets what follows them in the reply.
  template <typename Read, typename... Args>
  auto Grow(Read read, std::string_view command, const Args&... args) {
    const std::lock_guard lock(mutex);
    haft::Reply reply = haft::Ask(command, remote, args...);
    Mirror(reply);
    return read(reply);
  }

  // For the `read` of `Grow`.
  TF_Operation* ReadOperation(haft::Reader& reply) const;
  TF_Output ReadOutput(haft::Reader& reply) const;

  // The program has one, and so has each session.
  std::atomic<int> references = 1;
  haft::Remote remote;

  std::mutex mutex;
  std::vector<std::unique_ptr<TF_Operation>> nodes;
  std::map<std::string_view, TF_Operation*> nodes_by_name;

 private:
  void Mirror(haft::Reader& reply);
};

namespace haft {

TF_Graph& GraphOf(const TF_Graph* graph);

// A node is spelt with its graph, so that the host can refuse one of another graph.
void Write(Writer& writer, const TF_Operation* oper);
void Write(Writer& writer, TF_Output output);

// A copy of the text that the caller passes to free. On failure it is null.
char* DebugString(std::string_view command, const Remote& object, size_t* length);

}  // namespace haft
