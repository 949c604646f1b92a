/* Runs models as the words on stdin say, and prints each result on a line: dtype, rank, sizes, then bytes in hex.

   saved_model FOLDER | graph_def FILE        loads a model, in place of the last
   feed TENSOR PROTO_FILE, fetch TENSOR       add to the next run
   run */
#include "client.h"

enum { MOST_TENSORS = 64 };

static TF_Graph* graph;
static TF_Session* session;
static TF_Output feeds[MOST_TENSORS], fetches[MOST_TENSORS];
static TF_Tensor* values[MOST_TENSORS];
static int feed_count, fetch_count;

static char* next_word(void) {
  static char word[4096];
  return scanf("%4095s", word) == 1 ? word : NULL;
}

static void import(const TF_Buffer* graph_def) {
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  TF_ImportGraphDefOptionsSetPrefix(options, "p");
  TF_GraphImportGraphDef(graph, graph_def, options, status);
  CHECK();
  TF_DeleteImportGraphDefOptions(options);
}

/* It is imported, exported and imported again, so its names start with "p/p/". */
static void load_graph_def(const char* path) {
  TF_Buffer *original = read_file(path), *exported = TF_NewBuffer();
  import(original);
  TF_GraphToGraphDef(graph, exported, status);
  import(exported);
  session = new_session(graph);
  TF_DeleteBuffer(exported);
  TF_DeleteBuffer(original);
}

static void load_saved_model(const char* path) {
  const char* const tag = "serve";
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_DeleteGraph(graph);
  graph = TF_NewGraph();
  session = TF_LoadSessionFromSavedModel(options, NULL, path, &tag, 1, graph, NULL, status);
  CHECK();
  TF_DeleteSessionOptions(options);
}

static TF_Output find(char* name) {
  char* colon = strrchr(name, ':');
  *colon = '\0';
  return port(TF_GraphOperationByName(graph, name), atoi(colon + 1));
}

static void add_feed(void) {
  feeds[feed_count] = find(next_word());
  TF_Buffer* proto = read_file(next_word());
  values[feed_count] = TF_AllocateTensor(TF_BOOL, NULL, 0, 1);
  TF_TensorFromProto(proto, values[feed_count++], status);
  CHECK();
  TF_DeleteBuffer(proto);
}

static void print_hex(const void* bytes, size_t size) {
  printf(" ");
  for (size_t i = 0; i < size; i++) printf("%02x", ((const unsigned char*)bytes)[i]);
}

static void print_result(TF_Output output, const TF_Tensor* t) {
  int64_t known[8];
  const int rank = TF_GraphGetTensorNumDims(graph, output, status);
  TF_GraphGetTensorShape(graph, output, known, rank, status);
  int fits = TF_OperationOutputType(output) % 100 == TF_TensorType(t) && (rank < 0 || rank == TF_NumDims(t));
  for (int axis = 0; fits && axis < rank; axis++) fits = known[axis] < 0 || known[axis] == TF_Dim(t, axis);
  if (!fits) TF_SetStatus(status, TF_INTERNAL, "a result does not have the type that the graph gives it");
  CHECK();

  printf("%d %d", (int)TF_TensorType(t), TF_NumDims(t));
  for (int axis = 0; axis < TF_NumDims(t); axis++) printf(" %" PRId64, TF_Dim(t, axis));
  const TF_TString* strings = TF_TensorType(t) == TF_STRING ? TF_TensorData(t) : NULL;
  if (strings == NULL) print_hex(TF_TensorData(t), TF_TensorByteSize(t));
  for (int64_t i = 0; strings != NULL && i < TF_TensorElementCount(t); i++)
    print_hex(TF_StringGetDataPointer(&strings[i]), TF_StringGetSize(&strings[i]));
  printf("\n");
}

static void run_session(void) {
  TF_Tensor* results[MOST_TENSORS];
  TF_SessionRun(session, NULL, feeds, values, feed_count, fetches, results, fetch_count, NULL, 0, NULL, status);
  CHECK();
  for (int i = 0; i < fetch_count; i++) {
    print_result(fetches[i], results[i]);
    TF_DeleteTensor(results[i]);
  }
  while (feed_count > 0) TF_DeleteTensor(values[--feed_count]);
  fetch_count = 0;
}

int main(void) {
  status = TF_NewStatus();
  for (const char* word; (word = next_word()) != NULL;) {
    if (strcmp(word, "feed") == 0) {
      add_feed();
    } else if (strcmp(word, "fetch") == 0) {
      fetches[fetch_count++] = find(next_word());
    } else if (strcmp(word, "run") == 0) {
      run_session();
    } else {
      void (*load)(const char*) = strcmp(word, "graph_def") == 0 ? load_graph_def : load_saved_model;
      TF_DeleteSession(session, status);
      load(next_word());
    }
  }
  TF_DeleteSession(session, status);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return 0;
}
