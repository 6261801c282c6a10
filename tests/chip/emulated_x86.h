/* The AVX-512, VNNI and AMX instructions of the kernels, so that a host with only AVX2 can test the
 * code around them. test_amx.c and scripts/test-avx512 include this before the kernels' files. */
#ifndef POD_TESTS_CHIP_EMULATED_X86_H
#define POD_TESTS_CHIP_EMULATED_X86_H

#include "tests/chip/emulated_amx.h"

#include <cpuid.h>
#include <immintrin.h>
#include <math.h>
#include <stdint.h>

typedef union lane {
    float real;
    uint32_t word;
    int16_t halves[2];
    int8_t bytes[4];
} lane;

static __attribute__((noinline, unused)) lane fused(lane sum, lane a, lane b)
{
    return (lane){fmaf(a.real, b.real, sum.real)};
}

static inline lane bf16_pairs(lane sum, lane a, lane b)
{
    unsigned control = _mm_getcsr();
    _mm_setcsr(control | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    volatile lane odd =
        fused(sum, (lane){.word = a.word & 0xffff0000}, (lane){.word = b.word & 0xffff0000});
    volatile lane even = fused(odd, (lane){.word = a.word << 16}, (lane){.word = b.word << 16});
    _mm_setcsr(control);
    return even;
}

static inline lane int16_pairs(lane sum, lane a, lane b)
{
    for (int i = 0; i < 2; i++)
        sum.word += (uint32_t)(a.halves[i] * b.halves[i]);
    return sum;
}

static inline lane byte_quads(lane sum, lane a, lane b)
{
    for (int i = 0; i < 4; i++)
        sum.word += (uint32_t)((uint8_t)a.bytes[i] * b.bytes[i]);
    return sum;
}

#define BY_LANES(step, sums, a, b)                                                                 \
    ({                                                                                             \
        vector s_ = (vector)(sums), a_ = (vector)(a), b_ = (vector)(b);                            \
        by_lanes(step, &s_, &a_, &b_, LANES);                                                      \
        s_;                                                                                        \
    })

static __attribute__((noinline, unused)) void by_lanes(lane (*step)(lane, lane, lane), void *sums,
                                                       const void *a, const void *b, int count)
{
    for (int i = 0; i < count; i++)
        ((lane *)sums)[i] = step(((lane *)sums)[i], ((const lane *)a)[i], ((const lane *)b)[i]);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define _mm512_fmadd_ps(a, b, sums) BY_LANES(fused, sums, a, b)
#define _mm512_dpbf16_ps(sums, a, b) BY_LANES(bf16_pairs, sums, a, b)
#define _mm512_madd_epi16(a, b) BY_LANES(int16_pairs, broadcast(0), a, b)
#define _mm512_dpbusd_epi32(sums, a, b) BY_LANES(byte_quads, sums, a, b)
#define _mm256_dpbusd_avx_epi32(sums, a, b) BY_LANES(byte_quads, sums, a, b)

typedef uint16_t sixteen_halves __attribute__((vector_size(32)));
typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));
#define _mm512_cvtepu16_epi32(halves) __builtin_convertvector((sixteen_halves)(halves), vector)
#define _mm512_cvtepu8_epi32(bytes) __builtin_convertvector((sixteen_bytes)(bytes), vector)

/* The loop in assembly cannot be emulated, so it leaves every tile to the loop in C. */
#define POD_CHIP_CPU_MXU_KERNELS_AVX512_LOOP_H
#define multiply_f32_panels(tile) (*(tile))

#define target(features) target("avx2,fma")
#define __builtin_cpu_supports(feature) 1
#define __get_cpuid_count(leaf, subleaf, eax, ebx, ecx, edx)                                       \
    (*(eax) = *(ebx) = *(ecx) = ~0U, *(edx) = 0, 1) /* all but AMX, which test_amx.c covers */
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
