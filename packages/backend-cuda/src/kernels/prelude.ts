/** What every kernel follows. It includes no header, as NVRTC comes with none. */
export const PRELUDE = `struct alignas(16) Word16 {
  unsigned long long low, high;
};

// Neighbouring elements that move in one or two instructions.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T at[N];
};

// Takes the last coordinate off a flat index. Unsigned division is the cheaper one.
__device__ inline int take(int& rest, int size) {
  const int whole = rest;
  rest = (int)((unsigned)whole / (unsigned)size);
  return whole - rest * size;
}

__device__ inline long long take(long long& rest, long long size) {
  const long long whole = rest;
  rest = (long long)((unsigned long long)whole / (unsigned long long)size);
  return whole - rest * size;
}

template <class T>
__device__ inline T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
__device__ inline T greater(T a, T b) {
  return a > b ? a : b;
}

template <class Unsigned>
__device__ inline Unsigned power(Unsigned base, Unsigned exponent) {
  Unsigned result = 1;
  for (; exponent != 0; exponent >>= 1) {
    if (exponent & 1) result *= base;
    base *= base;
  }
  return result;
}

__device__ inline float fromBfloat16(unsigned short bits) {
  return __uint_as_float((unsigned)bits << 16);
}

__device__ inline unsigned short toBfloat16(float x) {
  const unsigned bits = __float_as_uint(x);
  return x != x ? 0x7fc0 : (unsigned short)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#ifdef __CUDACC__
__device__ inline float fromFloat16(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

__device__ inline unsigned short toFloat16(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#endif

`;

/** No contraction, so that `a * b - a * b` is zero, as on the other devices. */
export const COMPILER_OPTIONS = ['--std=c++17', '--fmad=false'];
