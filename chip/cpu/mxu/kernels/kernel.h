/* What a kernel gives the blocked matmul: the innermost loops, for one instruction set. */
#ifndef POD_CHIP_CPU_MXU_KERNELS_KERNEL_H
#define POD_CHIP_CPU_MXU_KERNELS_KERNEL_H

#include "base/units.h"
#include "chip/cpu/mxu/product.h"

/* Packed operands are 32-bit words, each of one, two or four elements that follow one another in
 * depth. A sum is a word too: an f32 or an int32. */
typedef uint32_t pod_word __attribute__((may_alias, aligned(1)));

/* A few rows of the left operand, times some panels of the right. */
typedef struct pod_tile {
    const char *lhs;       /* [rows][words] */
    const char *rhs;       /* [panels][words][columns of a panel] */
    const pod_word *start; /* [rows][columns] of sums to go on from, or NULL for zeros */
    pod_word *sums;        /* [rows][columns]; may be `start` */
    int64_t lhs_stride_bytes, rhs_stride_bytes, panel_stride_bytes, start_stride, sums_stride;
    int64_t column_stride_bytes; /* of a right operand that is read in place */
    int rows, columns, words;    /* whole vectors of columns, and an even depth */
    bool is_tpu;      /* subnormal floats flush, and the odd element of each pair goes first */
    bool is_unsigned; /* of bytes */
    bool is_last;     /* so every NaN among the sums must be the same */
    /* Where the rows of the next tile come from, for prefetching; may be NULL. */
    const char *next_lhs;
    int64_t next_stride_bytes, next_word_bytes;
    /* Where the results of these sums go next, for prefetching; may be NULL. */
    const char *results;
    int64_t results_stride_bytes, result_bytes;
} pod_tile;

enum { POD_TILE_ROWS = 12, POD_TILE_COLUMNS = 64 }; /* at most */
enum { POD_LINE_WORDS = 16 };                       /* in a cache line */

/* Asks for memory that is needed soon. It may lie outside the array, since nothing is read. */
static inline void pod_prefetch(const void *array, int64_t offset_bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved out of its array */
    __builtin_prefetch((const void *)((uintptr_t)array + offset_bytes), 0, 2);
}

/* The part of a tile that is its panel `index`, where panels have `width` columns. */
static inline pod_tile pod_tile_panel(const pod_tile *tile, int index, int width)
{
    pod_tile panel = *tile;
    panel.rhs += index * tile->panel_stride_bytes;
    panel.start = tile->start ? tile->start + index * width : NULL;
    panel.next_lhs = index == 0 ? tile->next_lhs : NULL;
    panel.results = tile->results ? tile->results + index * width * tile->result_bytes : NULL;
    panel.sums += index * width;
    panel.columns = (int)pod_min(width, tile->columns - index * width);
    return panel;
}

typedef void pod_multiply_function(const pod_tile *tile);

/* A `matvec` takes at most so many rows, and a depth that is a multiple of so many elements. */
enum { POD_MATVEC_ROWS = 4, POD_MATVEC_DEPTH = 8 };

typedef struct pod_multiplier {
    /* f32, bf16, int16 or int8. With int8 the right operand's top bits are flipped, because VNNI
     * multiplies only signed bytes by unsigned ones. */
    pod_dtype packed;
    int lanes, columns; /* of a vector, and of a panel */
    pod_multiply_function *multiply;
    /* For a few rows under the TPU's numerics, these read a right operand of bf16 where it lies:
     * row by row, or column by column. Either may be NULL. */
    pod_multiply_function *multiply_in_place, *matvec;
    /* Under the TPU's numerics, this reads panels of bf16 pairs, with half of the tile's words. It
     * may be NULL. */
    pod_multiply_function *multiply_pairs;
} pod_multiplier;

/* One of the bf16 numbers that add up to an f32, from the largest. */
typedef struct pod_part {
    int index, count;
    bool is_finite_only; /* infinities and NaNs count as zero */
} pod_part;

/* Where packed lines go. After every `width` words of a line comes a new panel. */
typedef struct pod_panels {
    pod_word *start;
    int width;
    int64_t line_stride, panel_stride;
} pod_panels;

/* Loops over a line of `count` adjacent elements. */
typedef struct pod_line_ops {
    /* Converts a narrower float to f32. */
    void (*widen)(float *to, pod_dtype dtype, const void *from, int count);
    /* The same for several lines of bf16, straight to their places. */
    void (*widen_lines)(pod_panels to, const char *from, int64_t from_stride_bytes, int lines,
                        int count);
    /* Rounds several lines of f32 to bf16, straight to their places. A word of `dtype` is an f32,
     * or a pair from two lines. */
    void (*round_lines)(pod_dtype dtype, pod_panels to, const char *from, int64_t from_stride_bytes,
                        int lines, int count);
    /* Rounds to bf16, and stores that or the same number as an f32. */
    void (*split)(pod_dtype dtype, void *to, const float *from, int count, pod_part part);
    /* Converts bytes of `dtype` to int16, or to flipped bytes. */
    void (*recode)(pod_dtype packed, void *to, pod_dtype dtype, const void *from, int count);
    /* A word from each place of 1, 2 or 4 lines. After every `width` words comes a new panel. */
    void (*interleave)(pod_word *to, int width, int64_t panel_stride, const void *const *lines,
                       int line_count, int count);
    /* to[i][line] = from[line][i], of words or of bf16 that become f32. */
    void (*transpose)(pod_word *to, int64_t to_stride, const char *from, int64_t from_stride_bytes,
                      int lines, int count, bool widens);
    /* Makes results of sums, which are already flushed if they should be. */
    void (*finish)(pod_dtype dtype, void *to, pod_dtype sum_dtype, const void *sums, int count);
} pod_line_ops;

/* Multiplies 8-bit integers exactly, or floats under the TPU's numerics with fast sums. */
typedef void pod_matrix_unit(pod_arena *arena, const pod_mxu *mxu, const pod_product *product,
                             pod_precision precision);
/* How that unit wants a weight that is packed ahead. */
typedef pod_weight_form pod_tiled_form(const pod_mxu *mxu, pod_dtype dtype,
                                       pod_precision precision);

struct pod_kernel {
    const char *name;
    const pod_multiplier *bf16, *f32, *int8;
    const pod_line_ops *lines;
    pod_matrix_unit *matrix_unit; /* may be NULL */
    pod_tiled_form *tiled_form;
    bool has_fast_sums; /* so floats go to the matrix unit too */
};

/* The default kernel is settled by the first dot with enough multiply-adds. Any other is itself. */
const pod_kernel *pod_kernel_for(const pod_kernel *kernel, double macs);

/* Each is defined only where its instructions exist. */
extern const pod_multiplier pod_avx512bf16_bf16, pod_vnni_int8, pod_avx512_f32, pod_avx512_int8,
    pod_avxvnni_int8, pod_avx2_f32, pod_avx2_int8, pod_neon_f32, pod_neon_int8, pod_scalar_f32,
    pod_scalar_int8;
extern const pod_line_ops pod_avx512_lines, pod_avx2_lines, pod_scalar_lines;
pod_multiply_function pod_avx2_matvec;
pod_matrix_unit pod_multiply_on_amx;
pod_tiled_form pod_amx_form;

#endif
