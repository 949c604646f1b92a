/* Graphs, functions and sessions.

   Whatever a function named New, Create or Load returns is the caller's, who ends its life with the matching Delete.
   Deleting null does nothing. A `const char*` result is only lent, and lasts as long as the object that it came from.
   Arguments are copied, unless a comment says otherwise. A size of -1 is free, and a rank of -1 is unknown. */
#ifndef HAFT_TF_C_API_H_
#define HAFT_TF_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

HAFT_BEGIN_API

/* The release of TensorFlow whose behaviour Haft follows. */
const char* TF_Version(void);

typedef struct TF_StringView {
  const char* data;
  size_t len;
} TF_StringView;

/* Makes `to` the tensor that a TensorProto describes. */
void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status);

/* An OpList of the ops that Haft can run. */
TF_Buffer* TF_GetAllOpList(void);

/* ---- Graphs ---- */

typedef struct TF_Graph TF_Graph;
/* A node. Its graph owns it. */
typedef struct TF_Operation TF_Operation;
typedef struct TF_Function TF_Function;

typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

TF_Graph* TF_NewGraph(void);
/* The graph lasts until its sessions are deleted too. */
void TF_DeleteGraph(TF_Graph* graph);

/* Null if there is none. */
TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);
/* Start `*position` at 0. Gives null after the last node. */
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims, TF_Status* status);
/* Adds to what is known of a shape, with which it must agree. */
void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims, TF_Status* status);
/* If the output depends on no placeholder and no state, gives 1 and its value, which is the caller's. */
unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result, TF_Status* status);

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);
void TF_GraphGetOpDef(TF_Graph* graph, const char* op_type, TF_Buffer* op_def, TF_Status* status);
void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status);

/* ---- Adding a node ---- */

typedef struct TF_OperationDescription TF_OperationDescription;

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name);
/* Adds the node, or gives null. Either way it frees the description, and reports any mistake made in filling that. */
TF_Operation* TF_FinishOperation(TF_OperationDescription* desc, TF_Status* status);

/* One of these two for each declared input, in order. They set the attributes that the inputs imply. */
void TF_AddInput(TF_OperationDescription* desc, TF_Output input);
void TF_AddInputList(TF_OperationDescription* desc, const TF_Output* inputs, int num_inputs);

void TF_AddControlInput(TF_OperationDescription* desc, TF_Operation* input);
void TF_SetDevice(TF_OperationDescription* desc, const char* device);
void TF_ColocateWith(TF_OperationDescription* desc, TF_Operation* oper);

void TF_SetAttrString(TF_OperationDescription* desc, const char* name, const void* value, size_t length);
void TF_SetAttrInt(TF_OperationDescription* desc, const char* name, int64_t value);
void TF_SetAttrFloat(TF_OperationDescription* desc, const char* name, float value);
void TF_SetAttrBool(TF_OperationDescription* desc, const char* name, unsigned char value);
void TF_SetAttrType(TF_OperationDescription* desc, const char* name, TF_DataType value);
void TF_SetAttrShape(TF_OperationDescription* desc, const char* name, const int64_t* dims, int num_dims);
void TF_SetAttrTensor(TF_OperationDescription* desc, const char* name, TF_Tensor* value, TF_Status* status);
void TF_SetAttrFuncName(TF_OperationDescription* desc, const char* name, const char* function, size_t length);
/* In a function, stands for that function's attribute `placeholder`. */
void TF_SetAttrPlaceholder(TF_OperationDescription* desc, const char* name, const char* placeholder);

void TF_SetAttrStringList(TF_OperationDescription* desc, const char* name, const void* const* values,
                          const size_t* lengths, int count);
void TF_SetAttrIntList(TF_OperationDescription* desc, const char* name, const int64_t* values, int count);
void TF_SetAttrFloatList(TF_OperationDescription* desc, const char* name, const float* values, int count);
void TF_SetAttrBoolList(TF_OperationDescription* desc, const char* name, const unsigned char* values, int count);
void TF_SetAttrTypeList(TF_OperationDescription* desc, const char* name, const TF_DataType* values, int count);
void TF_SetAttrShapeList(TF_OperationDescription* desc, const char* name, const int64_t* const* dims,
                         const int* num_dims, int count);
