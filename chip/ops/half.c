/* f16 goes through the f32 loops, between a widening and a rounding that have no branch. */
#include "chip/ops/lanes.h"

#include <math.h>

enum {
    DROPPED_BITS = 23 - 10,
    BIAS_GAP = (127 - 15) << 23, /* in the bits of an f32 */
    LEAST_NORMAL = 0x400,
    INFINITE = 0x7c00,
    QUIET_NAN = 0x7e00
};

POD_CLONED static void widen(float *to, const uint16_t *from, int count)
{
#pragma omp simd
    for (int i = 0; i < count; i++) {
        int32_t code = from[i] & 0x7fff;
        float size = code < LEAST_NORMAL ? (float)code * 0x1p-24F
                                         : pod_f32_from_bits((code << DROPPED_BITS) + BIAS_GAP);
        size = code == INFINITE ? INFINITY : size;
        size = pod_f32_from_bits(pod_f32_bits(size) | (uint32_t)(from[i] & 0x8000) << 16);
        to[i] = code > INFINITE ? NAN : size;
    }
}

POD_CLONED static void narrow(uint16_t *to, const float *from, int count)
{
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float size = fabsf(from[i]);
        uint32_t bits = pod_f32_bits(size);
        uint32_t normal = (bits - BIAS_GAP + 0xfff + (bits >> DROPPED_BITS & 1)) >> DROPPED_BITS;
        /* The last place of 0.5 is that of an f16 subnormal, so the sum does the rounding. */
        uint32_t subnormal = pod_f32_bits(size + 0.5F) - pod_f32_bits(0.5F);
        uint32_t code = size < 0x1p-14F ? subnormal : normal;
        code = (code < INFINITE ? code : INFINITE) | (pod_f32_bits(from[i]) >> 16 & 0x8000);
        to[i] = (uint16_t)(isnan(size) ? QUIET_NAN : code);
    }
}

void pod_half_lanes(const pod_map *map, void *to, const void *a, const void *b, int count)
{
    if (map->dtype == POD_F32) {
        narrow(to, a, count);
        return;
    }
    if (map->result_dtype == POD_F32) {
        widen(to, a, count);
        return;
    }
    float x[POD_LANES], y[POD_LANES];
    widen(x, a, count);
    widen(y, b, count);
    bool gives_half = map->result_dtype == POD_F16;
    pod_map single = {map->op, POD_F32, gives_half ? POD_F32 : map->result_dtype, map->numerics};
    pod_single_lanes(&single, gives_half ? x : to, x, y, count);
    if (gives_half)
        narrow(to, x, count);
}
