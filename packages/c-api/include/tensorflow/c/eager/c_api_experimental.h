/* Executors, cancellation, custom devices and further accessors. tensorflow/c/c_api.h gives the rules of ownership. */
#ifndef HAFT_TF_EAGER_C_API_EXPERIMENTAL_H_
#define HAFT_TF_EAGER_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/eager/c_api.h"

HAFT_BEGIN_API

/* ---- Contexts ---- */

/* Lets an op that asks for a missing device run on the first CPU. */
void TFE_ContextSetSoftDevicePlacement(TFE_Context* context, unsigned char enable, TF_Status* status);
/* Prints each op's device to stderr. */
void TFE_ContextSetLogDevicePlacement(TFE_Context* context, unsigned char enable, TF_Status* status);
/* The job, replica and task of the context's devices. */
void TFE_HostAddressSpace(TFE_Context* context, TF_Buffer* name);

void TFE_ContextGetFunctionDef(TFE_Context* context, const char* name, TF_Buffer* function_def, TF_Status* status);
/* The copy is the caller's. */
TF_Function* TFE_ContextGetFunction(TFE_Context* context, const char* name, TF_Status* status);

/* ---- Handles ---- */

TF_Tensor* TFE_AllocateHostTensor(TFE_Context* context, TF_DataType type, const int64_t* dims, int num_dims,
                                  TF_Status* status);
TFE_TensorHandle* TFE_NewTensorHandleFromTensor(TFE_Context* context, TF_Tensor* tensor, TF_Status* status);
/* Takes over `data`, and calls `deallocator` exactly once, even if it fails. */
TFE_TensorHandle* TFE_NewTensorHandleFromDeviceMemory(TFE_Context* context, const char* device, TF_DataType type,
                                                      const int64_t* dims, int num_dims, void* data, size_t length,
                                                      void (*deallocator)(void* data, size_t length, void* arg),
                                                      void* deallocator_arg, TF_Status* status);
/* Asks their custom device to pack them, if they have one. Otherwise the result is on a device of type COMPOSITE. */
TFE_TensorHandle* TFE_CreatePackedTensorHandle(TFE_Context* context, TFE_TensorHandle** handles, int* num_handles,
                                               TF_Status* status);

/* The two last parts of its device's name, such as "CPU" and 0. */
const char* TFE_TensorHandleDeviceType(TFE_TensorHandle* handle, TF_Status* status);
int TFE_TensorHandleDeviceID(TFE_TensorHandle* handle, TF_Status* status);
/* The error of the queued op that was to make it, if that has failed. It does not wait. */
void TFE_TensorHandleGetStatus(TFE_TensorHandle* handle, TF_Status* status);
/* Its elements, or on a custom device, the `data` that it was made with. */
void* TFE_TensorHandleDevicePointer(TFE_TensorHandle* handle, TF_Status* status);
size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle* handle, TF_Status* status);

/* ---- Ops ---- */

/* Makes it a new op. `device` may be null. */
void TFE_OpReset(TFE_Op* op, const char* op_or_function, const char* device, TF_Status* status);

/* The attributes of an op, which lends them. */
typedef struct TFE_OpAttrs TFE_OpAttrs;

const TFE_OpAttrs* TFE_OpGetAttrs(const TFE_Op* op);
/* Sets those that `op` does not have yet. */
void TFE_OpAddAttrs(TFE_Op* op, const TFE_OpAttrs* attrs);
/* Writes a NameAttrList. */
void TFE_OpAttrsSerialize(const TFE_OpAttrs* attrs, TF_Buffer* proto, TF_Status* status);
void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* name, const void* proto, size_t length, TF_Status* status);

/* ---- Executors ---- */

/* An asynchronous executor queues ops, and runs them in order. When one fails, its outputs and those of the ops behind
   it hold the error for good, and the executor refuses new ops until the error is cleared. */
typedef struct TFE_Executor TFE_Executor;

/* The queue has its own bound, so the last two arguments change nothing. */
TFE_Executor* TFE_NewExecutor(bool is_async, bool enable_streaming_enqueue, int in_flight_nodes_limit);
void TFE_DeleteExecutor(TFE_Executor* executor);
bool TFE_ExecutorIsAsync(TFE_Executor* executor);
void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor* executor, TF_Status* status);
void TFE_ExecutorClearError(TFE_Executor* executor);

/* An op uses the executor of the thread that made it. The second function's result is the caller's to delete. */
void TFE_ContextSetExecutorForThread(TFE_Context* context, TFE_Executor* executor);
TFE_Executor* TFE_ContextGetExecutorForThread(TFE_Context* context);

/* Waits for all the context's executors, reports the first error, and clears them. */
void TFE_ContextAsyncWait(TFE_Context* context, TF_Status* status);

