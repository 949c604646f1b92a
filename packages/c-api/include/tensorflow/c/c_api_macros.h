/* Macros that the other headers, and plug-ins, share. */
#ifndef HAFT_TF_C_API_MACROS_H_
#define HAFT_TF_C_API_MACROS_H_

#include <stddef.h>

#define TF_CAPI_EXPORT __attribute__((visibility("default")))

/* What stands between these two has C linkage, and is exported. */
#ifdef __cplusplus
#define HAFT_BEGIN_API \
  extern "C" {         \
  _Pragma("GCC visibility push(default)")
#define HAFT_END_API            \
  _Pragma("GCC visibility pop") \
  }
#else
#define HAFT_BEGIN_API _Pragma("GCC visibility push(default)")
#define HAFT_END_API _Pragma("GCC visibility pop")
#endif

#ifndef TF_Bool
#define TF_Bool unsigned char
#endif

/* Where a member ends. For the last one, that is the value of `struct_size`: unlike sizeof, it counts no padding. */
#ifndef TF_OFFSET_OF_END
#define TF_OFFSET_OF_END(TYPE, MEMBER) (offsetof(TYPE, MEMBER) + sizeof(((TYPE*)0)->MEMBER))
#endif

#endif
