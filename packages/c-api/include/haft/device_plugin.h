/* A device for Haft, written in C. A shared object defines HaftInitDevicePlugin, and `loadDevicePlugin` in @haft/c-api
   loads it into Node. It needs only headers, and links nothing of Haft.

   A plug-in keeps tensors in whatever form it likes, as `void*`, and runs the ops that it knows. For any other op, Haft
   copies the inputs out, runs it on the context's own device, and copies the results in.

   Every struct begins with `struct_size`. Whoever fills a struct sets that to the ..._STRUCT_SIZE of the header that it
   was built with. Members are only ever appended, and a reader touches none that ends past `struct_size`, so a plug-in
   and Haft may each be the newer. Check with HAFT_HAS_MEMBER before reading one that a later header added.

   Callbacks run on the JavaScript thread that loaded the plug-in, one at a time, and borrow their arguments. */
#ifndef HAFT_DEVICE_PLUGIN_H_
#define HAFT_DEVICE_PLUGIN_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

HAFT_BEGIN_API

/* Raised only by a change that `struct_size` cannot express. Haft refuses a plug-in of another version before it calls
   anything else in it. Including this header records the version, and a plug-in without the function has version 1. */
#define HAFT_DEVICE_PLUGIN_VERSION 1

int HaftDevicePluginVersion(void);
__attribute__((weak)) int HaftDevicePluginVersion(void) {
  return HAFT_DEVICE_PLUGIN_VERSION;
}

#define HAFT_HAS_MEMBER(TYPE, pointer, MEMBER) ((pointer)->struct_size >= TF_OFFSET_OF_END(TYPE, MEMBER))

/* It arrives as TF_OK. A callback that fails sets the code, and writes text that ends in a zero to `message`. */
typedef struct HaftStatus {
  size_t struct_size;
  TF_Code code;
  char* message;
  size_t message_capacity;
} HaftStatus;

#define HAFT_STATUS_STRUCT_SIZE TF_OFFSET_OF_END(HaftStatus, message_capacity)

/* A plug-in sees only types whose elements have a fixed size. */
typedef struct HaftTensorType {
  size_t struct_size;
  TF_DataType dtype;
  int rank;
  const int64_t* dims;
} HaftTensorType;

#define HAFT_TENSOR_TYPE_STRUCT_SIZE TF_OFFSET_OF_END(HaftTensorType, dims)

/* A single value is an array of one. Only the array for the attribute's kind is set. */
typedef struct HaftAttr {
  size_t struct_size;
  const char* name;
  TF_AttrType kind;
  TF_Bool is_list;
  size_t count;
  /* For TF_ATTR_INT, TF_ATTR_BOOL and TF_ATTR_TYPE. */
  const int64_t* ints;
  const float* floats;
  const char* const* strings;
} HaftAttr;

#define HAFT_ATTR_STRUCT_SIZE TF_OFFSET_OF_END(HaftAttr, strings)

/* An op, with TensorFlow's name and attributes. Haft has checked it, and all its inputs are on the device. The arrays
   hold pointers, because the structs may grow. */
typedef struct HaftOp {
  size_t struct_size;
  const char* name;
  /* Those of the kinds that HaftAttr has an array for, with defaults filled in. */
  size_t num_attrs;
  const HaftAttr* const* attrs;
  size_t num_inputs;
  void* const* inputs;
  const HaftTensorType* const* input_types;
  /* What the outputs must be. */
  size_t num_outputs;
  const HaftTensorType* const* output_types;
} HaftOp;

#define HAFT_OP_STRUCT_SIZE TF_OFFSET_OF_END(HaftOp, output_types)

typedef struct HaftDevice {
  size_t struct_size;
  /* The type in its device name, such as "NPU". */
  const char* type;
  /* Passed to every callback. */
  void* state;

  /* Makes a tensor from elements in row-major order. */
  void* (*copy_to_device)(void* state, const HaftTensorType* type, const void* bytes, size_t size, HaftStatus* status);
  void (*copy_from_device)(void* state, void* tensor, void* bytes, size_t size, HaftStatus* status);
  /* Called once for each tensor that a callback has made. */
  void (*release_tensor)(void* state, void* tensor);
  /* Writes a new tensor for each output. It declines an op with TF_UNIMPLEMENTED. After any failure, Haft releases the
     outputs that are not null. */
  void (*execute)(void* state, const HaftOp* op, void** outputs, HaftStatus* status);

  /* The members from here on may be null, or absent. */

  /* Called last, once the device and all its tensors have been released. */
  void (*destroy)(void* state);
  /* Whether to offer `execute` ops of this name. Saying no spares the copies of inputs that are not on the device. */
  TF_Bool (*supports)(void* state, const char* op_name);
  /* Writes the text that stands for a tensor when it is printed, ending in a zero. */
  void (*summarize)(void* state, void* tensor, char* text, size_t capacity);
} HaftDevice;

#define HAFT_DEVICE_STRUCT_SIZE TF_OFFSET_OF_END(HaftDevice, summarize)

/* The plug-in defines this, and it is called once for each device. It returns a struct of the plug-in's own, which Haft
   copies at once, as far as both know its members. */
const HaftDevice* HaftInitDevicePlugin(HaftStatus* status);

HAFT_END_API

#endif