/* ---- Cancellation ---- */

typedef struct TFE_CancellationManager TFE_CancellationManager;
typedef int64_t TFE_CancellationToken;

typedef struct TFE_CancelCallback {
  void (*callback)(void* context);
  void* context;
} TFE_CancelCallback;

TFE_CancellationManager* TFE_NewCancellationManager(void);
/* Cancels first. */
void TFE_DeleteCancellationManager(TFE_CancellationManager* manager);

/* Runs each registered callback once, on this thread. */
void TFE_CancellationManagerStartCancel(TFE_CancellationManager* manager);
/* The first is true while the callbacks run, and the second afterwards. */
bool TFE_CancellationManagerIsCancelling(TFE_CancellationManager* manager);
bool TFE_CancellationManagerIsCancelled(TFE_CancellationManager* manager);

TFE_CancellationToken TFE_CancellationManagerGetToken(TFE_CancellationManager* manager);
/* These three return false once cancelling has begun. The second then also waits for the callbacks to end. */
bool TFE_CancellationManagerRegisterCallback(TFE_CancellationManager* manager, TFE_CancellationToken token,
                                             const TFE_CancelCallback* callback, const char* name);
bool TFE_CancellationManagerDeregisterCallback(TFE_CancellationManager* manager, TFE_CancellationToken token);
bool TFE_CancellationManagerTryDeregisterCallback(TFE_CancellationManager* manager, TFE_CancellationToken token);

/* The op borrows the manager. Cancelling stops a function call that has not begun, but no single op, as none blocks. */
void TFE_OpSetCancellationManager(TFE_Op* op, TFE_CancellationManager* manager, TF_Status* status);

/* ---- Custom devices ---- */

#define TFE_CUSTOM_DEVICE_VERSION 4

/* In C, start from a struct of zeros. */
#ifdef __cplusplus
#define HAFT_DEFAULT(value) = value
#else
#define HAFT_DEFAULT(value)
#endif

/* The callbacks run on the thread that made the call, and may use the whole API. They borrow their arguments, and each
   handle that they give back carries a reference for the caller. */
typedef struct TFE_CustomDevice {
  int version HAFT_DEFAULT(TFE_CUSTOM_DEVICE_VERSION);
  TFE_TensorHandle* (*copy_tensor_to_device)(TFE_Context* context, TFE_TensorHandle* tensor, TF_Status* status,
                                             void* device_info);
  TFE_TensorHandle* (*copy_tensor_from_device)(TFE_Context* context, TFE_TensorHandle* tensor, const char* target,
                                               TF_Status* status, void* device_info);
  /* Gets the op as it was built. `*num_outputs` is the room in `outputs`, and must become their number. */
  void (*execute)(const TFE_Op* op, int* num_outputs, TFE_TensorHandle** outputs, TF_Status* status, void* device_info);
  void (*delete_device)(void* device_info);
  /* The last two may be null. */
  TFE_TensorHandle* (*pack)(TFE_Context* context, TFE_TensorHandle** handles, int num_handles, TF_Status* status,
                            void* device_info)HAFT_DEFAULT(nullptr);
  /* Whether an op with an input on this device runs here, whatever device it asks for. */
  bool (*shall_pin_to_this_device)(const TFE_Op* op, TF_Status* status) HAFT_DEFAULT(nullptr);
} TFE_CustomDevice;

/* `name` must be a full name that no device has. `delete_device` runs with the context, or at once on failure. */
void TFE_RegisterCustomDevice(TFE_Context* context, TFE_CustomDevice device, const char* name, void* device_info,
                              TF_Status* status);
bool TFE_IsCustomDevice(TFE_Context* context, const char* name);

typedef struct TFE_CustomDeviceTensorHandleMethods {
  int version HAFT_DEFAULT(TFE_CUSTOM_DEVICE_VERSION);
  int (*num_dims)(void* data, TF_Status* status);
  int64_t (*dim)(void* data, int axis, TF_Status* status);
  void (*deallocator)(void* data);
  /* May be null. */
  TF_Buffer* (*summarize)(void* data, TF_Status* status)HAFT_DEFAULT(nullptr);
} TFE_CustomDeviceTensorHandle;

typedef struct TFE_CustomDeviceTensorHandleMethods TFE_CustomDeviceTensorHandleMethods;

/* Takes over `data`. The deallocator runs when the last reference goes, or at once on failure. */
TFE_TensorHandle* TFE_NewCustomDeviceTensorHandle(TFE_Context* context, const char* device, TF_DataType type,
                                                  void* data, TFE_CustomDeviceTensorHandle methods, TF_Status* status);

HAFT_END_API

#endif
