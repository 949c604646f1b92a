/* A plug-in that shows what Haft does with it. Its struct ends where its memory does, so a read past `struct_size`
   crashes. Macros pick what it gets wrong, and which members its header has. */
#define _DEFAULT_SOURCE

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "haft/device_plugin.h"

static int live_tensors, live_devices;

static void* new_tensor(const void* bytes, size_t size) {
  live_tensors++;
  return memcpy(malloc(size + 1), bytes, size);
}

static void* copy_to_device(void* state, const HaftTensorType* type, const void* bytes, size_t size,
                            HaftStatus* status) {
  if (type->dtype != TF_DOUBLE) return new_tensor(bytes, size);
  status->code = TF_RESOURCE_EXHAUSTED;
  snprintf(status->message, status->message_capacity, "no room for %zu bytes", size);
  return NULL;
}

static void copy_from_device(void* state, void* tensor, void* bytes, size_t size, HaftStatus* status) {
  memcpy(bytes, tensor, size);
}

static void release_tensor(void* state, void* tensor) {
  live_tensors--;
  free(tensor);
}

static void report_attrs(const HaftOp* op, HaftStatus* status) {
  FILE* text = fmemopen(status->message, status->message_capacity, "w");
  for (size_t i = 0; i < op->num_attrs; i++) {
    const HaftAttr* attr = op->attrs[i];
    fprintf(text, " %s%s=", attr->name, attr->is_list ? "[]" : "");
    for (size_t j = 0; j < attr->count; j++) {
      if (attr->kind == TF_ATTR_STRING) fprintf(text, "%s", attr->strings[j]);
      if (attr->kind == TF_ATTR_FLOAT) fprintf(text, "%g", attr->floats[j]);
      if (attr->ints != NULL) fprintf(text, "%d", (int)attr->ints[j]);
    }
  }
  fclose(text);
  status->code = TF_ABORTED;
}

/* Its ops on float scalars give no true answers, so that a test can tell who ran them. */
static void execute(void* state, const HaftOp* op, void** outputs, HaftStatus* status) {
  float answer = 0;
  if (strcmp(op->name, "Sin") == 0) {
    answer = (float)live_tensors;
  } else if (strcmp(op->name, "Cos") == 0) {
    answer = (float)live_devices;
#ifdef NEWER
  } else if (strcmp(op->name, "Tan") == 0) {
    answer = HAFT_HAS_MEMBER(HaftOp, op, from_the_future) ? -1.0f : 42.0f;
#endif
  } else if (strcmp(op->name, "AvgPool") == 0 || strcmp(op->name, "LeakyRelu") == 0) {
    report_attrs(op, status);
  } else if (strcmp(op->name, "Exp") == 0) {
    return;
  } else {
    status->code = TF_UNIMPLEMENTED;
  }
  outputs[0] = new_tensor(&answer, sizeof answer);
}

#ifndef OLDER
static void destroy(void* state) {
  live_devices--;
}

static TF_Bool supports(void* state, const char* op_name) {
  return strcmp(op_name, "Log") != 0;
}

static void summarize(void* state, void* tensor, char* text, size_t capacity) {
  snprintf(text, capacity, "probed %g", *(float*)tensor);
}
#endif

const HaftDevice* HaftInitDevicePlugin(HaftStatus* status) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory + page, page, PROT_NONE);
  HaftDevice* device = (HaftDevice*)(memory + page - sizeof(HaftDevice));
  *device =
      (HaftDevice){HAFT_DEVICE_STRUCT_SIZE, "PROBE", NULL, copy_to_device, copy_from_device, release_tensor, execute};
#ifndef OLDER
  device->destroy = destroy;
  device->supports = supports;
  device->summarize = summarize;
#endif
#ifdef MISTAKE
  MISTAKE;
#endif
  live_devices++;
  return device;
}
