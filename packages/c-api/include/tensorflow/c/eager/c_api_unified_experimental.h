/* One way to issue ops, which either runs them or traces them into a function. */
#ifndef HAFT_TF_EAGER_C_API_UNIFIED_EXPERIMENTAL_H_
#define HAFT_TF_EAGER_C_API_UNIFIED_EXPERIMENTAL_H_

#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

HAFT_BEGIN_API

/* An eager context, or a tracer. */
typedef struct TF_ExecutionContext TF_ExecutionContext;
/* An eager handle, or a value in a trace. */
typedef struct TF_AbstractTensor TF_AbstractTensor;
typedef struct TF_AbstractOp TF_AbstractOp;
typedef struct TF_AbstractFunction TF_AbstractFunction;
/* A list that owns none of its tensors. */
typedef struct TF_OutputList TF_OutputList;

/* ---- Eager contexts ---- */

TF_ExecutionContext* TF_NewEagerExecutionContext(TFE_ContextOptions* options, TF_Status* status);
void TF_DeleteExecutionContext(TF_ExecutionContext* context);
/* Only lent. */
TFE_Context* TF_ExecutionContextGetTFEContext(TF_ExecutionContext* context, TF_Status* status);
void TF_ExecutionContextRegisterFunction(TF_ExecutionContext* context, TF_AbstractFunction* function,
                                         TF_Status* status);

/* Takes over the caller's reference. */
TF_AbstractTensor* TF_CreateAbstractTensorFromEagerTensor(TFE_TensorHandle* handle, TF_Status* status);
/* Only lent. It refuses a traced value, and one on a custom device. */
TFE_TensorHandle* TF_AbstractTensorGetEagerTensor(TF_AbstractTensor* tensor, TF_Status* status);
void TF_DeleteAbstractTensor(TF_AbstractTensor* tensor);

/* ---- Tracers ---- */

typedef struct TF_Shape {
  int num_dims;
  int64_t* dim_sizes;
} TF_Shape;

/* Picks "graphdef", the default, or "mlir" for the tracers that the process makes from now on. */
void TF_SetTracingImplementation(const char* name, TF_Status* status);
TF_ExecutionContext* TF_CreateFunction(const char* name, TF_Status* status);
TF_AbstractTensor* TF_AddFunctionParameter(TF_ExecutionContext* tracer, TF_DataType type, TF_Shape shape,
                                           TF_Status* status);
/* Frees the tracer, even if it fails. */
TF_AbstractFunction* TF_FinalizeFunction(TF_ExecutionContext* tracer, TF_OutputList* outputs, TF_Status* status);
void TF_DeleteAbstractFunction(TF_AbstractFunction* function);

/* ---- Ops ---- */

TF_AbstractOp* TF_NewAbstractOp(TF_ExecutionContext* context);
void TF_DeleteAbstractOp(TF_AbstractOp* op);

/* The type comes first. In a trace the name comes next, and is made unique; an eager op takes none. */
void TF_AbstractOpSetOpType(TF_AbstractOp* op, const char* op_type, TF_Status* status);
void TF_AbstractOpSetOpName(TF_AbstractOp* op, const char* name, TF_Status* status);
void TF_AbstractOpSetAttrType(TF_AbstractOp* op, const char* name, TF_DataType value, TF_Status* status);

/* `outputs` must have been given its size. The tensors that it is filled with are the caller's. */
void TF_ExecuteOperation(TF_AbstractOp* op, int num_inputs, TF_AbstractTensor* const* inputs, TF_OutputList* outputs,
                         TF_Status* status);

TF_OutputList* TF_NewOutputList(void);
void TF_DeleteOutputList(TF_OutputList* list);
/* These two leave the status as it is when they succeed. */
void TF_OutputListSetNumOutputs(TF_OutputList* list, int size, TF_Status* status);
void TF_OutputListPushBack(TF_OutputList* list, TF_AbstractTensor* tensor, TF_Status* status);
int TF_OutputListNumOutputs(TF_OutputList* list);
/* Null for an index out of range. */
TF_AbstractTensor* TF_OutputListGet(TF_OutputList* list, int index);

HAFT_END_API

#endif
