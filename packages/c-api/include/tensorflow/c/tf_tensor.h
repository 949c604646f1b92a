/* Tensors in the program's own memory. Elements are in row-major order, and those of TF_STRING are TF_TString. */
#ifndef HAFT_TF_TENSOR_H_
#define HAFT_TF_TENSOR_H_

#include <stdbool.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

HAFT_BEGIN_API

typedef struct TF_AllocatorAttributes {
  size_t struct_size;
  TF_Bool on_host;
} TF_AllocatorAttributes;

#define TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE TF_OFFSET_OF_END(TF_AllocatorAttributes, on_host)

typedef struct TF_Tensor TF_Tensor;

/* Takes over `data`, and calls `deallocator` exactly once: when the last tensor, handle or op lets go of it, or at once
   if it is not aligned and so is copied. Gives null, after that call, if `length` is too short for the shape. */
TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int num_dims, void* data, size_t length,
                        void (*deallocator)(void* data, size_t length, void* arg), void* deallocator_arg);
/* Gives null if `length` is too short for the shape. Strings start empty, and what is put in them is the caller's. */
TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int num_dims, size_t length);
void TF_DeleteTensor(TF_Tensor* tensor);

/* The tensor itself if the library allocated its memory and nothing shares that, or else null. */
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor);

TF_DataType TF_TensorType(const TF_Tensor* tensor);
int TF_NumDims(const TF_Tensor* tensor);
/* -1 if there is no such axis. */
int64_t TF_Dim(const TF_Tensor* tensor, int axis);
int64_t TF_TensorElementCount(const TF_Tensor* tensor);
size_t TF_TensorByteSize(const TF_Tensor* tensor);
void* TF_TensorData(const TF_Tensor* tensor);

/* Has no effect if the memory is too short for the new shape. */
void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims);
/* Makes `to` a view of the memory of `from`, with another type and shape of the same size in bytes. */
void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to, const int64_t* dims, int num_dims,
                          TF_Status* status);

size_t TF_TensorDefaultAlignment(void);
bool TF_TensorIsAligned(const TF_Tensor* tensor);

HAFT_END_API

#endif
