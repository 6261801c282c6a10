/* Four tiles of sums take two tiles of each operand in a step, in the order of the examples in
 * Intel's optimisation manual: each load goes just before its first use. The left panel stays in
 * the L1 cache, and the right ones stream past it from the L2 cache. The vector unit is idle
 * meanwhile, so it makes results of the panel before. */
#include "chip/cpu/mxu/amx/amx.h"

#if defined(__x86_64__)
#include "chip/cpu/mxu/amx/instructions.h"
#include "chip/cpu/mxu/kernels/avx512_vectors.h"

#include <stdalign.h>

enum { TILES = 8, SUMS_ROW_BYTES = 2 * POD_AMX_ROW_BYTES, SUMS_LINES_PER_STEP = 4 };
/* Where each tile begins in a square of sums. */
enum { RIGHT = POD_AMX_SIDE, LOWER = POD_AMX_SIDE * POD_AMX_PANEL };

typedef struct tile_config {
    alignas(64) uint8_t palette;
    uint8_t start_row, reserved[14];
    uint16_t row_bytes[2 * TILES];
    uint8_t rows[2 * TILES];
} tile_config;

void pod_amx_configure(void)
{
    static const tile_config whole_tiles = {.palette = 1,
                                            .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                            .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
    LDTILECFG(&whole_tiles);
}

void pod_amx_release(void)
{
    TILERELEASE();
}

/* Tiles 0 to 3 hold the sums, 4 and 5 the left operand, and 6 and 7 the right. At the edges of the
 * result there may be no lower tiles, or no right ones. */
typedef struct square {
    pod_dtype packed;
    bool has_lower, has_right;
    pod_word *sums;
} square;

INLINE void start_sums(square s, bool is_first)
{
    if (is_first) {
        TILEZERO(0);
        TILEZERO(1);
        TILEZERO(2);
        TILEZERO(3);
        return;
    }
    TILELOADD(0, s.sums, SUMS_ROW_BYTES);
    if (s.has_lower)
        TILELOADD(1, s.sums + LOWER, SUMS_ROW_BYTES);
    if (s.has_right)
        TILELOADD(2, s.sums + RIGHT, SUMS_ROW_BYTES);
    if (s.has_lower && s.has_right)
        TILELOADD(3, s.sums + LOWER + RIGHT, SUMS_ROW_BYTES);
}

INLINE void store_sums(square s)
{
    TILESTORED(0, s.sums, SUMS_ROW_BYTES);
    if (s.has_lower)
        TILESTORED(1, s.sums + LOWER, SUMS_ROW_BYTES);
    if (s.has_right)
        TILESTORED(2, s.sums + RIGHT, SUMS_ROW_BYTES);
    if (s.has_lower && s.has_right)
        TILESTORED(3, s.sums + LOWER + RIGHT, SUMS_ROW_BYTES);
}

#define ADD_PRODUCT(packed, sums, lhs, rhs)                                                        \
    do {                                                                                           \
        if ((packed) == POD_BF16)                                                                  \
            TILE_DOT(tdpbf16ps, sums, lhs, rhs);                                                   \
        else if ((packed) == POD_I8)                                                               \
            TILE_DOT(tdpbssd, sums, lhs, rhs);                                                     \
        else                                                                                       \
            TILE_DOT(tdpbuud, sums, lhs, rhs);                                                     \
    } while (0)

INLINE void add_step(square s, const pod_word *lhs, const pod_word *rhs)
{
    TILELOADDT1(6, rhs, POD_AMX_ROW_BYTES);
    TILELOADD(4, lhs, POD_AMX_ROW_BYTES);
    ADD_PRODUCT(s.packed, 0, 4, 6);
    if (s.has_lower) {
        TILELOADD(5, lhs + POD_AMX_TILE_WORDS, POD_AMX_ROW_BYTES);
        ADD_PRODUCT(s.packed, 1, 5, 6);
    }
    if (s.has_right) {
        TILELOADDT1(7, rhs + POD_AMX_TILE_WORDS, POD_AMX_ROW_BYTES);
        ADD_PRODUCT(s.packed, 2, 4, 7);
        if (s.has_lower)
            ADD_PRODUCT(s.packed, 3, 5, 7);
    }
}

static pod_word *sums_of(const pod_amx_strip *strip, int panel)
{
    return strip->sums +
           (strip->is_first && strip->result ? panel % 2 : panel) * POD_AMX_SUMS_WORDS;
}

INLINE void finish_row(const pod_amx_strip *strip, char *to, pod_word *row, int columns)
{
    stored_vector *sums = (stored_vector *)row;
    bool holds_floats = strip->packed == POD_BF16, is_whole = columns == POD_AMX_PANEL;
    pod_dtype sum_dtype = holds_floats ? POD_F32 : POD_I32;
    vector left = sums[0], right = sums[1];
    if (holds_floats) {
        left = with_nans_alike(left);
        right = with_nans_alike(right);
    }
    if (is_whole && strip->result_dtype == sum_dtype) {
        ((stored_vector *)to)[0] = left;
        ((stored_vector *)to)[1] = right;
    } else if (is_whole && holds_floats && strip->result_dtype == POD_BF16) {
        *(stored_vector *)to = rounded_to_bf16(left, right);
    } else {
        sums[0] = left;
        sums[1] = right;
        strip->lines->finish(strip->result_dtype, to, sum_dtype, row, columns);
    }
}

/* Makes results of some rows of a panel, and asks for the place of the next panel's. */
static TARGET void finish_rows(const pod_amx_strip *strip, int panel, int first, int count)
{
    int columns = (int)pod_min(POD_AMX_PANEL, strip->columns - panel * POD_AMX_PANEL);
    int64_t bytes = POD_AMX_PANEL * pod_dtypes[strip->result_dtype].bytes;
    pod_word *sums = sums_of(strip, panel);
    for (int row = first, end = (int)pod_min(first + count, strip->rows); row < end; row++) {
        char *to = strip->result + row * strip->result_stride_bytes + panel * bytes;
        for (int64_t at = bytes; at < 2 * bytes; at += POD_AMX_ROW_BYTES)
            pod_prefetch(to, at);
        finish_row(strip, to, sums + row * POD_AMX_PANEL, columns);
    }
}

INLINE void multiply_panel(const pod_amx_strip *strip, pod_dtype packed, int panel)
{
    square s = {packed, strip->rows > POD_AMX_SIDE,
                strip->columns - panel * POD_AMX_PANEL > POD_AMX_SIDE, sums_of(strip, panel)};
    int steps = strip->steps, rows_per_step = (POD_AMX_PANEL + steps - 1) / steps;
    const pod_word *lhs = strip->lhs, *rhs = strip->rhs + panel * strip->rhs_panel_words;
    bool finishes = strip->result && panel > 0;
    bool is_final = (panel + 1) * POD_AMX_PANEL >= strip->columns;
    const pod_word *next_sums = sums_of(strip, is_final ? panel : panel + 1);
    start_sums(s, strip->is_first);
    for (int step = 0; step < steps; step++) {
        add_step(s, lhs + step * POD_AMX_STEP_WORDS, rhs + step * POD_AMX_STEP_WORDS);
        UNROLLED
        for (int i = 0; i < SUMS_LINES_PER_STEP; i++)
            __builtin_prefetch(next_sums + (step * SUMS_LINES_PER_STEP + i) * POD_LINE_WORDS %
                                               POD_AMX_SUMS_WORDS);
        pod_look_ahead(strip->ahead, strip->lines_ahead);
        if (finishes)
            finish_rows(strip, panel - 1, step * rows_per_step, rows_per_step);
    }
    store_sums(s);
}

TARGET void pod_amx_multiply_strip(const pod_amx_strip *strip)
{
    int panels = (int)pod_ceil_div(strip->columns, POD_AMX_PANEL);
    for (int panel = 0; panel < panels; panel++) {
        if (strip->packed == POD_BF16)
            multiply_panel(strip, POD_BF16, panel);
        else
            multiply_panel(strip, strip->packed, panel);
    }
    if (strip->result)
        finish_rows(strip, panels - 1, 0, POD_AMX_PANEL);
}
#endif
