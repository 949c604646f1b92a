/* Mistakes at which libtensorflow aborts or reads out of bounds. Here each gives a status, or a value that says so. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"

/* Only a surprise is printed. */
#define EXPECT(condition) ((condition) ? 0 : printf("line %d: %s\n", __LINE__, TF_Message(status)))
#define FAILS(code, call) ((void)(call), EXPECT(TF_GetCode(status) == (code) && *TF_Message(status) != '\0'))
#define INVALID(call) FAILS(TF_INVALID_ARGUMENT, call)

static const float pair[] = {1, 2};
static const TF_DataType NO_TYPE = (TF_DataType)0;

static void execute(TFE_Op* op) {
  TFE_TensorHandle* output = NULL;
  int count = 1;
  TFE_Execute(op, &output, &count, status);
  TFE_DeleteTensorHandle(output);
  TFE_DeleteOp(op);
}

static void tensors(void) {
  const int64_t negative = -1, huge[] = {INT64_MAX, 4}, two = 2, three = 3;
  EXPECT(TF_AllocateTensor(TF_FLOAT, &negative, 1, 4) == NULL);
  EXPECT(TF_AllocateTensor(TF_FLOAT, huge, 2, 4) == NULL);
  EXPECT(TF_AllocateTensor(TF_FLOAT, NULL, 1, 4) == NULL);
  EXPECT(TF_AllocateTensor(NO_TYPE, NULL, 0, 4) == NULL);
  EXPECT(TF_AllocateTensor(TF_STRING, &two, 1, 24) == NULL);
  EXPECT(TF_NewTensor(TF_FLOAT, &two, 1, NULL, 8, NULL, NULL) == NULL);
  TF_Tensor* t = new_tensor(TF_FLOAT, &two, 1, pair);
  EXPECT(TF_Dim(t, 1) == -1 && TF_Dim(t, -1) == -1);
  TF_SetShape(t, &three, 1);
  EXPECT(TF_Dim(t, 0) == 2);
  INVALID(TF_TensorBitcastFrom(t, TF_STRING, t, NULL, 0, status));
  INVALID(TFE_NewTensorHandleFromScalar(TF_DOUBLE, TF_TensorData(t), 4, status));
  TF_DeleteTensor(t);
}

static void eager(TFE_Context* ctx, TFE_TensorHandle* v) {
  const int64_t below = -2;
  INVALID(TFE_TensorHandleDim(v, 1, status));
  INVALID(TFE_TensorHandleDim(v, -1, status));
  INVALID(TFE_NewTensorHandle(NULL, status));
  INVALID(TFE_NewOp(NULL, "Neg", status));
  INVALID(TFE_NewOp(ctx, NULL, status));
  INVALID(execute(NULL));
  TFE_Op* op = new_op(ctx, "Cast", v, NULL);
  INVALID(TFE_OpGetFlatInput(op, 1, status));
  INVALID(TFE_OpAddInput(op, NULL, status));
  INVALID(TFE_OpAddInputList(op, &v, -1, status));
  TFE_OpSetAttrType(op, "DstT", NO_TYPE);
  INVALID(execute(op));

  op = new_op(ctx, "Squeeze", v, NULL);
  TFE_OpSetAttrIntList(op, "squeeze_dims", NULL, 2);
  INVALID(execute(op));
  op = new_op(ctx, "EnsureShape", v, NULL);
  TFE_OpSetAttrShape(op, "shape", &below, 1, status);
  INVALID(execute(op));
  op = new_op(ctx, "Unpack", v, NULL);
  TFE_OpSetAttrInt(op, "num", INT64_MAX);
  INVALID(execute(op));
  op = new_op(ctx, "PartitionedCall", NULL, NULL);
  TFE_OpAddInputList(op, &v, 1, status);
  TFE_OpSetAttrTypeList(op, "Tout", NULL, 0);
  TFE_OpSetAttrFunctionName(op, "f", "absent", 6);
  FAILS(TF_NOT_FOUND, execute(op));

  TF_Tensor *forged = TF_AllocateTensor(TF_RESOURCE, NULL, 0, 8), *narrow = TF_AllocateTensor(TF_INT4, NULL, 0, 1);
  TFE_TensorHandle* handles[] = {TFE_NewTensorHandle(forged, status), TFE_NewTensorHandle(narrow, status)};
  INVALID(execute(new_op(ctx, "VarIsInitializedOp", handles[0], NULL)));
  FAILS(TF_UNIMPLEMENTED, execute(new_op(ctx, "Identity", handles[1], NULL)));
  for (int i = 0; i < COUNT(handles); i++) TFE_DeleteTensorHandle(handles[i]);
  TF_DeleteTensor(forged);
  TF_DeleteTensor(narrow);

  const TFE_CustomDevice empty = {0};
  FAILS(TF_FAILED_PRECONDITION,
        TFE_RegisterCustomDevice(ctx, empty, "/job:a/replica:0/task:0/device:X:0", NULL, status));
}

