#include "graph/graph.h"
#include "tensorflow/c/c_api_experimental.h"

namespace haft {

// A tensor of the GraphDef, or with the index -1, a node.
struct ImportedName {
  std::string node;
  int index;
};

struct InputMapping {
  ImportedName from;
  TF_Output to;
};

static void Write(Writer& writer, const ImportedName& name) {
  Write(writer, name.node);
  Write(writer, name.index);
}

static void Write(Writer& writer, const InputMapping& mapping) {
  Write(writer, mapping.from);
  Write(writer, mapping.to);
}

}  // namespace haft

using namespace haft;

struct TF_ImportGraphDefOptions {
  std::string prefix;
  std::string default_device;
  bool uniquifies_names = false;
  bool uniquifies_prefix = false;
  std::vector<InputMapping> mappings;
  std::vector<TF_Operation*> control_dependencies;
  std::vector<ImportedName> returned_outputs;
  std::vector<std::string> returned_nodes;
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> nodes;
  // The mappings that name nothing in the GraphDef. The pointers are into the strings.
  std::vector<std::string> missing_names;
  std::vector<const char*> missing_name_pointers;
  std::vector<int> missing_indexes;
};

namespace {

using Options = TF_ImportGraphDefOptions;
using Results = TF_ImportGraphDefResults;

constexpr int kControlIndex = -1;

const char* OrEmpty(const char* text) {
  return text == nullptr ? "" : text;
}

std::unique_ptr<Results> Import(TF_Graph& graph, const TF_Buffer* graph_def, const Options& options) {
  const auto read = [&](Reader& reply) {
    auto results = std::make_unique<Results>();
    results->outputs = reply.List([&] { return graph.ReadOutput(reply); });
    results->nodes = reply.List([&] { return graph.ReadOperation(reply); });
    results->missing_names = reply.List([&] { return reply.Text(); });
    results->missing_indexes = reply.List([&] { return reply.Int(); });
    for (const std::string& name : results->missing_names) results->missing_name_pointers.push_back(name.c_str());
    return results;
  };
  return graph.Grow(read, "graph.import", BytesView(graph_def), options.prefix, options.default_device,
                    options.uniquifies_names, options.uniquifies_prefix, options.mappings, options.control_dependencies,
                    options.returned_outputs, options.returned_nodes);
}

template <typename T>
void Lend(std::vector<T>& elements, int* count, T** array) {
  if (count != nullptr) *count = static_cast<int>(elements.size());
  if (array != nullptr) *array = elements.data();
}

}  // namespace

Options* TF_NewImportGraphDefOptions() {
  return new Options();
}

void TF_DeleteImportGraphDefOptions(Options* options) {
  delete options;
}

void TF_ImportGraphDefOptionsSetPrefix(Options* options, const char* prefix) {
  if (options != nullptr) options->prefix = OrEmpty(prefix);
}

void TF_ImportGraphDefOptionsSetDefaultDevice(Options* options, const char* device) {
  if (options != nullptr) options->default_device = OrEmpty(device);
}

void TF_ImportGraphDefOptionsSetUniquifyNames(Options* options, unsigned char enable) {
  if (options != nullptr) options->uniquifies_names = enable != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(Options* options, unsigned char enable) {
  if (options != nullptr) options->uniquifies_prefix = enable != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(Options* options, const char* name, int index, TF_Output existing) {
  if (options != nullptr) options->mappings.push_back({{OrEmpty(name), index}, existing});
}

void TF_ImportGraphDefOptionsRemapControlDependency(Options* options, const char* name, TF_Operation* existing) {
  TF_ImportGraphDefOptionsAddInputMapping(options, name, kControlIndex, {existing, kControlIndex});
}

void TF_ImportGraphDefOptionsAddControlDependency(Options* options, TF_Operation* oper) {
  if (options != nullptr) options->control_dependencies.push_back(oper);
}

void TF_ImportGraphDefOptionsAddReturnOutput(Options* options, const char* name, int index) {
  if (options != nullptr) options->returned_outputs.push_back({OrEmpty(name), index});
}

void TF_ImportGraphDefOptionsAddReturnOperation(Options* options, const char* name) {
  if (options != nullptr) options->returned_nodes.emplace_back(OrEmpty(name));
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const Options* options) {
  return options == nullptr ? 0 : static_cast<int>(options->returned_outputs.size());
}

int TF_ImportGraphDefOptionsNumReturnOperations(const Options* options) {
  return options == nullptr ? 0 : static_cast<int>(options->returned_nodes.size());
}

Results* TF_GraphImportGraphDefWithResults(TF_Graph* graph, const TF_Buffer* graph_def, const Options* options,
                                           TF_Status* status) {
  return Guard(status, nullptr,
               [&] { return Import(GraphOf(graph), graph_def, *NotNull(options, "The options")).release(); });
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def, const Options* options, TF_Status* status) {
  delete TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def, const Options* options,
                                             TF_Output* outputs, int num_outputs, TF_Status* status) {
  Guard(status, [&] {
    const Span target(outputs, num_outputs);
    const size_t asked = NotNull(options, "The options")->returned_outputs.size();
    if (target.size() != asked) {
      FailInvalid("The options ask for " + std::to_string(asked) + " outputs, not " + std::to_string(num_outputs) +
                  ".");
    }
    CopyOut(Import(GraphOf(graph), graph_def, *options)->outputs, outputs, num_outputs);
  });
}

void TF_ImportGraphDefResultsReturnOutputs(Results* results, int* count, TF_Output** outputs) {
  if (results != nullptr) Lend(results->outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(Results* results, int* count, TF_Operation*** opers) {
  if (results != nullptr) Lend(results->nodes, count, opers);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(Results* results, int* count, const char*** names,
                                                        int** indexes) {
  if (results == nullptr) return;
  Lend(results->missing_name_pointers, count, names);
  Lend(results->missing_indexes, count, indexes);
}

void TF_DeleteImportGraphDefResults(Results* results) {
  delete results;
}
