/* Copies blocks of an operand into the words that a multiplier reads. */
#ifndef POD_CHIP_CPU_MXU_PACK_H
#define POD_CHIP_CPU_MXU_PACK_H

#include "base/arithmetic/bf16_parts.h"
#include "chip/cpu/mxu/kernels/kernel.h"
#include "chip/cpu/mxu/product.h"

/* No side of a block is longer. */
enum { POD_PACK_ELEMENTS = 4096 };

/* The highest precision takes six passes. A precision that takes fewer starts later. */
enum { POD_LAST_PASS = 5 };

/* The bf16 parts of an element under the TPU's numerics, or 0 if it is packed whole. */
int pod_parts_of(pod_dtype dtype, pod_dtype packed, pod_precision precision);
int pod_first_pass(int parts);

static inline pod_part pod_part_in(int parts, int pass, pod_side side)
{
    return (pod_part){pod_part_of_pass(side == POD_LHS, POD_LAST_PASS - pass), parts,
                      pass != POD_LAST_PASS};
}

typedef struct pod_packing {
    const pod_line_ops *lines;
    pod_dtype packed;
    pod_part part; /* with a count of 0, the whole element */
    bool flips;    /* the top bit of each byte */
} pod_packing;

static inline int pod_pack_elements_per_word(pod_dtype packed)
{
    return (int)sizeof(pod_word) / pod_dtypes[packed].bytes;
}

/* The words that hold `depth` elements, with zeros to fill the last word and the last pair. */
int pod_pack_words(pod_dtype packed, int64_t depth);

/* Whether a block's adjacent elements follow one another in depth. */
bool pod_runs_in_depth(const pod_matrix *block);

/* Whether a block already is what pod_pack_rows would make of it. */
bool pod_pack_is_needless(const pod_packing *packing, const pod_matrix *block);

/* Whether a block of bf16 only has to become f32, with no zero to fill its last pair. */
bool pod_pack_only_widens(const pod_packing *packing, const pod_matrix *block);

/* The same for a block of f32 that only has to be rounded to bf16. */
bool pod_pack_only_rounds(const pod_packing *packing, const pod_matrix *block);

/* Converts `count` adjacent elements to the packed type. */
void pod_encode(const pod_packing *packing, void *to, pod_dtype dtype, const void *from, int count);

/* Walks through a block in the order of its memory, to prefetch it a little at a time. */
typedef struct pod_lookahead {
    const char *data;
    int64_t line_bytes, stride_bytes;
    int64_t at, line_end, end; /* in bytes from the data */
} pod_lookahead;

pod_lookahead pod_lookahead_of(const pod_matrix *block);

static inline void pod_look_ahead(pod_lookahead *ahead, int cache_lines)
{
    int64_t at = ahead->at, line_end = ahead->line_end;
    for (; cache_lines > 0 && at < ahead->end; cache_lines--) {
        pod_prefetch(ahead->data, at);
        at += POD_LINE_WORDS * sizeof(pod_word);
        if (at >= line_end) {
            line_end += ahead->stride_bytes;
            at = line_end - ahead->line_bytes;
        }
    }
    ahead->at = at;
    ahead->line_end = line_end;
}

/* Packs as [free][words]. */
void pod_pack_rows(const pod_packing *packing, const pod_matrix *block, pod_word *to,
                   int64_t stride);

/* Packs as [free / width][words][width], with zeros to fill the last panel. */
void pod_pack_panels(const pod_packing *packing, const pod_matrix *block, pod_word *to, int width);

#endif