static void graphs(void) {
  TF_Graph *graph = TF_NewGraph(), *other = TF_NewGraph();
  TF_Operation *x = placeholder(graph, "x", TF_FLOAT, NULL, 0), *foreign = placeholder(other, "x", TF_FLOAT, NULL, 0);
  FAILS(TF_OUT_OF_RANGE, TF_GraphGetTensorNumDims(graph, port(x, 1), status));
  INVALID(TF_GraphGetTensorNumDims(graph, port(NULL, 0), status));
  INVALID(TF_FinishOperation(new_node(graph, "Neg", "y", foreign, NULL), status));
  INVALID(TF_FinishOperation(new_node(graph, "Neg", "y:0", x, NULL), status));
  INVALID(TF_FinishOperation(TF_NewOperation(NULL, "NoOp", "n"), status));
  EXPECT(TF_OperationOutputType(port(x, 7)) == NO_TYPE && TF_OperationInput((TF_Input){x, 0}).oper == NULL);
  char name[8];
  FAILS(TF_OUT_OF_RANGE, TF_OperationGetAttrName(x, 9, name, status));

  TF_Session* session = new_session(graph);
  TF_Output feed = port(x, 0), fetch = port(x, -1);
  TF_Tensor *nothing = NULL, *result;
  FAILS(TF_OUT_OF_RANGE, TF_SessionRun(session, NULL, NULL, NULL, 0, &fetch, &result, 1, NULL, 0, NULL, status));
  INVALID(TF_SessionRun(session, NULL, &feed, &nothing, 1, &feed, &result, 1, NULL, 0, NULL, status));
  fetch = port(foreign, 0);
  INVALID(TF_SessionRun(session, NULL, NULL, NULL, 0, &fetch, &result, 1, NULL, 0, NULL, status));
  /* TensorFlow has this op and Haft does not, which matters only to a run that needs it. */
  fetch = port(finish(new_node(graph, "CollectivePermute", "p", x, placeholder(graph, "i", TF_INT32, NULL, -1))), 0);
  FAILS(TF_UNIMPLEMENTED, TF_SessionRun(session, NULL, NULL, NULL, 0, &fetch, &result, 1, NULL, 0, NULL, status));
  end_session(session);
  TF_DeleteGraph(other);
  TF_DeleteGraph(graph);
}

