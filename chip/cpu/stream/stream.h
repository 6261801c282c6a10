/* A stream is a graph of elementwise ops, compiled once into loops between registers. It runs on a
 * few hundred lanes at a time, so what passes between its ops never leaves the first-level cache.
 *
 * All its arrays have the same number of elements, and are taken in row-major order whatever their
 * shapes. An input of one element stands for itself everywhere. Arrays are known by number, and a
 * run is told where each begins. */
#ifndef POD_CHIP_CPU_STREAM_STREAM_H
#define POD_CHIP_CPU_STREAM_STREAM_H

#include "chip/cpu/ops/view.h"
#include "program/graph.h"

typedef struct pod_stream pod_stream;
typedef struct pod_stream_builder pod_stream_builder;

/* The stream will belong to `arena`, and the builder belongs to `scratch`. */
pod_stream_builder *pod_stream_begin(pod_arena *arena, pod_arena *scratch, pod_numerics numerics,
                                     int64_t elements);

/* These two add a node, and give its number. Of the view, only the type and the strides count. The
 * op is elementwise, or a bitcast to a type as wide. */
int pod_stream_input(pod_stream_builder *b, int array, const pod_view *view);
int pod_stream_apply(pod_stream_builder *b, const pod_op *op, const int *operands);

/* Makes the stream write a node to a dense array, besides its result. */
void pod_stream_write(pod_stream_builder *b, int node, int array);

/* Either of these ends the building. With the second, the node gives the terms of a reduce that
 * pod_stream_can_reduce takes, and the stream's result is the reduce's. */
const pod_stream *pod_stream_finish(pod_stream_builder *b, int node);
const pod_stream *pod_stream_finish_reduce(pod_stream_builder *b, int node, const pod_op *reduce);
bool pod_stream_can_reduce(const pod_op *op);

typedef struct pod_stream_launch {
    const pod_stream *stream;
    void *const *arrays;
    int threads;
    pod_arena *arena; /* for scratch, which is given back */
} pod_stream_launch;

/* Gives `count` elements of the result, from `first` on. They may replace those of a dense input
 * that has elements of the same size. */
void pod_stream_run(const pod_stream_launch *launch, int64_t first, int64_t count, void *to);
void pod_stream_reduce(const pod_stream_launch *launch, const void *initial, void *to);

#endif
