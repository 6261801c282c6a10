/* AVX-512: floats as f32, and bytes as pairs of int16. */
#include "chip/kernels/kernel.h"

#if defined(__x86_64__)
#define TARGET __attribute__((target("avx512f,avx512bw")))
enum { LANES = 16, VECTORS = 4 };
#include "chip/kernels/lines.h"
#include "chip/kernels/registers.h"

INLINE vector step_f32(vector sums, vector a, vector b)
{
    return (vector)_mm512_fmadd_ps((__m512)a, (__m512)b, (__m512)sums);
}

INLINE vector step_int16(vector sums, vector a, vector b)
{
    return sums + (vector)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

static TARGET void multiply_f32(const pod_tile *tile)
{
    multiply_single_floats(tile, step_f32);
}

static TARGET void multiply_int16(const pod_tile *tile)
{
    multiply_in_registers(tile, step_int16, INTEGER_PAIRS);
}

const pod_multiplier pod_avx512_f32 = {POD_F32, LANES, COLUMNS, multiply_f32, true};
const pod_multiplier pod_avx512_int8 = {POD_I16, LANES, COLUMNS, multiply_int16, false};
const pod_line_ops pod_avx512_lines = {widen, split, recode, interleave, transpose, finish};
#endif
