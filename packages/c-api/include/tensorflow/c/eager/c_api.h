/* Running ops one at a time. tensorflow/c/c_api.h gives the rules of ownership. */
#ifndef HAFT_TF_EAGER_C_API_H_
#define HAFT_TF_EAGER_C_API_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/c_api_macros.h"

HAFT_BEGIN_API

/* ---- Contexts ---- */

typedef struct TFE_ContextOptions TFE_ContextOptions;
/* Holds devices, functions and named resources. It must outlive its ops. */
typedef struct TFE_Context TFE_Context;

/* What to do with an op's input that is on another device: refuse it, or take it with or without a warning. */
typedef enum TFE_ContextDevicePlacementPolicy {
  TFE_DEVICE_PLACEMENT_EXPLICIT = 0,
  TFE_DEVICE_PLACEMENT_WARN = 1,
  TFE_DEVICE_PLACEMENT_SILENT = 2,
  TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32 = 3
} TFE_ContextDevicePlacementPolicy;

TFE_ContextOptions* TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions* options);
/* Takes a ConfigProto. */
void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t length, TF_Status* status);
/* Makes the context's default executor asynchronous. */
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enable);
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options, TFE_ContextDevicePlacementPolicy policy);

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status);
void TFE_DeleteContext(TFE_Context* context);

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status);
/* Waits for queued ops, and forgets the functions that were compiled. */
void TFE_ContextClearCaches(TFE_Context* context);
void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context, TFE_ContextDevicePlacementPolicy policy);
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context);

/* Makes the function's name an op type. Adding the same body again is counted, and needs another removal. */
void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status);
void TFE_ContextAddFunctionDef(TFE_Context* context, const char* proto, size_t length, TF_Status* status);
void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status);
unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name);

/* They mark the life of resources that last for one step. In Haft those end with their last handle instead. */
void TFE_ContextStartStep(TFE_Context* context);
void TFE_ContextEndStep(TFE_Context* context);

/* ---- Handles ---- */

/* A value on a device. It counts references, and each function that returns one gives the caller a reference. */
typedef struct TFE_TensorHandle TFE_TensorHandle;

/* Shares the tensor's memory. */
TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status);
/* The same handle, with one more reference. */
TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status);
/* `device` is a full name, or one like "CPU:0" or "/device:CPU:0". */
TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context, const char* device,
                                               TF_Status* status);
void TFE_DeleteTensorHandle(TFE_TensorHandle* handle);

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle);
/* Where the op that made it ran, and where its bytes are. */
const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status);
const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status);

/* These wait for an op that is queued, and report its failure, with -1 or null. */
int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status);
/* The tensor is the caller's, and shares its memory with the handle. */
TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status);

/* The sizes of a value as they are laid out on its device. */
typedef struct TFE_TensorDebugInfo TFE_TensorDebugInfo;

TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status);
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info);
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info);
int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int axis);

/* ---- Ops ---- */

/* An op or a call being put together. Only one thread may use it at a time. */
typedef struct TFE_Op TFE_Op;

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function, TF_Status* status);
void TFE_DeleteOp(TFE_Op* op);

/* `*num_outputs` is the room in `outputs`, and becomes their number. Success on a physical device drops the inputs and
   keeps the attributes, so the op can be fed and run again. */
void TFE_Execute(TFE_Op* op, TFE_TensorHandle** outputs, int* num_outputs, TF_Status* status);

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status);
TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status);

/* Checks only the form of the name. It reads back in canonical form, and after TFE_Execute as the device chosen. */
void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status);
const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status);

/* The op takes a reference to each input, and sets the attributes that it implies. It stops doing the second once a
   list is fed through TFE_OpAddInput. */
void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status);
void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int num_inputs, TF_Status* status);
int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status);
/* Only lent. */
TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status);

/* How many tensors a declared input or output stands for, given the attributes so far. */
int TFE_OpGetInputLength(TFE_Op* op, const char* input_name, TF_Status* status);
int TFE_OpGetOutputLength(TFE_Op* op, const char* output_name, TF_Status* status);

/* The kind that an attribute is declared with. */
TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list, TF_Status* status);
TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_or_function, const char* name,
                                  unsigned char* is_list, TF_Status* status);

/* The first value that an attribute gets wins, whether it is set or implied. TFE_Execute checks them. */
void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length);
void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value);
void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value);
void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value);
void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value);
void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims, TF_Status* status);
void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status);
/* Takes the name and attributes of another op. */
void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* value);
void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function, size_t length);

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values, const size_t* lengths, int count);
void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count);
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count);
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count);
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count);
void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims, int count,
                            TF_Status* status);
void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** values, int count);

HAFT_END_API

#endif
