/* AVX-512: floats as f32, and bytes as pairs of int16. */
#include "chip/cpu/mxu/kernels/kernel.h"

#if defined(__x86_64__)
#include "chip/cpu/mxu/kernels/avx512_vectors.h"
enum { VECTORS = 4 };
#include "chip/cpu/mxu/kernels/lines.h"
#include "chip/cpu/mxu/kernels/registers.h"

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
    unsigned control = begin_floats(tile);
    if (tile->is_tpu)
        multiply_in_registers(tile, step_f32, SWAPPED_FLOATS);
    else
        multiply_in_registers(tile, step_f32, SINGLE_FLOATS);
    _mm_setcsr(control);
}

static TARGET void multiply_in_place(const pod_tile *tile)
{
    unsigned control = begin_floats(tile);
    multiply_in_registers(tile, step_f32, NARROW_FLOATS);
    _mm_setcsr(control);
}

static TARGET void multiply_int16(const pod_tile *tile)
{
    multiply_in_registers(tile, step_int16, INTEGER_PAIRS);
}

const pod_multiplier pod_avx512_f32 = {.packed = POD_F32,
                                       .lanes = LANES,
                                       .columns = COLUMNS,
                                       .multiply = multiply_f32,
                                       .multiply_in_place = multiply_in_place,
                                       .matvec = pod_avx2_matvec};
const pod_multiplier pod_avx512_int8 = {
    .packed = POD_I16, .lanes = LANES, .columns = COLUMNS, .multiply = multiply_int16};
const pod_line_ops pod_avx512_lines = {widen, split, recode, interleave, transpose, finish};
#endif
