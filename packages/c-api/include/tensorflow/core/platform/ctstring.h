/* A byte string in 24 bytes. The low two bits of its first byte say which layout it has, and every size field holds the
   size shifted past them. All zeros is the empty string. */
#ifndef HAFT_TF_CTSTRING_H_
#define HAFT_TF_CTSTRING_H_

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Haft needs a little-endian machine."
#endif

typedef enum TF_TString_Type {
  /* The bytes are in the struct. */
  TF_TSTR_SMALL = 0,
  /* They are in a block from malloc, which the string owns. */
  TF_TSTR_LARGE = 1,
  /* They are borrowed, at a distance from the struct. */
  TF_TSTR_OFFSET = 2,
  /* They are borrowed, at an address. */
  TF_TSTR_VIEW = 3,
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[TF_TString_SmallCapacity + 1];
    } smll;
    struct {
      size_t size;
      size_t cap;
      char* ptr;
    } large;
    struct {
      uint32_t size;
      uint32_t offset;
      uint32_t count;
    } offset;
    struct {
      size_t size;
      const char* ptr;
    } view;
    struct {
      uint8_t raw[24];
    } raw;
  } u;
} TF_TString;

static inline void TF_TString_Init(TF_TString* string) {
  memset(string, 0, sizeof *string);
}

static inline TF_TString_Type TF_TString_GetType(const TF_TString* string) {
  return (TF_TString_Type)(string->u.smll.size & TF_TSTR_TYPE_MASK);
}

static inline size_t TF_TString_GetSize(const TF_TString* string) {
  const TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_SMALL) return string->u.smll.size >> 2;
  return (type == TF_TSTR_OFFSET ? string->u.offset.size : string->u.large.size) >> 2;
}

/* How many bytes fit without allocating. That is none, for a string that borrows. */
static inline size_t TF_TString_GetCapacity(const TF_TString* string) {
  const TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_SMALL) return TF_TString_SmallCapacity;
  return type == TF_TSTR_LARGE ? string->u.large.cap : 0;
}

static inline const char* TF_TString_GetDataPointer(const TF_TString* string) {
  const TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_SMALL) return string->u.smll.str;
  if (type == TF_TSTR_OFFSET) return (const char*)string + string->u.offset.offset;
  return type == TF_TSTR_LARGE ? string->u.large.ptr : string->u.view.ptr;
}

static inline void TF_TString_Dealloc(TF_TString* string) {
  if (TF_TString_GetType(string) != TF_TSTR_LARGE) return;
  free(string->u.large.ptr);
  TF_TString_Init(string);
}

/* Makes the string own `size` bytes and a zero after them, with room for `capacity`. It keeps the bytes that fit. */
static inline char* Haft_TString_Own(TF_TString* string, size_t size, size_t capacity) {
  const size_t old_size = TF_TString_GetSize(string);
  TF_TString owned;
  char* bytes = owned.u.smll.str;
  TF_TString_Init(&owned);
  if (capacity <= TF_TString_SmallCapacity) {
    owned.u.smll.size = (uint8_t)(size << 2);
  } else if (capacity <= TF_TString_GetCapacity(string)) {
    string->u.large.size = size << 2 | TF_TSTR_LARGE;
    string->u.large.ptr[size] = '\0';
    return string->u.large.ptr;
  } else {
    owned.u.large.size = size << 2 | TF_TSTR_LARGE;
    owned.u.large.cap = capacity | 15;
    owned.u.large.ptr = bytes = (char*)malloc(owned.u.large.cap + 1);
    /* These functions have no way to report a failure. */
    if (!bytes) abort();
  }
  if (old_size > 0) memcpy(bytes, TF_TString_GetDataPointer(string), old_size < size ? old_size : size);
  bytes[size] = '\0';
  TF_TString_Dealloc(string);
  *string = owned;
  return capacity <= TF_TString_SmallCapacity ? string->u.smll.str : bytes;
}

/* Any bytes that it adds are undefined. */
static inline char* TF_TString_ResizeUninitialized(TF_TString* string, size_t size) {
  return Haft_TString_Own(string, size, size);
}

static inline char* TF_TString_Resize(TF_TString* string, size_t size, char filler) {
  const size_t old_size = TF_TString_GetSize(string);
  char* bytes = TF_TString_ResizeUninitialized(string, size);
  if (size > old_size) memset(bytes + old_size, filler, size - old_size);
  return bytes;
}

/* A string that borrows takes a copy first. */
static inline char* TF_TString_GetMutableDataPointer(TF_TString* string) {
  if (TF_TString_GetType(string) == TF_TSTR_LARGE) return string->u.large.ptr;
  return TF_TString_ResizeUninitialized(string, TF_TString_GetSize(string));
}

static inline void TF_TString_Reserve(TF_TString* string, size_t capacity) {
  const size_t size = TF_TString_GetSize(string);
  if (capacity > TF_TString_GetCapacity(string)) Haft_TString_Own(string, size, capacity > size ? capacity : size);
}

/* At least doubles the capacity, if it has to grow. */
static inline void TF_TString_ReserveAmortized(TF_TString* string, size_t capacity) {
  const size_t doubled = 2 * TF_TString_GetCapacity(string);
  if (capacity > TF_TString_GetCapacity(string)) TF_TString_Reserve(string, capacity > doubled ? capacity : doubled);
}

static inline void TF_TString_Copy(TF_TString* string, const char* bytes, size_t size) {
  char* target = TF_TString_ResizeUninitialized(string, size);
  if (size > 0) memmove(target, bytes, size);
}

static inline void TF_TString_AppendN(TF_TString* string, const char* bytes, size_t size) {
  const size_t old_size = TF_TString_GetSize(string);
  if (size == 0) return;
  TF_TString_ReserveAmortized(string, old_size + size);
  memcpy(TF_TString_ResizeUninitialized(string, old_size + size) + old_size, bytes, size);
}

static inline void TF_TString_Append(TF_TString* string, const TF_TString* suffix) {
  const size_t size = TF_TString_GetSize(suffix);
  /* The two may be one string, so its bytes must have stopped moving before they are located. */
  TF_TString_ReserveAmortized(string, TF_TString_GetSize(string) + size);
  TF_TString_AppendN(string, TF_TString_GetDataPointer(suffix), size);
}

static inline void TF_TString_AssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_TString_Dealloc(string);
  string->u.view.size = size << 2 | TF_TSTR_VIEW;
  string->u.view.ptr = bytes;
}

/* Copies the bytes that `source` owns, and borrows those that it borrows. */
static inline void TF_TString_Assign(TF_TString* string, const TF_TString* source) {
  const char* bytes = TF_TString_GetDataPointer(source);
  if (string == source) return;
  if (TF_TString_GetType(source) >= TF_TSTR_OFFSET) {
    TF_TString_AssignView(string, bytes, TF_TString_GetSize(source));
  } else {
    TF_TString_Copy(string, bytes, TF_TString_GetSize(source));
  }
}

/* As TF_TString_Assign, but takes over a block that `source` owns, and leaves that string empty. */
static inline void TF_TString_Move(TF_TString* string, TF_TString* source) {
  if (string == source || TF_TString_GetType(source) != TF_TSTR_LARGE) {
    TF_TString_Assign(string, source);
    return;
  }
  TF_TString_Dealloc(string);
  *string = *source;
  TF_TString_Init(source);
}

#endif
