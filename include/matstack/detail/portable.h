// Annotations for code that the host compiler and nvcc both build.
#pragma once

#if defined(__CUDACC__)
#define MATSTACK_HD __host__ __device__
#define MATSTACK_INLINE __host__ __device__ __forceinline__
#else
#define MATSTACK_HD
#define MATSTACK_INLINE [[gnu::always_inline]] inline
#endif

// For loops over register arrays, whose indices must become constants.
#if defined(__CUDA_ARCH__)
#define MATSTACK_UNROLL _Pragma("unroll")
#define MATSTACK_NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define MATSTACK_UNROLL
#define MATSTACK_NO_UNROLL
#else
#define MATSTACK_UNROLL _Pragma("GCC unroll 16")
#define MATSTACK_NO_UNROLL
#endif

// The CPU kernels are compiled once per instruction set. A namespace for each keeps the linker from
// handing an AVX-512 copy of an inline function to code that must run anywhere.
#ifndef MATSTACK_TARGET
#define MATSTACK_TARGET generic
#endif
