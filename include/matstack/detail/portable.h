// Annotations for code that a host compiler, nvcc and NVRTC all build. NVRTC has no standard
// library, so nothing in this folder includes any of it.
#pragma once

#if defined(__CUDACC__)
#define MATSTACK_HD __host__ __device__
#define MATSTACK_INLINE __host__ __device__ __forceinline__
#define MATSTACK_LIBC(function) ::function
#else
#define MATSTACK_HD
#define MATSTACK_INLINE [[gnu::always_inline]] inline
#define MATSTACK_LIBC(function) __builtin_##function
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

// Where every size is a constant, inlining and unrolling everything lets tiles stay in registers.
#if defined(MATSTACK_CONSTANT_SIZES)
#undef MATSTACK_NO_UNROLL
#define MATSTACK_NO_UNROLL
#if defined(__CUDACC__)
#undef MATSTACK_HD
#define MATSTACK_HD MATSTACK_INLINE
#endif
#endif

// The CPU kernels are compiled once per instruction set. A namespace for each keeps the linker from
// handing an AVX-512 copy of an inline function to code that must run anywhere.
#ifndef MATSTACK_TARGET
#define MATSTACK_TARGET generic
#endif