void TF_SetAttrTensorList(TF_OperationDescription* desc, const char* name, TF_Tensor* const* values, int count,
                          TF_Status* status);

void TF_SetAttrValueProto(TF_OperationDescription* desc, const char* name, const void* proto, size_t length,
                          TF_Status* status);
void TF_SetAttrTensorShapeProto(TF_OperationDescription* desc, const char* name, const void* proto, size_t length,
                                TF_Status* status);
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* desc, const char* name, const void* const* protos,
                                    const size_t* lengths, int count, TF_Status* status);

/* ---- Inspecting a node ---- */

const char* TF_OperationName(TF_Operation* oper);
const char* TF_OperationOpType(TF_Operation* oper);
const char* TF_OperationDevice(TF_Operation* oper);
void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status);

/* For an index out of range, a type is 0 and an output has no node. */
int TF_OperationNumInputs(TF_Operation* oper);
TF_Output TF_OperationInput(TF_Input input);
void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int max_inputs);
TF_DataType TF_OperationInputType(TF_Input input);
int TF_OperationInputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status);

int TF_OperationNumOutputs(TF_Operation* oper);
TF_DataType TF_OperationOutputType(TF_Output output);
int TF_OperationOutputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status);

/* Those that fill an array write as many as fit, and return how many there are. */
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int max_consumers);
int TF_OperationNumControlInputs(TF_Operation* oper);
int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int max_inputs);
int TF_OperationNumControlOutputs(TF_Operation* oper);
int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int max_outputs);

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  /* -1 unless it is a list. */
  int64_t list_size;
  TF_AttrType type;
  /* The bytes of all its strings, or the axes of all its shapes. It is -1 for other kinds and for an unknown rank. */
  int64_t total_size;
} TF_AttrMetadata;

int TF_OperationGetNumAttrs(TF_Operation* oper);
int TF_OperationGetAttrNameLength(TF_Operation* oper, int index);
/* Writes no terminating zero. */
void TF_OperationGetAttrName(TF_Operation* oper, int index, char* name, TF_Status* status);
TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name, TF_Status* status);

/* Each fails with TF_INVALID_ARGUMENT if the attribute is absent or of another kind, and writes as much as fits. */
void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t max_length, TF_Status* status);
void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value, TF_Status* status);
void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value, TF_Status* status);
void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value, TF_Status* status);
void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value, TF_Status* status);
void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int num_dims, TF_Status* status);
void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int max_values,
                                TF_Status* status);
void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int max_values,
                                  TF_Status* status);
void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values, int max_values,
                                 TF_Status* status);
void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values, int max_values,
                                 TF_Status* status);

/* These two point each element into `storage`, which needs room for the attribute's `total_size`. */
void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values, size_t* lengths, int max_values,
                                   void* storage, size_t storage_size, TF_Status* status);
void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims, int* num_dims, int max_values,
                                  int64_t* storage, int storage_size, TF_Status* status);

/* The tensors and buffers that these three make are the caller's. */
void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value, TF_Status* status);
void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values, int max_values,
                                   TF_Status* status);
void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* name, TF_Buffer** values, int max_values,
                                             TF_Status* status);

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* name, TF_Buffer* value, TF_Status* status);
void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value, TF_Status* status);

/* ---- Importing a GraphDef. One that fails leaves the graph as it was. ---- */

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);

/* Names each node `prefix/name`. */
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix);
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options, const char* device);
/* With these, a name or a prefix that is taken gets a number, where it would otherwise be an error. */
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options, unsigned char enable);
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options, unsigned char enable);
/* Imported nodes that read `name:index`, or that wait for `name`, get `existing` in its place. */
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name, int index,
                                             TF_Output existing);
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options, const char* name,
                                                    TF_Operation* existing);
/* Every imported node runs after `oper`. */
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options, TF_Operation* oper);
/* Asks for an output or a node among the results, by its name in the GraphDef. */
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name, int index);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options, const char* name);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options);

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
                            TF_Status* status);
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options, TF_Output* outputs,
                                             int num_outputs, TF_Status* status);
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph, const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options, TF_Status* status);

