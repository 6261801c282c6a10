/* AVX-512: floats as f32, and bytes as pairs of int16. */
#include "chip/cpu/mxu/kernels/kernel.h"

#if defined(__x86_64__)
#include "chip/cpu/mxu/kernels/avx512_vectors.h"
enum { VECTORS = 4, SHORT_LINE_BYTES = 512 };
#include "chip/cpu/mxu/kernels/avx512_loop.h"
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
    pod_tile edge = multiply_f32_panels(tile);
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
    multiply_in_registers(tile, step_int16, INTEGER_PAIRS);
}

/* Sixteen words of each of sixteen lines. */
INLINE void transpose_one_square(pod_word *to, int64_t to_stride, const char *from,
                                 int64_t from_stride_bytes, bool widens)
{
    /* Long lines are prefetched along themselves, and short ones by the square below. */
    int64_t ahead_bytes =
        from_stride_bytes > SHORT_LINE_BYTES ? SHORT_LINE_BYTES / 2 : LANES * from_stride_bytes;
    vector words[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++, from += from_stride_bytes) {
        words[i] = *(const stored_vector *)from;
        pod_prefetch(from, ahead_bytes);
    }
    transpose_square(words);
    UNROLLED
    for (int i = 0; i < LANES; i++, to += to_stride) {
        if (widens) {
            *(stored_vector *)to = words[i] << 16;
            to += to_stride;
        }
        *(stored_vector *)to = words[i] & (widens ? 0xffff0000 : 0xffffffff);
    }
}

static TARGET void transpose_in_squares(pod_word *to, int64_t to_stride, const char *from,
                                        int64_t from_stride_bytes, int lines, int count,
                                        bool widens)
{
    int bytes = widens ? 2 : 4, per_square = (int)sizeof(vector) / bytes;
    int done = lines == LANES ? count - count % per_square : 0;
    for (int i = 0; i < done; i += per_square)
        transpose_one_square(to + i * to_stride, to_stride, from + i * bytes, from_stride_bytes,
                             widens);
    if (done < count)
        transpose(to + done * to_stride, to_stride, from + done * bytes, from_stride_bytes, lines,
                  count - done, widens);
}

static TARGET void finish_in_pairs(pod_dtype dtype, void *to, pod_dtype sum_dtype, const void *sums,
                                   int count)
{
    int pairs = dtype == POD_BF16 && sum_dtype == POD_F32 ? count / (2 * LANES) : 0;
    const stored_vector *from = sums;
    stored_vector *results = to;
    for (int i = 0; i < pairs; i++, from += 2)
        *results++ = rounded_to_bf16(with_nans_alike(from[0]), with_nans_alike(from[1]));
    if (pairs * 2 * LANES < count)
        finish(dtype, results, sum_dtype, from, count - pairs * 2 * LANES);
}

const pod_multiplier pod_avx512_f32 = {.packed = POD_F32,
                                       .lanes = LANES,
                                       .columns = COLUMNS,
                                       .multiply = multiply_f32,
                                       .multiply_in_place = multiply_in_place,
                                       .matvec = pod_avx2_matvec,
                                       .multiply_pairs = multiply_pairs};
const pod_multiplier pod_avx512_int8 = {
    .packed = POD_I16, .lanes = LANES, .columns = COLUMNS, .multiply = multiply_int16};
const pod_line_ops pod_avx512_lines = {widen,  widen_lines, round_lines,          split,
                                       recode, interleave,  transpose_in_squares, finish_in_pairs};
#endif
