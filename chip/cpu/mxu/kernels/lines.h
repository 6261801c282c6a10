/* The loops of pod_line_ops in plain C, for the compiler to vectorise once per instruction set.
 * The conversions give what pod_convert does. The file that includes this first
 * defines what vectors.h needs. */
#ifndef POD_CHIP_CPU_MXU_KERNELS_LINES_H
#define POD_CHIP_CPU_MXU_KERNELS_LINES_H

#include "base/arithmetic/bf16_parts.h"
#include "base/simd.h"
#include "base/units.h"
#include "chip/cpu/mxu/kernels/kernel.h"
#include "chip/cpu/mxu/kernels/vectors.h"

#include <math.h>

/* NOLINTBEGIN(bugprone-branch-clone): it takes any two OpenMP loops for the same */

enum { LINES_AHEAD = 8 };

static TARGET void widen(float *to, pod_dtype dtype, const void *from, int count)
{
    if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            to[i] = pod_bf16_widen(((const uint16_t *)from)[i]);
    } else {
        pod_convert(POD_F32, to, dtype, from, count, POD_NUMERICS_IEEE);
    }
}

INLINE void widen_line(pod_word *to, const uint16_t *from, int count, int64_t ahead_bytes)
{
    int i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        if (ahead_bytes)
            pod_prefetch(from + i, ahead_bytes);
        *(stored_vector *)(to + i) = widened((const char *)(from + i));
        *(stored_vector *)(to + i + LANES) = widened((const char *)(from + i + LANES));
    }
    if (i + LANES <= count) {
        *(stored_vector *)(to + i) = widened((const char *)(from + i));
        i += LANES;
    }
    for (; i < count; i++)
        to[i] = (uint32_t)from[i] << 16;
}

static TARGET void widen_lines(pod_panels to, const char *from, int64_t from_stride_bytes,
                               int lines, int count)
{
    /* The multiplier has already asked for the lines of a strip. */
    int64_t ahead_bytes = lines > POD_TILE_ROWS ? LINES_AHEAD * from_stride_bytes : 0;
    for (int line = 0; line < lines; line++, from += from_stride_bytes) {
        pod_word *panel = to.start + line * to.line_stride;
        for (int first = 0; first < count; first += to.width, panel += to.panel_stride)
            widen_line(panel, (const uint16_t *)from + first, (int)pod_min(to.width, count - first),
                       ahead_bytes);
    }
}

/* The only part of each f32, in the upper half of its word. */
INLINE vector rounded(vector bits)
{
    vector is_subnormal = (vector)((bits & 0x7f800000) == 0);
    bits = with_nans_alike(bits);
    return (bits + 0x7fff + (bits >> 16 & 1)) &
           ((is_subnormal & 0x80000000) | (~is_subnormal & 0xffff0000));
}

/* With `pairs`, the line that lies `stride_bytes` on gives the upper halves. */
INLINE void round_line(bool pairs, pod_word *to, const char *from, int64_t stride_bytes, int count,
                       int64_t ahead_bytes)
{
    const float *first = (const float *)from, *last = (const float *)(from + pairs * stride_bytes);
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        pod_prefetch(last + i, ahead_bytes);
        vector words = rounded(*(const stored_vector *)(last + i));
        if (pairs) {
            pod_prefetch(first + i, ahead_bytes);
            words |= rounded(*(const stored_vector *)(first + i)) >> 16;
        }
        *(stored_vector *)(to + i) = words;
    }
    for (; i < count; i++)
        to[i] = (uint32_t)pod_bf16_part(last[i], 0, 1, false) << 16 |
                (pairs ? pod_bf16_part(first[i], 0, 1, false) : 0);
}

INLINE void round_lines_as(bool pairs, pod_panels to, const char *from, int64_t from_stride_bytes,
                           int lines, int count)
{
    int64_t ahead_bytes = lines > POD_TILE_ROWS ? LINES_AHEAD * from_stride_bytes : 0;
    for (int line = 0; line < lines; line += 1 + pairs, to.start += to.line_stride) {
        const float *floats = (const float *)(from + line * from_stride_bytes);
        pod_word *panel = to.start;
        for (int first = 0; first < count; first += to.width, panel += to.panel_stride)
            round_line(pairs, panel, (const char *)(floats + first), from_stride_bytes,
                       (int)pod_min(to.width, count - first), ahead_bytes);
    }
}

static TARGET void round_lines(pod_dtype dtype, pod_panels to, const char *from,
                               int64_t from_stride_bytes, int lines, int count)
{
    if (dtype == POD_BF16)
        round_lines_as(true, to, from, from_stride_bytes, lines, count);
    else
        round_lines_as(false, to, from, from_stride_bytes, lines, count);
}

INLINE uint16_t part_of(float whole, pod_part part)
{
    return pod_bf16_part(whole, part.index, part.count, part.is_finite_only);
}

INLINE void store_parts(pod_dtype dtype, void *to, const float *from, int count, pod_part part)
{
    if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = part_of(from[i], part);
    } else {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((float *)to)[i] = pod_bf16_widen(part_of(from[i], part));
    }
}

static TARGET void split(pod_dtype dtype, void *to, const float *from, int count, pod_part part)
{
    if (part.count == 1)
        store_parts(dtype, to, from, count, (pod_part){.count = 1});
    else
        store_parts(dtype, to, from, count, part);
}

static TARGET void recode(pod_dtype packed, void *to, pod_dtype dtype, const void *from, int count)
{
    const uint8_t *bytes = from;
    if (packed == POD_I8) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint8_t *)to)[i] = bytes[i] ^ 0x80;
    } else {
        uint8_t sign = dtype == POD_I8 ? 0x80 : 0;
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((int16_t *)to)[i] = (int16_t)((bytes[i] ^ sign) - sign);
    }
}

