/* The fusion emitter. As in XLA, a kernel asks for an element of an array at some index, and that
 * asks for elements of the operands in turn, down to arrays that are stored. */
#ifndef POD_CHIP_CUDA_EMITTER_EMITTER_H
#define POD_CHIP_CUDA_EMITTER_EMITTER_H

#include "chip/cuda/emitter/builder.h"

enum { POD_NOT_STORED = -1 };

/* A run of elements in row-major order. It has no shape, so a reshape makes no new one. */
typedef struct pod_cuda_node {
    int id;
    pod_dtype dtype;
    int64_t elements;
    int buffer;
    const pod_op *op; /* NULL for a read, and for a view that no op asked for */
    struct pod_cuda_node **operands;
    int operand_count;
    /* A view takes its elements from operand 0 at offset + coordinates . strides, and converts
     * them. */
    const int64_t *strides;
    int64_t offset;
    pod_type view_shape;
    int size;       /* about how many expressions one element takes */
    bool is_costly; /* one of those is worth computing only once */
    int mark;
} pod_cuda_node;

/* A buffer that is to receive a node's elements. */
typedef struct pod_cuda_output {
    pod_cuda_node *node;
    int buffer;
    bool is_done;
} pod_cuda_output;

typedef struct pod_cuda_emitter {
    pod_cuda_planner *p;
    pod_arena *arena;
    int node_count, mark;
    POD_LIST(pod_cuda_output) writes; /* the fusion's */
    /* After a loop: the loads that took other elements than those which their thread stored. */
    POD_LIST(int) reindexed_buffers;
} pod_cuda_emitter;

/* ---- nodes.c */

pod_cuda_node *pod_cuda_stored_node(pod_cuda_emitter *e, pod_cuda_array array);
pod_cuda_node *pod_cuda_view_node(pod_cuda_emitter *e, pod_cuda_node *from, const pod_type *type,
                                  int64_t offset, const int64_t *strides);
/* The node of an op that is computed element by element. It stores the operands that would make
 * its code too long, or its work too much. */
pod_cuda_node *pod_cuda_op_node(pod_cuda_emitter *e, const pod_op *op, pod_cuda_node **operands);
/* Whether computing the node would load from that buffer. */
bool pod_cuda_loads_from(pod_cuda_emitter *e, pod_cuda_node *node, int buffer);

/* ---- element.c */

pod_cuda_term pod_cuda_element(pod_cuda_builder *k, const pod_cuda_node *node, pod_index flat);
/* The element if the scope has computed it, or else NULL. */
const pod_cuda_term *pod_cuda_known_element(pod_cuda_builder *k, const pod_cuda_node *node,
                                            pod_index flat);
/* An integer element as an index, moved into the range from 0 to `most`. */
pod_index pod_cuda_clamped_start(pod_cuda_builder *k, const pod_cuda_node *node, pod_index flat,
                                 int64_t most);

/* ---- loop.c */

/* Gives the index in the first output's buffer of element `flat`. */
typedef pod_index pod_cuda_placement(pod_cuda_builder *k, pod_index flat, const void *context);

/* Adds a kernel for outputs with equally many elements. `place` may be NULL, and else applies to
 * the first. Gives NULL if they are empty. */
pod_cuda_call *pod_cuda_emit_loop(pod_cuda_emitter *e, pod_cuda_output *const *outputs, int count,
                                  pod_cuda_placement *place, const void *context);
/* The same for the fusion's writes of that length that can be computed and are not yet done, after
 * `first`, which may be NULL. */
void pod_cuda_emit_writes(pod_cuda_emitter *e, int64_t elements, pod_cuda_output *first,
                          pod_cuda_placement *place, const void *context);
pod_cuda_call *pod_cuda_emit_copy(pod_cuda_emitter *e, pod_cuda_node *node, int buffer);
/* Makes sure that the node has a buffer. */
void pod_cuda_materialise(pod_cuda_emitter *e, pod_cuda_node *node);

/* For a scope that runs once for each of so many places: stores the fusion's writes whose element
 * `flat` it has computed anyway. They count as done, and can be loaded by later kernels. */
void pod_cuda_store_by_products(pod_cuda_emitter *e, pod_cuda_builder *k, pod_index flat,
                                int64_t elements);

/* ---- The ops that have kernels of their own, into which their operands are fused. Their results
 * have buffers. Those of an update already hold the arrays that it updates. */

typedef void pod_cuda_hero(pod_cuda_emitter *e, const pod_op *op, pod_cuda_node *const *operands,
                           const pod_cuda_array *results);
pod_cuda_hero pod_cuda_emit_reduce, pod_cuda_emit_scatter, pod_cuda_emit_update_slice,
    pod_cuda_emit_concatenate;

#endif
