/* The headers of this folder hold the arithmetic of single elements, for every back end. They are
 * valid as C11 and as CUDA C++, for which they include nothing from outside the folder.
 *
 * In C++ a function such as exp or copysign has an overload for float, so each of its arguments
 * must be a double. */
#ifndef POD_BASE_ARITHMETIC_PORTABLE_H
#define POD_BASE_ARITHMETIC_PORTABLE_H

/* Each caller of a POD_INLINE function gets a copy, with its constant arguments folded in. Kernels
 * share one copy of a POD_RARE function, which keeps them quick to compile. */
#ifdef __cplusplus
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;
#define POD_INLINE static __device__ __forceinline__
#define POD_RARE static inline __device__ __noinline__
#else
#include <stdbool.h>
#include <stdint.h>
#define POD_INLINE static inline __attribute__((always_inline))
#define POD_RARE static inline
#endif

#ifdef __CUDA_ARCH__
#define POD_UNROLL _Pragma("unroll")
#elif defined __cplusplus
#define POD_UNROLL
#else
#define POD_UNROLL _Pragma("GCC unroll 32")
#endif

#define POD_LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* A choice without a branch, which compilers vectorise even next to float arithmetic. */
POD_INLINE uint32_t pod_pick(bool condition, uint32_t if_true, uint32_t if_false)
{
    uint32_t mask = -(uint32_t)condition;
    return (if_true & mask) | (if_false & ~mask);
}

#endif