static TARGET void interleave(pod_word *to, int width, int64_t panel_stride,
                              const void *const *lines, int line_count, int count)
{
    for (int64_t first = 0; first < count; first += width, to += panel_stride) {
        int64_t words = pod_min(width, count - first);
        if (line_count == 1 && words == POD_LINE_WORDS) {
            memcpy(to, (const pod_word *)lines[0] + first, POD_LINE_WORDS * sizeof *to);
        } else if (line_count == 1) {
            const pod_word *a = (const pod_word *)lines[0] + first;
#pragma omp simd
            for (int64_t i = 0; i < words; i++)
                to[i] = a[i];
        } else if (line_count == 2) {
            const uint16_t *a = lines[0], *b = lines[1];
            uint16_t *halves = (uint16_t *)to;
#pragma omp simd
            for (int64_t i = 0; i < words; i++) {
                halves[2 * i] = a[first + i];
                halves[2 * i + 1] = b[first + i];
            }
        } else {
            const uint8_t *a = lines[0], *b = lines[1], *c = lines[2], *d = lines[3];
            uint8_t *bytes = (uint8_t *)to;
#pragma omp simd
            for (int64_t i = 0; i < words; i++) {
                bytes[4 * i] = a[first + i];
                bytes[4 * i + 1] = b[first + i];
                bytes[4 * i + 2] = c[first + i];
                bytes[4 * i + 3] = d[first + i];
            }
        }
    }
}

typedef uint32_t octet __attribute__((vector_size(32), may_alias, aligned(1)));

/* Eight words of each of eight lines, in three rounds of shuffles. */
INLINE void transpose_octets(pod_word *to, int64_t to_stride, const char *from,
                             int64_t from_stride_bytes, bool widens)
{
    octet a[8], b[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        a[i] = *(const octet *)(from + i * from_stride_bytes);
        pod_prefetch(from, i * from_stride_bytes + 8 * POD_LINE_WORDS * (int)sizeof *to);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
        b[i] = SHUFFLE(octet, a[i], a[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        b[i + 1] = SHUFFLE(octet, a[i], a[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
        int first = i / 4 * 4 + i / 2 % 2;
        a[i] = SHUFFLE(octet, b[first], b[first + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        a[i + 1] = SHUFFLE(octet, b[first], b[first + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        octet out = i < 4 ? SHUFFLE(octet, a[i % 4], a[i % 4 + 4], 0, 1, 2, 3, 8, 9, 10, 11)
                          : SHUFFLE(octet, a[i % 4], a[i % 4 + 4], 4, 5, 6, 7, 12, 13, 14, 15);
        if (widens) {
            *(octet *)(to + 2 * i * to_stride) = out << 16;
            *(octet *)(to + (2 * i + 1) * to_stride) = out & 0xffff0000;
        } else {
            *(octet *)(to + i * to_stride) = out;
        }
    }
}

INLINE void transpose_as(pod_word *to, int64_t to_stride, const char *from,
                         int64_t from_stride_bytes, int lines, int count, bool widens)
{
    int bytes = widens ? 2 : 4, per_octet = (int)sizeof(octet) / bytes;
    int even_lines = lines - lines % 8, even_count = count - count % per_octet;
    for (int line = 0; line < even_lines; line += 8)
        for (int i = 0; i < even_count; i += per_octet)
            transpose_octets(to + i * to_stride + line, to_stride,
                             from + line * from_stride_bytes + i * bytes, from_stride_bytes,
                             widens);
    for (int line = 0; line < lines; line++, from += from_stride_bytes)
        for (int i = line < even_lines ? even_count : 0; i < count; i++)
            to[i * to_stride + line] =
                widens ? (uint32_t)((const uint16_t *)from)[i] << 16 : ((const pod_word *)from)[i];
}

static TARGET void transpose(pod_word *to, int64_t to_stride, const char *from,
                             int64_t from_stride_bytes, int lines, int count, bool widens)
{
    if (widens)
        transpose_as(to, to_stride, from, from_stride_bytes, lines, count, true);
    else
        transpose_as(to, to_stride, from, from_stride_bytes, lines, count, false);
}

INLINE void finish_floats(pod_dtype dtype, void *to, const float *sums, int count)
{
    if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = pod_bf16_round(sums[i]);
    } else {
        pod_convert(dtype, to, POD_F32, sums, count, POD_NUMERICS_IEEE);
    }
}

/* The bits that an f32 would drop become one sticky bit, so that it is rounded only once. */
INLINE uint16_t bf16_of_integer(int32_t sum)
{
    bool is_exact = (uint32_t)sum + (1U << 24) < 1U << 25;
    uint32_t sticky = ((uint32_t)sum | (((uint32_t)sum & 0xff) + 0xff)) & ~0xffU;
    return pod_bf16_round((float)(int32_t)pod_pick(is_exact, sum, sticky));
}

INLINE void finish_integers(pod_dtype dtype, void *to, const int32_t *sums, int count)
{
    if (dtype == POD_I8 || dtype == POD_U8) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint8_t *)to)[i] = (uint8_t)sums[i];
    } else if (dtype == POD_F32) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((float *)to)[i] = (float)sums[i];
    } else if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = bf16_of_integer(sums[i]);
    } else {
        pod_convert(dtype, to, POD_I32, sums, count, POD_NUMERICS_IEEE);
    }
}

static TARGET void finish(pod_dtype dtype, void *to, pod_dtype sum_dtype, const void *sums,
                          int count)
{
    if (sum_dtype == POD_F32)
        finish_floats(dtype, to, sums, count);
    else
        finish_integers(dtype, to, sums, count);
}

/* NOLINTEND(bugprone-branch-clone) */

#endif
