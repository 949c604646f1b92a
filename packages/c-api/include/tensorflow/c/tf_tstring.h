/* The elements of string tensors, as exported functions. ctstring.h has the same, and more, inline. */
#ifndef HAFT_TF_TSTRING_H_
#define HAFT_TF_TSTRING_H_

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/core/platform/ctstring.h"

HAFT_BEGIN_API

/* Comes before any other use. */
void TF_StringInit(TF_TString* string);
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
/* Refers to the bytes, which must outlive the string. */
void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);
/* Frees what the string owns. */
void TF_StringDealloc(TF_TString* string);

const char* TF_StringGetDataPointer(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);
size_t TF_StringGetCapacity(const TF_TString* string);
TF_TString_Type TF_StringGetType(const TF_TString* string);

HAFT_END_API

#endif
