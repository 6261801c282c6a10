/* AVX-512's loop for whole panels of f32, six rows and eight words at a time. From C, gcc keeps
 * pointers on the stack and cannot unroll without spilling sums. */
#ifndef POD_CHIP_CPU_MXU_KERNELS_AVX512_LOOP_H
#define POD_CHIP_CPU_MXU_KERNELS_AVX512_LOOP_H

#include "chip/cpu/mxu/kernels/registers.h"

enum { LOOP_ROWS = 6, LOOP_WORDS = 8 };

/* The sums are in zmm8 to zmm31, the panel's vectors in zmm0 to zmm3, and a row's word in zmm4. */
/* clang-format off */
#define ADD_ROW(row, a, b, c, d)                                                                   \
    "vbroadcastss 4*\\w(" row "), %%zmm4\n"                                                        \
    "vfmadd231ps %%zmm0, %%zmm4, %%zmm" #a "\n"                                                    \
    "vfmadd231ps %%zmm1, %%zmm4, %%zmm" #b "\n"                                                    \
    "vfmadd231ps %%zmm2, %%zmm4, %%zmm" #c "\n"                                                    \
    "vfmadd231ps %%zmm3, %%zmm4, %%zmm" #d "\n"
#define LOAD_ROW(a, b, c, d)                                                                       \
    "vmovups (%[start]), %%zmm" #a "\n"                                                            \
    "vmovups 64(%[start]), %%zmm" #b "\n"                                                          \
    "vmovups 128(%[start]), %%zmm" #c "\n"                                                         \
    "vmovups 192(%[start]), %%zmm" #d "\n"                                                         \
    "add %[start_stride], %[start]\n"
#define STORE_ROW(a, b, c, d)                                                                      \
    "vmovups %%zmm" #a ", (%[sums])\n"                                                             \
    "vmovups %%zmm" #b ", 64(%[sums])\n"                                                           \
    "vmovups %%zmm" #c ", 128(%[sums])\n"                                                          \
    "vmovups %%zmm" #d ", 192(%[sums])\n"                                                          \
    "add %[sums_stride], %[sums]\n"
#define CHECK_ROW(a, b, c, d)                                                                      \
    "vcmpordps %%zmm" #a ", %%zmm" #b ", %%k1%{%%k1%}\n"                                           \
    "vcmpordps %%zmm" #c ", %%zmm" #d ", %%k1%{%%k1%}\n"
#define EACH_ROW(DO)                                                                               \
    DO(8, 9, 10, 11) DO(12, 13, 14, 15) DO(16, 17, 18, 19)                                         \
    DO(20, 21, 22, 23) DO(24, 25, 26, 27) DO(28, 29, 30, 31)

/* `order` lists the eight words. The variables are those of multiply_six_rows. It leaves in `ahead`
 * a bit for each lane that has no NaN. */
