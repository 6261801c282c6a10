/* AVX2: floats as f32, and bytes as pairs of int16. */
#include "chip/kernels/kernel.h"

#if defined(__x86_64__)
#define TARGET __attribute__((target("avx2,fma")))
enum { LANES = 8, VECTORS = 2 };
#include "chip/kernels/lines.h"
#include "chip/kernels/registers.h"

/* These use all sixteen registers. Given intrinsics, gcc reorders them and runs out. */

INLINE vector step_f32(vector sums, vector a, vector b)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
    return sums;
}

INLINE vector step_int16(vector sums, vector a, vector b)
{
    vector products;
    __asm__ volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
                     : "+x"(sums), "=&x"(products)
                     : "x"(a), "x"(b));
    return sums;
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
