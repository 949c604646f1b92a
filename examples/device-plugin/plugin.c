/* A device with two kernels, for float32. A real one would put its driver's calls where this has malloc and loops. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "haft/device_plugin.h"

static void* allocate(size_t size, HaftStatus* status) {
  void* memory = calloc(size + 1, 1);
  if (memory == NULL) {
    status->code = TF_RESOURCE_EXHAUSTED;
    snprintf(status->message, status->message_capacity, "cannot allocate %zu bytes", size);
  }
  return memory;
}

static void* copy_to_device(void* state, const HaftTensorType* type, const void* bytes, size_t size,
                            HaftStatus* status) {
  void* tensor = allocate(size, status);
  if (tensor != NULL && size > 0) memcpy(tensor, bytes, size);
  return tensor;
}

static void copy_from_device(void* state, void* tensor, void* bytes, size_t size, HaftStatus* status) {
  if (size > 0) memcpy(bytes, tensor, size);
}

static void release_tensor(void* state, void* tensor) {
  free(tensor);
}

static size_t element_count(const HaftTensorType* type) {
  size_t count = 1;
  for (int axis = 0; axis < type->rank; axis++) count *= (size_t)type->dims[axis];
  return count;
}

static int is_set(const HaftOp* op, const char* flag) {
  for (size_t i = 0; i < op->num_attrs; i++) {
    if (strcmp(op->attrs[i]->name, flag) == 0) return op->attrs[i]->ints[0] != 0;
  }
  return 0;
}

static void matmul(const HaftOp* op, float* product) {
  const float* a = op->inputs[0];
  const float* b = op->inputs[1];
  const int64_t rows = op->output_types[0]->dims[0];
  const int64_t columns = op->output_types[0]->dims[1];
  const int64_t depth = op->input_types[0]->dims[1];
  for (int64_t i = 0; i < rows; i++) {
    for (int64_t k = 0; k < depth; k++) {
      for (int64_t j = 0; j < columns; j++) product[i * columns + j] += a[i * depth + k] * b[k * columns + j];
    }
  }
}

static void relu(const HaftOp* op, float* y) {
  const float* x = op->inputs[0];
  for (size_t i = 0; i < element_count(op->input_types[0]); i++) y[i] = x[i] < 0 ? 0 : x[i];
}

static TF_Bool supports(void* state, const char* op_name) {
  return strcmp(op_name, "MatMul") == 0 || strcmp(op_name, "Relu") == 0;
}

/* Haft has already checked the op, and worked out the type of its output. */
static void execute(void* state, const HaftOp* op, void** outputs, HaftStatus* status) {
  if (op->output_types[0]->dtype != TF_FLOAT || is_set(op, "transpose_a") || is_set(op, "transpose_b")) {
    status->code = TF_UNIMPLEMENTED;
    return;
  }
  outputs[0] = allocate(element_count(op->output_types[0]) * sizeof(float), status);
  if (outputs[0] == NULL) return;
  (strcmp(op->name, "MatMul") == 0 ? matmul : relu)(op, outputs[0]);
  printf("The plug-in ran %s.\n", op->name);
  fflush(stdout);
}

const HaftDevice* HaftInitDevicePlugin(HaftStatus* status) {
  static const HaftDevice device = {
      .struct_size = HAFT_DEVICE_STRUCT_SIZE,
      .type = "TOY",
      .copy_to_device = copy_to_device,
      .copy_from_device = copy_from_device,
      .release_tensor = release_tensor,
      .execute = execute,
      .supports = supports,
  };
  return &device;
}
