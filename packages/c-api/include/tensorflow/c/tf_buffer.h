/* Byte strings, which mostly hold encoded protocol buffers. */
#ifndef HAFT_TF_BUFFER_H_
#define HAFT_TF_BUFFER_H_

#include <stddef.h>

#include "tensorflow/c/c_api_macros.h"

HAFT_BEGIN_API

typedef struct TF_Buffer {
  const void* data;
  size_t length;
  /* Called by TF_DeleteBuffer, unless it is null. */
  void (*data_deallocator)(void* data, size_t length);
} TF_Buffer;

/* An empty buffer. A function that writes its answer to a buffer needs one of these. */
TF_Buffer* TF_NewBuffer(void);
/* Copies the bytes. */
TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length);
void TF_DeleteBuffer(TF_Buffer* buffer);
TF_Buffer TF_GetBuffer(TF_Buffer* buffer);

HAFT_END_API

#endif