#define LOOP(order)                                                                                \
    __asm__ volatile(                                                                              \
        EACH_ROW(LOAD_ROW)                                                                         \
        "lea (%[lhs], %[stride], 2), %[start]\n"                                                   \
        "add %[stride], %[start]\n"                                                                \
        ".p2align 5\n"                                                                             \
        "1:\n"                                                                                     \
        "prefetcht1 (%[ahead])\n"                                                                  \
        "prefetcht1 (%[ahead], %[ahead_stride])\n"                                                 \
        "prefetcht1 (%[ahead], %[ahead_stride], 2)\n"                                              \
        "prefetcht1 (%[lower])\n"                                                                  \
        "prefetcht1 (%[lower], %[ahead_stride])\n"                                                 \
        "prefetcht1 (%[lower], %[ahead_stride], 2)\n"                                              \
        ".irp w, " order "\n"                                                                      \
        ".irp v, 0, 1, 2, 3\n"                                                                     \
        "vmovups 256*\\w+64*\\v(%[rhs]), %%zmm\\v\n"                                               \
        ".endr\n"                                                                                  \
        ADD_ROW("%[lhs]", 8, 9, 10, 11)                                                            \
        ADD_ROW("%[lhs], %[stride]", 12, 13, 14, 15)                                               \
        ADD_ROW("%[lhs], %[stride], 2", 16, 17, 18, 19)                                            \
        ADD_ROW("%[start]", 20, 21, 22, 23)                                                        \
        ADD_ROW("%[start], %[stride]", 24, 25, 26, 27)                                             \
        ADD_ROW("%[start], %[stride], 2", 28, 29, 30, 31)                                          \
        ".endr\n"                                                                                  \
        "add $32, %[lhs]\n"                                                                        \
        "add $32, %[start]\n"                                                                      \
        "add $2048, %[rhs]\n"                                                                      \
        "add %[ahead_step], %[ahead]\n"                                                            \
        "add %[ahead_step], %[lower]\n"                                                            \
        "cmp %[end], %[rhs]\n"                                                                     \
        "jne 1b\n"                                                                                 \
        EACH_ROW(STORE_ROW)                                                                        \
        "kxnorw %%k0, %%k0, %%k1\n"                                                                \
        EACH_ROW(CHECK_ROW)                                                                        \
        "kmovw %%k1, %k[ahead]\n"                                                                  \
        : [lhs] "+&r"(lhs), [rhs] "+&r"(rhs), [start] "+&r"(start), [sums] "+&r"(sums),            \
          [ahead] "+&r"(ahead), [lower] "+&r"(lower)                                               \
        : [stride] "r"(tile->lhs_stride_bytes), [ahead_stride] "r"(ahead_stride_bytes),            \
          [ahead_step] "m"(ahead_step_bytes), [end] "m"(end),                                      \
          [start_stride] "m"(start_stride_bytes), [sums_stride] "m"(sums_stride_bytes)             \
        : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",       \
          "xmm13", "xmm14", "xmm15", "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21",         \
          "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30",         \
          "xmm31", "k1", "cc", "memory")
/* clang-format on */

/* `tile` is one panel. */
INLINE void multiply_six_rows(const pod_tile *tile, int row)
{
    static const vector zeros[VECTORS];
    const char *lhs = tile->lhs + row * tile->lhs_stride_bytes, *rhs = tile->rhs;
    const char *end = rhs + tile->words * sizeof zeros;
    const void *start =
        tile->start ? (const void *)(tile->start + row * tile->start_stride) : zeros;
    int64_t start_stride_bytes = tile->start ? tile->start_stride * (int)sizeof(pod_word) : 0;
    pod_word *sums = tile->sums + row * tile->sums_stride;
    int64_t sums_stride_bytes = tile->sums_stride * (int)sizeof(pod_word);
    /* With nothing to ask for, the loop asks for what it already has. */
    int64_t ahead_stride_bytes = tile->next_lhs ? tile->next_stride_bytes : 0;
    int64_t ahead_step_bytes = tile->next_lhs ? LOOP_WORDS * tile->next_word_bytes : 0;
    uintptr_t ahead = (uintptr_t)(tile->next_lhs ? tile->next_lhs : lhs) + row * ahead_stride_bytes;
    uintptr_t lower = ahead + 3 * ahead_stride_bytes;
    if (tile->is_tpu)
        LOOP("1,0,3,2,5,4,7,6");
    else
        LOOP("0,1,2,3,4,5,6,7");
    if (tile->is_last && ahead != 0xffff)
        make_nans_alike(tile->sums + row * tile->sums_stride, tile->sums_stride, LOOP_ROWS,
                        VECTORS);
}

/* Gives the part of the tile that it leaves: a last, narrow panel, or all of a ragged tile. */
INLINE pod_tile multiply_f32_panels(const pod_tile *tile)
{
    if (tile->rows % LOOP_ROWS != 0 || tile->words % LOOP_WORDS != 0)
        return *tile;
    int panels = tile->columns / COLUMNS;
    for (int i = 0; i < panels; i++) {
        pod_tile panel = pod_tile_panel(tile, i, COLUMNS);
        prefetch_sums(&panel);
        for (int row = 0; row < tile->rows; row += LOOP_ROWS)
            multiply_six_rows(&panel, row);
    }
    return pod_tile_panel(tile, panels, COLUMNS);
}

#endif