/* The results own the arrays that these point to. */
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count, TF_Output** outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count, TF_Operation*** opers);
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results, int* count,
                                                        const char*** names, int** indexes);
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results);

/* ---- Gradients and loops ---- */

/* Adds nodes for the gradient of the sum of `y` by each of `x`, and writes their outputs to `dy`. `dx` holds a weight
   for each of `y`, or is null for ones. The new nodes are named under `prefix`, by default "gradients". */
void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny, TF_Output* x, int nx,
                               TF_Output* dx, TF_Status* status, TF_Output* dy);
void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                     TF_Output* dy);

/* A loop being built. The caller adds nodes to both graphs, and sets `cond_output`, `body_outputs` and `name`. */
typedef struct TF_WhileParams {
  const int ninputs;
  TF_Graph* const cond_graph;
  const TF_Output* const cond_inputs;
  TF_Output cond_output;
  TF_Graph* const body_graph;
  const TF_Output* const body_inputs;
  TF_Output* const body_outputs;
  const char* name;
} TF_WhileParams;

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int ninputs, TF_Status* status);
/* Either of these frees all that TF_NewWhile made. */
void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs);
void TF_AbortWhile(const TF_WhileParams* params);

/* ---- Functions ---- */

/* Always null. */
typedef struct TF_FunctionOptions TF_FunctionOptions;

/* Makes a function of `opers`, or with `num_opers` of -1, of every node but those of `inputs`. `output_names` and
   `description` may be null. */
TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers,
                                const TF_Operation* const* opers, int ninputs, const TF_Output* inputs, int noutputs,
                                const TF_Output* outputs, const char* const* output_names,
                                const TF_FunctionOptions* options, const char* description, TF_Status* status);
/* A call also runs `control_outputs`, whether or not a result needs them. */
TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_opers, const TF_Operation* const* opers,
    int ninputs, const TF_Output* inputs, int noutputs, const TF_Output* outputs, const char* const* output_names,
    int ncontrol_outputs, const TF_Operation* const* control_outputs, const char* const* control_output_names,
    const TF_FunctionOptions* options, const char* description, TF_Status* status);
TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length, TF_Status* status);
void TF_DeleteFunction(TF_Function* function);

const char* TF_FunctionName(TF_Function* function);
void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status);
void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* proto, size_t length,
                                  TF_Status* status);
void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* value, TF_Status* status);

/* Makes the function's name an op type in the graph. `gradient` may be null. */
void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient, TF_Status* status);
int TF_GraphNumFunctions(TF_Graph* graph);
/* Writes copies, which are the caller's, and returns how many it wrote. */
int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int max_functions, TF_Status* status);

/* ---- Sessions ---- */

typedef struct TF_SessionOptions TF_SessionOptions;
/* Runs a graph, to which nodes may still be added, and holds the values of its variables. */
typedef struct TF_Session TF_Session;

TF_SessionOptions* TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions* options);
/* Only the empty target, which is this machine, gives a session. */
void TF_SetTarget(TF_SessionOptions* options, const char* target);
/* Takes a ConfigProto. */
void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t length, TF_Status* status);

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status);
/* Fills `graph`, which must be empty, and `meta_graph_def` unless that is null, and restores the variables. */
TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options, const TF_Buffer* run_options,
                                         const char* folder, const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status);
/* Frees the variables. Later runs fail with TF_CANCELLED. */
void TF_CloseSession(TF_Session* session, TF_Status* status);
void TF_DeleteSession(TF_Session* session, TF_Status* status);

/* Computes `outputs` and runs `targets`, given values for `inputs`. The tensors that it writes to `output_values` are
   the caller's; after a failure they are all null. `run_options` and `run_metadata` may be null. */
void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int ninputs, const TF_Output* outputs, TF_Tensor** output_values,
                   int noutputs, const TF_Operation* const* targets, int ntargets, TF_Buffer* run_metadata,
                   TF_Status* status);

typedef struct TF_DeviceList TF_DeviceList;

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);
void TF_DeleteDeviceList(TF_DeviceList* list);
int TF_DeviceListCount(const TF_DeviceList* list);
const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status);
const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status);
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status);

HAFT_END_API

#endif
