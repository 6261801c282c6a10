/* AVX2: floats as f32, and bytes as pairs of int16. */
#include "chip/cpu/mxu/kernels/kernel.h"

#if defined(__x86_64__)
#define TARGET __attribute__((target("avx2,fma")))
enum { LANES = 8, VECTORS = 2 };
#include "chip/cpu/mxu/kernels/avx2_loop.h"
#include "chip/cpu/mxu/kernels/lines.h"

INLINE vector step_f32(vector sums, vector a, vector b)
{
    return (vector)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)sums);
}

INLINE vector step_int16(vector sums, vector a, vector b)
{
    return sums + (vector)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

/* Not inlined, so that its many loops cost the common one no registers. */
static TARGET __attribute__((noinline)) void multiply_edge(const pod_tile *tile)
{
    if (tile->is_tpu)
        multiply_in_registers(tile, step_f32, SWAPPED_FLOATS);
    else
        multiply_in_registers(tile, step_f32, SINGLE_FLOATS);
}

static TARGET void multiply_f32(const pod_tile *tile)
{
    unsigned control = begin_floats(tile);
    pod_tile edge = tile->is_tpu ? multiply_whole_panels(tile, SWAPPED_FLOATS)
                                 : multiply_whole_panels(tile, SINGLE_FLOATS);
    if (edge.columns > 0)
        multiply_edge(&edge);
    _mm_setcsr(control);
}

static TARGET void multiply_in_place(const pod_tile *tile)
{
    unsigned control = begin_floats(tile);
    multiply_in_registers(tile, step_f32, NARROW_FLOATS);
    _mm_setcsr(control);
}

static TARGET void multiply_pairs(const pod_tile *tile)
{
    unsigned control = begin_floats(tile);
    multiply_in_registers(tile, step_f32, WIDENED_PAIRS);
    _mm_setcsr(control);
}

static TARGET void multiply_int16(const pod_tile *tile)
{
    pod_tile edge = multiply_whole_panels(tile, INTEGER_PAIRS);
    multiply_in_registers(&edge, step_int16, INTEGER_PAIRS);
}

const pod_multiplier pod_avx2_f32 = {.packed = POD_F32,
                                     .lanes = LANES,
                                     .columns = COLUMNS,
                                     .multiply = multiply_f32,
                                     .multiply_in_place = multiply_in_place,
                                     .matvec = pod_avx2_matvec,
                                     .multiply_pairs = multiply_pairs};
const pod_multiplier pod_avx2_int8 = {
    .packed = POD_I16, .lanes = LANES, .columns = COLUMNS, .multiply = multiply_int16};
const pod_line_ops pod_avx2_lines = {widen,  widen_lines, round_lines, split,
                                     recode, interleave,  transpose,   finish};
#endif
