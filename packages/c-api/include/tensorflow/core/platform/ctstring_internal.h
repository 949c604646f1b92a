/* Some bindings include the strings under this name. */
#ifndef HAFT_TF_CTSTRING_INTERNAL_H_
#define HAFT_TF_CTSTRING_INTERNAL_H_

#include "tensorflow/core/platform/ctstring.h"

#endif
