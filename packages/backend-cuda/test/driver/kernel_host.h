// CUDA C++ as host code. It comes before every kernel, and includes nothing, so that compiling is quick.

#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.

struct GridPosition {
  unsigned x;
};

enum ShuffleKind : unsigned char { kShuffleFrom, kShuffleUp, kShuffleXor };

extern "C" {
GridPosition test_driver_thread();
GridPosition test_driver_block();
void test_driver_barrier();
void test_driver_shuffle(unsigned mask, ShuffleKind kind, int argument, void* value, unsigned size);
void test_driver_before_atomic(const void* address, unsigned size);
float fromFloat16(unsigned short bits);
unsigned short toFloat16(float x);
}

#ifndef TEST_DRIVER_IMPLEMENTATION

#define __global__
#define __device__
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads test_driver_barrier
#define threadIdx test_driver_thread()
#define blockIdx test_driver_block()
#define UNCHECKED __attribute__((no_sanitize("thread")))

#define UNARY(name)                \
  extern "C" float name##f(float); \
  extern "C" double name(double);
#define BINARY(name)                      \
  extern "C" float name##f(float, float); \
  extern "C" double name(double, double);
// clang-format off
UNARY(floor) UNARY(ceil) UNARY(rint) UNARY(sqrt) UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(sin) UNARY(cos)
UNARY(tanh) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(fabs) BINARY(fmod) BINARY(pow) BINARY(atan2)

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
UNCHECKED inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
UNCHECKED inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
// clang-format on

template <class T>
UNCHECKED T Shuffle(unsigned mask, ShuffleKind kind, int argument, T value) {
  test_driver_shuffle(mask, kind, argument, &value, sizeof(T));
  return value;
}

#define __shfl_sync(mask, value, lane) Shuffle(mask, kShuffleFrom, lane, value)
#define __shfl_up_sync(mask, value, distance) Shuffle(mask, kShuffleUp, distance, value)
#define __shfl_xor_sync(mask, value, bits) Shuffle(mask, kShuffleXor, bits, value)

template <class T>
UNCHECKED void atomicAdd(T* address, T value) {
  test_driver_before_atomic(address, sizeof(T));
  *address += value;
}

// All shared memory is static, so it lies between these two symbols of the linker's.
extern char __bss_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));
extern "C" const char* const test_driver_shared_memory[2] = {__bss_start, _end};

#endif

// NOLINTEND(bugprone-reserved-identifier)
