/* Vectors of words, for any instruction set. The file that includes this first defines TARGET, its
 * function attribute, and LANES, the words in a vector. */
#ifndef POD_CHIP_CPU_MXU_KERNELS_VECTORS_H
#define POD_CHIP_CPU_MXU_KERNELS_VECTORS_H

#include <stdint.h>

/* Once all is inlined, the counts are constants, the loops unroll and the arrays are registers. */
#define INLINE static inline __attribute__((always_inline)) TARGET
#ifdef __clang__ /* given a count, it would unroll before it knows the constants */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 24")
#endif

/* Picks lanes of two vectors of a type, numbered through both. */
#ifdef __clang__
#define SHUFFLE(type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) __builtin_shuffle(a, b, (type){__VA_ARGS__})
#endif

typedef uint32_t vector __attribute__((vector_size(4 * LANES)));
typedef int32_t signed_vector __attribute__((vector_size(4 * LANES)));
typedef vector stored_vector __attribute__((may_alias, aligned(1)));

INLINE vector broadcast(uint32_t word)
{
    return (vector){0} + word;
}

INLINE vector widened(const char *bf16)
{
    vector lanes;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        lanes[i] = ((const uint16_t *)bf16)[i];
    return lanes << 16;
}

INLINE vector with_nans_alike(vector sums)
{
    vector is_nan = (vector)((signed_vector)(sums & 0x7fffffff) > 0x7f800000);
    return (sums & ~is_nan) | (is_nan & 0x7fc00000);
}

#endif
