/* The checkpoint reader, and small conveniences. c_api.h gives the rules of ownership. */
#ifndef HAFT_TF_C_API_EXPERIMENTAL_H_
#define HAFT_TF_C_API_EXPERIMENTAL_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/eager/c_api.h"

HAFT_BEGIN_API

/* ---- Checkpoints ---- */

typedef struct TF_CheckpointReader TF_CheckpointReader;

/* Takes the prefix of a V2 checkpoint, or the file or pattern of a V1 checkpoint. */
TF_CheckpointReader* TF_NewCheckpointReader(const char* prefix, TF_Status* status);
void TF_DeleteCheckpointReader(TF_CheckpointReader* reader);

int TF_CheckpointReaderSize(TF_CheckpointReader* reader);
/* The names are sorted. Gives null for an index out of range. */
const char* TF_CheckpointReaderGetVariable(TF_CheckpointReader* reader, int index);
int TF_CheckpointReaderHasTensor(TF_CheckpointReader* reader, const char* name);
/* For an unknown name, the type is 0 and the rank is -1. */
TF_DataType TF_CheckpointReaderGetVariableDataType(TF_CheckpointReader* reader, const char* name);
int TF_CheckpointReaderGetVariableNumDims(TF_CheckpointReader* reader, const char* name);
void TF_CheckpointReaderGetVariableShape(TF_CheckpointReader* reader, const char* name, int64_t* dims, int num_dims,
                                         TF_Status* status);
/* The tensor is the caller's. */
TF_Tensor* TF_CheckpointReaderGetTensor(TF_CheckpointReader* reader, const char* name, TF_Status* status);

/* ---- Ops and graphs ---- */

/* Copies the value, whose `length` must be the size of its type. */
TFE_TensorHandle* TFE_NewTensorHandleFromScalar(TF_DataType type, void* value, size_t length, TF_Status* status);

int TF_OpIsStateful(const char* op_type, TF_Status* status);
/* The attribute that gives the length of a declared input that is a list. */
const char* TF_GetNumberAttrForOpListInput(const char* op_type, int input_index, TF_Status* status);

void TF_GraphRemoveFunction(TF_Graph* graph, const char* name, TF_Status* status);

/* Protocol buffers' text format. The caller passes the result to free. */
const char* TF_GraphDebugString(TF_Graph* graph, size_t* length);
char* TF_FunctionDebugString(TF_Function* function, size_t* length);

/* ---- Others ---- */

/* A ConfigProto. Haft always compiles, and has no pool of GPU memory, so the first two change nothing. */
TF_Buffer* TF_CreateConfig(unsigned char enable_xla, unsigned char allow_gpu_growth, unsigned int num_cpu_devices);

/* A RunOptions. Haft records no trace, whatever it asks for. */
TF_Buffer* TF_CreateRunOptions(unsigned char enable_full_trace);

void TF_MakeInternalErrorStatus(TF_Status* status, const char* message);

/* Starts the runtime now, to spare the first call that needs it the wait. The arguments are left as they are. */
void TF_InitMain(const char* usage, int* argc, char*** argv);

/* A port that is free for both TCP and UDP, and that this process was not given before. Aborts if there is none. */
int TF_PickUnusedPortOrDie(void);

HAFT_END_API

#endif
