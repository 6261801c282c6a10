/* Plain C for any host, with no help from the floating-point control register. */
#define TARGET
enum { LANES = 4 };
#include "chip/cpu/mxu/kernels/lines.h"

typedef uint32_t step_function(uint32_t sum, uint32_t a, uint32_t b);

/* A product of two bf16 is exact in a double, and a double is wide enough that rounding the sum
 * twice does no harm (Figueroa, 1995). */
static inline uint32_t step_flushing(uint32_t sum, uint32_t a, uint32_t b)
{
    /* The least that rounds to a normal f32, when it is given all 24 bits. */
    const double least_kept = 0x1p-126 - 0x1p-151;
    double wide =
        (double)pod_f32_flush(pod_f32_from_bits(a)) * pod_f32_flush(pod_f32_from_bits(b)) +
        pod_f32_from_bits(sum);
    return pod_f32_bits((float)wide) & (fabs(wide) < least_kept ? 0x80000000 : 0xffffffff);
}

static inline uint32_t step_ieee(uint32_t sum, uint32_t a, uint32_t b)
{
    return pod_f32_bits(fmaf(pod_f32_from_bits(a), pod_f32_from_bits(b), pod_f32_from_bits(sum)));
}

static inline uint32_t step_int16(uint32_t sum, uint32_t a, uint32_t b)
{
    return sum + (uint32_t)((int16_t)a * (int16_t)b + (int16_t)(a >> 16) * (int16_t)(b >> 16));
}

INLINE void multiply_panel(const pod_tile *tile, step_function *step, bool holds_floats)
{
    int columns = tile->columns;
    for (int r = 0; r < tile->rows; r++) {
        const pod_word *row = (const pod_word *)(tile->lhs + r * tile->lhs_stride_bytes);
        uint32_t sums[POD_TILE_COLUMNS] = {0};
        if (tile->start)
            memcpy(sums, tile->start + r * tile->start_stride, columns * sizeof *sums);
        for (int turn = 0; turn < tile->words; turn++) {
            int w = turn ^ (holds_floats && tile->is_tpu);
            const pod_word a = row[w],
                           *b = (const pod_word *)(tile->rhs + w * tile->rhs_stride_bytes);
#pragma omp simd
            for (int c = 0; c < columns; c++)
                sums[c] = step(sums[c], a, b[c]);
        }
        for (int c = 0; c < columns; c++)
            tile->sums[r * tile->sums_stride + c] =
                holds_floats && isnan(pod_f32_from_bits(sums[c])) ? pod_f32_bits(NAN) : sums[c];
    }
}

INLINE void multiply(const pod_tile *tile, step_function *step, bool holds_floats)
{
    for (int i = 0; i * POD_TILE_COLUMNS < tile->columns; i++) {
        pod_tile panel = pod_tile_panel(tile, i, POD_TILE_COLUMNS);
        multiply_panel(&panel, step, holds_floats);
    }
}

static void multiply_f32(const pod_tile *tile)
{
    if (tile->is_tpu)
        multiply(tile, step_flushing, true);
    else
        multiply(tile, step_ieee, true);
}

static void multiply_int16(const pod_tile *tile)
{
    multiply(tile, step_int16, false);
}

const pod_multiplier pod_scalar_f32 = {
    .packed = POD_F32, .lanes = LANES, .columns = POD_TILE_COLUMNS, .multiply = multiply_f32};
const pod_multiplier pod_scalar_int8 = {
    .packed = POD_I16, .lanes = LANES, .columns = POD_TILE_COLUMNS, .multiply = multiply_int16};
const pod_line_ops pod_scalar_lines = {widen,  widen_lines, round_lines, split,
                                       recode, interleave,  transpose,   finish};
