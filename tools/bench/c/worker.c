/* A worker, as src/worker.ts describes them, that uses only TensorFlow's C API.

   worker                                    adds two tiny tensors eagerly
   worker FOLDER FEED FETCH SIZE...          runs a SavedModel on a float32 input of that shape */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

enum { REPLY_DESCRIPTOR = 3, WARM_UP_RUNS = 3, MOST_SAMPLES = 1 << 16, MOST_AXES = 8 };

static TF_Status* status;
static TFE_Context* context;
static TFE_TensorHandle* operand;
static TF_Session* session;
static TF_Output feed, fetch;
static TF_Tensor* input;

static void check(void) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

static TF_Tensor* random_tensor(const int64_t* dims, int rank) {
  size_t count = 1;
  for (int axis = 0; axis < rank; axis++) count *= (size_t)dims[axis];
  TF_Tensor* tensor = TF_AllocateTensor(TF_FLOAT, dims, rank, count * sizeof(float));
  float* values = TF_TensorData(tensor);
  for (size_t i = 0; i < count; i++) values[i] = (float)rand() / (float)RAND_MAX;
  return tensor;
}

static void prepare_op(void) {
  const int64_t dims[] = {2, 2};
  context = TFE_NewContext(TFE_NewContextOptions(), status);
  check();
  operand = TFE_NewTensorHandle(random_tensor(dims, 2), status);
}

/* All that a program does for one op, from making it to deleting its result. */
static void run_op(void) {
  TFE_TensorHandle* sum = NULL;
  int count = 1;
  TFE_Op* op = TFE_NewOp(context, "AddV2", status);
  TFE_OpAddInput(op, operand, status);
  TFE_OpAddInput(op, operand, status);
  TFE_Execute(op, &sum, &count, status);
  check();
  TFE_DeleteOp(op);
  TFE_DeleteTensorHandle(sum);
}

static TF_Output find(TF_Graph* graph, char* name) {
  char* colon = strrchr(name, ':');
  *colon = '\0';
  return (TF_Output){TF_GraphOperationByName(graph, name), atoi(colon + 1)};
}

static void prepare_session(char** args, int rank) {
  const char* const tag = "serve";
  TF_Graph* graph = TF_NewGraph();
  session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, args[0], &tag, 1, graph, NULL, status);
  check();
  feed = find(graph, args[1]);
  fetch = find(graph, args[2]);
  int64_t dims[MOST_AXES];
  for (int axis = 0; axis < rank; axis++) dims[axis] = atoll(args[3 + axis]);
  input = random_tensor(dims, rank);
}

static void run_session(void) {
  TF_Tensor* output = NULL;
  TF_SessionRun(session, NULL, &feed, &input, 1, &fetch, &output, 1, NULL, 0, NULL, status);
  check();
  TF_DeleteTensor(output);
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* As in src/measure.ts, runs that take less than a millisecond are timed in batches. */
static double median_milliseconds(void (*run)(void), double seconds) {
  static double samples[MOST_SAMPLES];
  for (int i = 0; i < WARM_UP_RUNS; i++) run();
  const double deadline = milliseconds() + seconds * 1e3;
  size_t count = 0;
  for (int size = 1; count == 0 || (count < MOST_SAMPLES && milliseconds() < deadline);) {
    const double start = milliseconds();
    for (int i = 0; i < size; i++) run();
    const double elapsed = milliseconds() - start;
    samples[count++] = elapsed / size;
    if (elapsed < 1) size *= 2;
  }
  qsort(samples, count, sizeof *samples, compare);
  return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

int main(int argc, char** argv) {
  const int rank = argc - 4;
  if (argc > 1 && (rank < 0 || rank > MOST_AXES)) return 2;
  status = TF_NewStatus();
  if (argc > 1) {
    prepare_session(argv + 1, rank);
  } else {
    prepare_op();
  }
  void (*run)(void) = argc > 1 ? run_session : run_op;
  run();
  dprintf(REPLY_DESCRIPTOR, "C API %s\n", TF_Version());
  for (double seconds; scanf("%lf", &seconds) == 1;)
    dprintf(REPLY_DESCRIPTOR, "%g\n", median_milliseconds(run, seconds));
  return 0;
}