static void tracers(TFE_TensorHandle* v) {
  int64_t below = -2;
  TF_ExecutionContext *tracer = TF_CreateFunction("f", status), *other = TF_CreateFunction("g", status);
  INVALID(TF_AddFunctionParameter(tracer, TF_FLOAT, (TF_Shape){1, &below}, status));
  TF_AbstractTensor* foreign = TF_AddFunctionParameter(other, TF_FLOAT, (TF_Shape){0, NULL}, status);
  TF_AbstractOp* op = TF_NewAbstractOp(tracer);
  TF_AbstractOpSetOpType(op, "Neg", status);
  TF_AbstractOpSetOpName(op, "n", status);
  TF_OutputList* list = TF_NewOutputList();
  INVALID(TF_ExecuteOperation(op, 1, &foreign, list, status));
  TF_OutputListSetNumOutputs(list, 1, status);
  INVALID(TF_ExecuteOperation(op, 1, &foreign, list, status));
  EXPECT(TF_OutputListGet(list, 1) == NULL);
  TF_OutputListSetNumOutputs(list, 0, status);
  TF_OutputListPushBack(list, TF_CreateAbstractTensorFromEagerTensor(v, status), status);
  FAILS(TF_UNIMPLEMENTED, TF_FinalizeFunction(tracer, list, status));
  FAILS(TF_UNIMPLEMENTED, TF_ExecutionContextRegisterFunction(other, NULL, status));
  TF_DeleteOutputList(list);
  TF_DeleteAbstractOp(op);
  TF_DeleteAbstractTensor(foreign);
  TF_DeleteExecutionContext(other);
}

static void unmap(void* data, size_t size, void* unused) {
  (void)unused;
  munmap(data, size);
}

/* Zeros that are never written take no memory, so a cap shows that they are refused before they are copied. */
static void oversized_call(TFE_Context* ctx) {
  const int64_t size = (INT64_C(4) << 30) + 1;
  struct rlimit usual;
  getrlimit(RLIMIT_DATA, &usual);
#ifndef __SANITIZE_ADDRESS__ /* Its shadow memory is far above any cap. */
  const struct rlimit capped = {1 << 30, usual.rlim_max};
  EXPECT(setrlimit(RLIMIT_DATA, &capped) == 0);
#endif
  const int zeros = open("/dev/zero", O_RDONLY);
  void* data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, zeros, 0);
  close(zeros);
  TF_Tensor* t = TF_NewTensor(TF_UINT8, &size, 1, data, size, unmap, NULL);
  TFE_TensorHandle* handle = TFE_NewTensorHandle(t, status);
  FAILS(TF_RESOURCE_EXHAUSTED, execute(new_op(ctx, "Square", handle, NULL)));
  TFE_DeleteTensorHandle(handle);
  TF_DeleteTensor(t);
  setrlimit(RLIMIT_DATA, &usual);
}

static void checkpoints(void) {
  int64_t dims[3];
  FAILS(TF_DATA_LOSS, TF_NewCheckpointReader("data/classifier.pb", status));
  TF_CheckpointReader* reader = TF_NewCheckpointReader("data/checkpoint/model", status);
  EXPECT(TF_CheckpointReaderGetVariable(reader, 99) == NULL);
  EXPECT(TF_CheckpointReaderGetVariableNumDims(reader, "absent") == -1);
  INVALID(TF_CheckpointReaderGetVariableShape(reader, "table", dims, 3, status));
  TF_DeleteCheckpointReader(reader);
  reader = TF_NewCheckpointReader("../models/made/ckpt-v1-sliced/model.ckpt", status);
  FAILS(TF_UNIMPLEMENTED, TF_CheckpointReaderGetTensor(reader, "by_rows", status));
  TF_DeleteCheckpointReader(reader);
}

int main(void) {
  status = TF_NewStatus();
  TFE_Context* ctx = new_context();
  TFE_TensorHandle* v = float_vector(2, pair);
  tensors();
  eager(ctx, v);
  graphs();
  tracers(v);
  oversized_call(ctx);
  checkpoints();
  TF_Buffer* ops = TF_GetAllOpList();
  EXPECT(ops->length > 0);
  TF_DeleteBuffer(ops);
  show("still working", run(new_op(ctx, "Neg", v, NULL)));
  TFE_DeleteTensorHandle(v);
  TFE_DeleteContext(ctx);
  TF_DeleteStatus(status);
  return 0;
}
