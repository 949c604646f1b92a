/* How calls report failure. Unless its comment says otherwise, a call that takes a status also writes success to it. */
#ifndef HAFT_TF_STATUS_H_
#define HAFT_TF_STATUS_H_

#include "tensorflow/c/c_api_macros.h"

HAFT_BEGIN_API

/* The tags are TensorFlow's, so that C++ mangles names that mention these types alike under both sets of headers. */
typedef struct TSL_Status TF_Status;

typedef enum TSL_Code {
  TF_OK = 0,
  TF_CANCELLED = 1,
  TF_UNKNOWN = 2,
  TF_INVALID_ARGUMENT = 3,
  TF_DEADLINE_EXCEEDED = 4,
  TF_NOT_FOUND = 5,
  TF_ALREADY_EXISTS = 6,
  TF_PERMISSION_DENIED = 7,
  TF_RESOURCE_EXHAUSTED = 8,
  TF_FAILED_PRECONDITION = 9,
  TF_ABORTED = 10,
  TF_OUT_OF_RANGE = 11,
  TF_UNIMPLEMENTED = 12,
  TF_INTERNAL = 13,
  TF_UNAVAILABLE = 14,
  TF_DATA_LOSS = 15,
  TF_UNAUTHENTICATED = 16
} TF_Code;

/* It starts as TF_OK. */
TF_Status* TF_NewStatus(void);
void TF_DeleteStatus(TF_Status* status);

/* Drops the payloads. TF_OK keeps no message. */
void TF_SetStatus(TF_Status* status, TF_Code code, const char* message);
/* Picks the code that fits a value of errno. */
void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context);

TF_Code TF_GetCode(const TF_Status* status);
/* Valid until the status next changes. */
const char* TF_Message(const TF_Status* status);

typedef void (*TF_PayloadVisitor)(const char* key, const char* value, void* capture);

/* Attaches a detail to a failure, in place of any with that key. On TF_OK it does nothing. */
void TF_SetPayload(TF_Status* status, const char* key, const char* value);
void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visitor, void* capture);

HAFT_END_API

#endif
