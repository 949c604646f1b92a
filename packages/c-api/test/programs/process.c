/* Puts the runtime's process through what can happen to it. The argument picks the scene. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

enum { THREADS = 12, STEPS = 100 };

static TFE_Context* context;
static TF_Session* session;
static TF_Output feed, fetch;

/* Hands over to the test, and goes on when that sends a byte. */
static void pause_for_test(void) {
  printf("paused\n");
  fflush(stdout);
  getchar();
}

static TFE_TensorHandle* add(TFE_TensorHandle* a, TFE_TensorHandle* b, TF_Status* own) {
  TFE_TensorHandle* sum = NULL;
  int count = 1;
  TFE_Op* op = TFE_NewOp(context, "AddV2", own);
  TFE_OpAddInput(op, a, own);
  TFE_OpAddInput(op, b, own);
  TFE_Execute(op, &sum, &count, own);
  TFE_DeleteOp(op);
  return sum;
}

/* Adds a shared handle up eagerly, and negates the sum in a shared session. */
static void* count_up(void* step) {
  TF_Status* own = TF_NewStatus();
  TFE_TensorHandle* sum = TFE_TensorHandleCopySharingTensor(step, own);
  TF_Tensor* size = TFE_TensorHandleResolve(step, own);
  intptr_t wrong = 0;
  for (int i = 2; i <= STEPS; i++) {
    TFE_TensorHandle* next = add(sum, step, own);
    TFE_DeleteTensorHandle(sum);
    sum = next;
    TF_Tensor *value = TFE_TensorHandleResolve(sum, own), *negated = NULL;
    TF_SessionRun(session, NULL, &feed, &value, 1, &fetch, &negated, 1, NULL, 0, NULL, own);
    wrong += negated == NULL || *(float*)TF_TensorData(negated) != -i * *(float*)TF_TensorData(size);
    TF_DeleteTensor(value);
    TF_DeleteTensor(negated);
  }
  TF_DeleteTensor(size);
  TFE_DeleteTensorHandle(sum);
  TF_DeleteStatus(own);
  return (void*)wrong;
}

static void threads(void) {
  TF_Graph* graph = TF_NewGraph();
  feed = port(placeholder(graph, "x", TF_FLOAT, NULL, 0), 0);
  fetch = port(finish(new_node(graph, "Neg", "y", feed.oper, NULL)), 0);
  session = new_session(graph);
  TFE_TensorHandle* steps[] = {float_scalar(101), float_scalar(103), float_scalar(107)};
  pthread_t ids[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&ids[i], NULL, count_up, steps[i % COUNT(steps)]);
  intptr_t wrong = 0;
  for (int i = 0; i < THREADS; i++) {
    void* result;
    pthread_join(ids[i], &result);
    wrong += (intptr_t)result;
  }
  printf("wrong: %d\n", (int)wrong);
  for (int i = 0; i < COUNT(steps); i++) TFE_DeleteTensorHandle(steps[i]);
  end_session(session);
  TF_DeleteGraph(graph);
}

static void outlive_host(void) {
  TFE_TensorHandle *one = float_scalar(1), *two = add(one, one, status);
  pause_for_test();
  add(one, two, status);
  report("execute");
  TFE_TensorHandleResolve(two, status);
  report("resolve");
  TF_Graph* graph = TF_NewGraph();
  TF_FinishOperation(TF_NewOperation(graph, "NoOp", "n"), status);
  report("add a node");
  show("the program's own value", one);
  TF_DeleteGraph(graph);
  TFE_DeleteTensorHandle(two);
}

/* Runs a loop that never ends, so the host never returns to its event loop. */
static void stay_busy(void) {
  const unsigned char yes = 1;
  TF_Graph* graph = TF_NewGraph();
  TF_Output start = port(constant(graph, "yes", new_tensor(TF_BOOL, NULL, 0, &yes)), 0), end;
  TF_WhileParams loop = TF_NewWhile(graph, &start, 1, status);
  loop.cond_output = loop.cond_inputs[0];
  loop.body_outputs[0] = loop.body_inputs[0];
  loop.name = "forever";
  TF_FinishWhile(&loop, status, &end);
  session = new_session(graph);
  printf("paused\n");
  fflush(stdout);
  TF_Tensor* result;
  TF_SessionRun(session, NULL, NULL, NULL, 0, &end, &result, 1, NULL, 0, NULL, status);
  report("run");
}

static void forking(void) {
  TFE_TensorHandle* one = float_scalar(1);
  TFE_DeleteTensorHandle(add(one, one, status));
  if (fork() == 0) {
    add(one, one, status);
    report("in the child");
    exit(0);
  }
  wait(NULL);
  show("in the parent", add(one, one, status));
  TFE_DeleteTensorHandle(one);
}

/* Makes 2 GB of results and drops them. */
static void churn(void) {
  const int64_t length = 1 << 20;
  float* zeros = calloc(length, sizeof *zeros);
  TFE_TensorHandle* x = float_vector(length, zeros);
  for (int i = 0; i < 500; i++) TFE_DeleteTensorHandle(add(x, x, status));
  CHECK();
  pause_for_test();
  TFE_DeleteTensorHandle(x);
  free(zeros);
}

int main(int argc, char** argv) {
  const char* scene = argc > 1 ? argv[1] : "";
  status = TF_NewStatus();
  context = new_context();
  if (strcmp(scene, "threads") == 0) threads();
  if (strcmp(scene, "outlive") == 0) outlive_host();
  if (strcmp(scene, "busy") == 0) stay_busy();
  if (strcmp(scene, "fork") == 0) forking();
  if (strcmp(scene, "churn") == 0) churn();
  if (strcmp(scene, "pause") == 0) pause_for_test();
  TFE_DeleteContext(context);
  TF_DeleteStatus(status);
  return 0;
}
