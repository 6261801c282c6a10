/* How plain loops become vector code. The instruction set changes their speed, never their bits. */
#ifndef POD_BASE_SIMD_H
#define POD_BASE_SIMD_H

#include <stdbool.h>
#include <stdint.h>

/* Compiles a function for AVX-512, AVX2 and any x86-64; the loader picks one. It does so before
 * ThreadSanitizer has started, which that cannot bear. */
#if defined __x86_64__ && __GNUC__ >= 12 && !defined __SANITIZE_THREAD__
#define POD_CLONED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define POD_CLONED
#endif

/* A loop written once, of which each caller gets a copy with its constant arguments folded in. */
#define POD_INLINE static inline __attribute__((always_inline))

/* A choice without a branch, which compilers vectorise even next to float arithmetic. */
POD_INLINE uint32_t pod_pick(bool condition, uint32_t if_true, uint32_t if_false)
{
    uint32_t mask = -(uint32_t)condition;
    return (if_true & mask) | (if_false & ~mask);
}

#endif
