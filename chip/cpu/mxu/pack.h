/* Copies blocks of an operand into the words that a multiplier reads. */
#ifndef POD_CHIP_CPU_MXU_PACK_H
#define POD_CHIP_CPU_MXU_PACK_H

#include "chip/cpu/mxu/kernels/kernel.h"
#include "chip/cpu/mxu/product.h"

/* No side of a block is longer. */
enum { POD_PACK_ELEMENTS = 4096 };

/* The highest precision takes six passes. A precision that takes fewer starts later. */
enum { POD_LAST_PASS = 5 };

/* The bf16 parts of an element under the TPU's numerics, or 0 if it is packed whole. */
int pod_parts_of(pod_dtype dtype, pod_dtype packed, pod_precision precision);
int pod_first_pass(int parts);
pod_part pod_part_in(int parts, int pass, pod_side side);

typedef struct pod_packing {
    const pod_line_ops *lines;
    pod_dtype packed;
    pod_part part; /* with a count of 0, the whole element */
    bool flips;    /* the top bit of each byte */
} pod_packing;

int pod_pack_elements_per_word(pod_dtype packed);

/* The words that hold `depth` elements, with zeros to fill the last word and the last pair. */
int pod_pack_words(pod_dtype packed, int64_t depth);

/* Whether a block's adjacent elements follow one another in depth. */
bool pod_runs_in_depth(const pod_matrix *block);

/* Whether a block already is what pod_pack_rows would make of it. */
bool pod_pack_is_needless(const pod_packing *packing, const pod_matrix *block);

/* Converts `count` adjacent elements to the packed type. */
void pod_encode(const pod_packing *packing, void *to, pod_dtype dtype, const void *from, int count);

/* Walks through a block in the order of its memory, to prefetch it a little at a time. */
typedef struct pod_lookahead {
    const char *data;
    int64_t lines, line_bytes, stride_bytes; /* the lines that are left */
    int64_t line_start, at;                  /* in bytes, from the data and from the line's start */
} pod_lookahead;

pod_lookahead pod_lookahead_of(const pod_matrix *block, int64_t first_line);

static inline void pod_look_ahead(pod_lookahead *ahead, int cache_lines)
{
    for (; cache_lines > 0 && ahead->lines > 0; cache_lines--) {
        pod_prefetch(ahead->data, ahead->line_start + ahead->at);
        ahead->at += POD_LINE_WORDS * sizeof(pod_word);
        if (ahead->at >= ahead->line_bytes) {
            ahead->at = 0;
            ahead->line_start += ahead->stride_bytes;
            ahead->lines--;
        }
    }
}

/* Packs as [free][words]. */
void pod_pack_rows(const pod_packing *packing, const pod_matrix *block, pod_word *to,
                   int64_t stride);

/* Packs as [free / width][words][width], with zeros to fill the last panel. */
void pod_pack_panels(const pod_packing *packing, const pod_matrix *block, pod_word *to, int width);

#endif
