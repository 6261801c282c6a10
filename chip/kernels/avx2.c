/* AVX2: floats as f32, and bytes as pairs of int16. */
#include "chip/kernels/kernel.h"

#if defined(__x86_64__)
#define TARGET __attribute__((target("avx2,fma")))
enum { LANES = 8, VECTORS = 2 };
#include "chip/kernels/avx2_loop.h"
#include "chip/kernels/lines.h"
#include "chip/kernels/registers.h"

INLINE vector step_f32(vector sums, vector a, vector b)
{
    return (vector)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)sums);
}

INLINE vector step_int16(vector sums, vector a, vector b)
{
    return sums + (vector)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

static TARGET void multiply_f32(const pod_tile *tile)
{
    multiply_single_floats(tile, step_f32);
}

static TARGET void multiply_int16(const pod_tile *tile)
{
    multiply_in_registers(tile, step_int16, INTEGER_PAIRS);
}

const pod_multiplier pod_avx2_f32 = {POD_F32, LANES, COLUMNS, multiply_f32, true};
const pod_multiplier pod_avx2_int8 = {POD_I16, LANES, COLUMNS, multiply_int16, false};
const pod_line_ops pod_avx2_lines = {widen, split, recode, interleave, transpose, finish};
#endif
