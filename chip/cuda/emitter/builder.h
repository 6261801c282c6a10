/* One kernel's text, while it is being written.
 *
 * A thread takes a few neighbouring elements together, its lanes. Their code is gathered in a
 * scope, which has three parts: what all lanes share, which includes vector loads; a loop over the
 * lanes; and the vector stores. A scope has no branch, and computes no expression twice. */
#ifndef POD_CHIP_CUDA_EMITTER_BUILDER_H
#define POD_CHIP_CUDA_EMITTER_BUILDER_H

#include "chip/cuda/emitter/index.h"
#include "chip/cuda/plan.h"
#include "chip/cuda/text.h"

enum { POD_BLOCK_THREADS = 256 };

/* A name or a literal. */
typedef struct pod_cuda_term {
    const char *text;
    bool is_per_lane;
} pod_cuda_term;

typedef struct pod_cuda_parameter {
    int buffer;
    const char *ctype, *name;
    bool is_written;
} pod_cuda_parameter;

typedef struct pod_cuda_access {
    int buffer;
    pod_dtype dtype;
    pod_index index;
} pod_cuda_access;

typedef struct pod_cuda_scope {
    int lanes;
    pod_index lane;
    pod_atoms atoms;
    pod_map expressions, elements; /* the terms that it has, by their text and by their place */
    pod_strings shared, per_lane, stores;
    POD_LIST(pod_cuda_access) loads;
} pod_cuda_scope;

typedef struct pod_cuda_builder {
    pod_cuda_planner *p;
    pod_arena *arena; /* It goes when the kernel ends. */
    pod_cuda_text text;
    POD_LIST(pod_cuda_parameter) parameters;
    int name_count;
    bool is_wide;   /* index_t, the unsigned type of its indices, needs 64 bits */
    bool may_alias; /* two of its buffers may be the same memory */
    pod_cuda_scope scope;
} pod_cuda_builder;

pod_cuda_builder pod_cuda_begin_kernel(pod_cuda_planner *p);
pod_cuda_call *pod_cuda_end_kernel(pod_cuda_builder *k, const char *stem, const char *header,
                                   int threads, int64_t blocks);
/* The name of the pointer to a buffer. A kernel sees each buffer as one type. */
const char *pod_cuda_pointer(pod_cuda_builder *k, int buffer, const char *ctype, bool is_written);

/* Defines `thread`, which numbers so many threads of a grid, and lets the rest return. */
void pod_cuda_number_threads(pod_cuda_builder *k, int64_t threads);

void pod_cuda_open_scope(pod_cuda_builder *k, int lanes);
/* Adds the scope to the text. Its indices go with it. */
void pod_cuda_close_scope(pod_cuda_builder *k);

/* An index_t that the text has defined, from 0 to count - 1. */
pod_index pod_cuda_variable(pod_cuda_builder *k, const char *name, int64_t count);
/* Gives vector * lanes + lane. */
pod_index pod_cuda_with_lane(pod_cuda_builder *k, pod_index vector);
/* An expression of type index_t. A negative index wraps around. */
const char *pod_cuda_index_text(pod_cuda_builder *k, pod_index index);

/* Names an expression. `comment` may be NULL. */
pod_cuda_term pod_cuda_define(pod_cuda_builder *k, const char *ctype, pod_cuda_term expression,
                              const char *comment);
/* The same for an index from 0 to count - 1. */
pod_index pod_cuda_define_index(pod_cuda_builder *k, pod_cuda_term expression, int64_t count);
/* Adds a statement to the loop over the lanes. */
void pod_cuda_in_each_lane(pod_cuda_builder *k, const char *format, ...) POD_PRINTF(2);

/* Adds `holds` to a condition, whose text is NULL while it is always true. */
void pod_cuda_require(pod_cuda_builder *k, pod_cuda_term *condition, pod_cuda_term holds);
/* Adds 0 <= index < count to a condition. Gives the index where that holds, and else any other in
 * that range. */
pod_index pod_cuda_confine(pod_cuda_builder *k, pod_index index, int64_t count,
                           pod_cuda_term *condition);

pod_cuda_term pod_cuda_load_element(pod_cuda_builder *k, pod_cuda_access access);
void pod_cuda_store_element(pod_cuda_builder *k, pod_cuda_access access, const char *element);

/* The most lanes, up to `most`, into which so many elements divide. Both are powers of two. */
static inline int pod_cuda_lanes_in(int64_t elements, int most)
{
    return (int)pod_gcd(elements, most);
}

#endif
